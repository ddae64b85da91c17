"""Turns what someone typed into the sources of the entries that they mean."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from approvals.accounts.models import Task, User, Workspace
from approvals.policy.lint import suggest
from approvals.proposals.models import Proposal
from approvals.runtime.errors import Problem
from approvals.runtime.text import one_line, unstorable
from approvals.search import traits
from approvals.search.sentences import KINDS
from approvals.search.sources import Column, Filters, Proposals, Source, Subjects
from ledger.models import Entry

NAMES = ("agent", "person", "target", "path", "rule", "task", "kind", "proposal", "since", "until")
_MOST_KINDS = 20
_ID = re.compile(r"[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?")


def clean(given: Mapping[str, Any]) -> dict[str, str]:
    typed = {name: text for name in NAMES if (text := (given.get(name) or "").strip())}
    for name, text in typed.items():
        if fault := unstorable(text):
            raise Problem("bad_filter", f"The {name} holds {fault}.", field=name)
    return typed


def sources_of(workspace: Workspace, typed: Mapping[str, str]) -> Filters:
    return [read(workspace, typed[name]) for name, read in _READERS.items() if name in typed]


def period_of(typed: Mapping[str, str]) -> tuple[datetime | None, datetime | None]:
    since, until = (_moment(name, typed[name]) if name in typed else None for name in ("since", "until"))
    if since and until and until <= since:
        raise Problem("bad_filter", "The period must end after it starts.", field="until")
    return since, until


def _moment(name: str, text: str) -> datetime:
    with suppress(ValueError, OverflowError):
        day = date.fromisoformat(text) + timedelta(days=name == "until")
        return datetime.combine(day, time(), UTC)
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(text)
        return at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC)
    raise Problem(
        "bad_filter",
        f"{one_line(text, 80)!r} is not a time. Write it like 2026-01-31 or 2026-01-31T09:30+01:00.",
        field=name,
    )


def _agent(workspace: Workspace, text: str) -> list[Source]:
    id = _ids("agent", workspace.agents.all(), text)[0]
    return [Proposals(traits.by_agent(workspace.id, id)), *_by_or_about(f"agent:{id}")]


def _person(workspace: Workspace, text: str) -> list[Source]:
    id = _ids("person", User.objects.filter(memberships__workspace=workspace), text, "username")[0]
    return _by_or_about(f"person:{id}")


def _target(workspace: Workspace, text: str) -> list[Source]:
    id = _ids("target", workspace.targets.all(), text)[0]
    return [_having(workspace, "target", id), Column("subject", f"target:{id}")]


def _task(workspace: Workspace, text: str) -> list[Source]:
    """Several agents may each have a task of that name."""
    ids = _ids("task", Task.objects.filter(agent__in=list(workspace.agents.all())), text)
    return [Proposals(traits.in_task(ids)), Subjects([f"task:{id}" for id in ids])]


def _path(workspace: Workspace, text: str) -> list[Source]:
    return [_having(workspace, "path", text.removeprefix("./").strip("/"))]


def _rule(workspace: Workspace, text: str) -> list[Source]:
    # Pages show the built-in rules without their brackets.
    return [_having(workspace, "rule", text, f"({text})")]


def _kind(workspace: Workspace, text: str) -> list[Source]:
    kinds = sorted(set(text.replace(",", " ").split()))
    if not 1 <= len(kinds) <= _MOST_KINDS:
        raise Problem("bad_filter", f"Name 1 to {_MOST_KINDS} kinds, such as review.decided.", field="kind")
    if unknown := next(
        (kind for kind in kinds if kind not in KINDS and not _is_recorded(workspace, kind)), None
    ):
        raise Problem(
            "bad_filter", f"No entry has the kind {unknown!r}.{suggest(unknown, KINDS)}", field="kind"
        )
    return [Column("kind", kind) for kind in kinds]


def _is_recorded(workspace: Workspace, kind: str) -> bool:
    return Entry.objects.filter(log=workspace.id, kind=kind).exists()


def _proposal(workspace: Workspace, text: str) -> list[Source]:
    """By its id, the eight digits that pages show, or its address."""
    found = _ID.search(text.lower().rpartition("/proposals/")[2])
    if found is None:
        raise Problem("bad_filter", "Give a proposal's id, or its first eight digits.", field="proposal")
    digits = found[0].replace("-", "")
    ends = [UUID(digits.ljust(32, filler)) for filler in "0f"]
    rows = Proposal.objects.filter(pk__range=ends).values_list("pk", "workspace")
    ids = [id for id, its in rows if its == workspace.id]
    # An unknown id finds nothing and isn't refused, so that the answer says nothing of drills.
    return [Column("subject", f"proposal:{id}") for id in ids or ends[:1]]


def _having(workspace: Workspace, facet: str, *values: object) -> Source:
    return Proposals(traits.having_term(workspace.id, facet, *values))


def _by_or_about(reference: str) -> list[Source]:
    return [Column("actor", reference), Column("subject", reference)]


def _ids(noun: str, rows: QuerySet[Any], text: str, field: str = "name") -> list[UUID]:
    """By name, or by the id that entries hold."""
    ids = list(rows.filter(**{field: text}).values_list("pk", flat=True))
    with suppress(ValueError):
        ids = ids or list(rows.filter(pk=UUID(text.removeprefix(f"{noun}:"))).values_list("pk", flat=True))
    if not ids:
        raise Problem("bad_filter", f"There is no {noun} named {one_line(text, 80)!r}.", field=noun)
    return ids


_READERS: dict[str, Callable[[Workspace, str], list[Source]]] = {
    "proposal": _proposal,
    "person": _person,
    "kind": _kind,
    "task": _task,
    "path": _path,
    "rule": _rule,
    "target": _target,
    "agent": _agent,
}
