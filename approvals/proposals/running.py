"""Running totals for the budgets that count tool calls, whose windows hold too many to sum at each verdict.

One is the sum of the usage that is reserved or started after its `since`. It belongs to one version of the policy,
and can be deleted at any time.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from approvals.accounts import policies
from approvals.accounts.models import PolicyVersion
from approvals.policy.budgets import Span, Total, Use, spans_of
from approvals.proposals.models import Proposal, RunningTotal, Usage
from approvals.runtime import rows
from approvals.runtime.lookups import Lookup

KEPT_UNUSED = timedelta(days=7)
_TOTALS = Lookup(RunningTotal.objects.all, "name")


class Whose(NamedTuple):
    workspace: UUID
    agent: UUID
    task: UUID | None

    @classmethod
    def of(cls, proposal: Proposal) -> "Whose":
        return cls(proposal.workspace_id, proposal.agent_id, proposal.revision.task_id)

    def usage(self, span: Span) -> QuerySet[Usage]:
        return Usage.objects.filter(**{span.per: getattr(self, span.per)})


class Reading(NamedTuple):
    total: Total
    since: datetime | None


def read(span: Span, whose: Whose, *, may_write: bool) -> Reading | None:
    """None unless it is kept. Its window moves a whole second at a time, so a use leaves it up to that late."""
    if (name := _names(whose).get(span)) is None:
        return None
    now = timezone.now()
    since = (now - span.window).replace(microsecond=0) if span.window else None
    if (kept := _TOTALS.first(name)) is None:
        if not may_write:
            return None
        RunningTotal.objects.filter(workspace=whose.workspace, used_at__lt=now - KEPT_UNUSED).delete()
        total = sum_of(span, whose.usage(span), since=since)
        rows.create(RunningTotal, name=name, workspace_id=whose.workspace, since=since, **total._asdict())
        return Reading(total, since)
    if not (since and kept.since and since != kept.since):
        return Reading(_total(kept), kept.since)
    early, late = sorted((since, kept.since))  # A clock can go back.
    between = sum_of(span, whose.usage(span).filter(started_at__gt=early, started_at__lte=late), since=None)
    total = _total(kept) - between if since > kept.since else _total(kept) + between
    if may_write:
        kept.since = since
        _store(kept, total)
    return Reading(total, since)


def add(whose: Whose, uses: Sequence[Use]) -> None:
    """For what is being reserved."""
    for span, name in _names(whose).items():
        if (more := span.total_of(uses)).actions and (kept := _TOTALS.first(name)):
            _store(kept, _total(kept) + more)


def all_count(whose: Whose, started_at: datetime) -> bool:
    """Whether each of its totals would hold a use that started then."""
    found = map(_TOTALS.first, _names(whose).values())
    return all(started_at > kept.since for kept in found if kept and kept.since)


def usage_of(proposal: Proposal) -> QuerySet[Usage]:
    """It is all of its current revision."""
    return Usage.objects.filter(revision=proposal.revision.id)


@contextmanager
def following(proposal: Proposal) -> Iterator[None]:
    """Around any other change to its usage."""
    whose = Whose.of(proposal)

    def counted() -> dict[str, Total]:
        found = ((span, _TOTALS.first(name)) for span, name in _names(whose).items())
        return {kept.name: sum_of(span, usage_of(proposal), since=kept.since) for span, kept in found if kept}

    before = counted()
    yield
    for name, after in (counted() if before else {}).items():
        if after != before[name]:
            kept = _TOTALS.one(name)
            _store(kept, _total(kept) + after - before[name])


def preload(whose: Iterable[Whose]) -> None:
    _TOTALS.preload([name for each in whose for name in _names(each).values()])


def sum_of(span: Span, used: QuerySet[Usage], *, since: datetime | None) -> Total:
    # Two whole filters, so that each can use the index to its end.
    counted = used.filter(started_at__gt=since) | used.filter(started_at=None) if since else used
    alike = counted.values_list("agent__name", "target__name", "type", "tool", "currency")
    return span.total_of(
        Use(agent, target or "", type, tool, currency, actions, int(lines), int(amount))
        for agent, target, type, tool, currency, actions, lines, amount in alike.annotate(
            Count("id"), Sum("lines"), Sum("amount")
        )
    )


def _names(whose: Whose) -> dict[Span, str]:
    version = policies.current_policy(whose.workspace)
    return {
        span: f"{id.hex}/{version.number}/{at}"
        for at, span in enumerate(_spans(version.source_id))
        if (id := getattr(whose, span.per))
    }


@functools.lru_cache(maxsize=256)
def _spans(source: str) -> list[Span]:
    return [span for span in spans_of(policies.read(PolicyVersion(source_id=source))) if span.has_calls]


def _total(kept: RunningTotal) -> Total:
    return Total(kept.actions, kept.lines, kept.amounts)


def _store(kept: RunningTotal, total: Total) -> None:
    kept.actions, kept.lines, kept.amounts = total
    kept.used_at = timezone.now()
    rows.update(kept, "since", "actions", "lines", "amounts", "used_at")
