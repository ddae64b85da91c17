"""A workspace's rules for how long ended proposals keep their content, and the job that follows them."""

import functools
import logging
import time
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.accounts.actors import Admin, System, record
from approvals.accounts.models import Role
from approvals.erasure import leftovers, proposals
from approvals.erasure.models import Retention
from approvals.proposals.models import Action, Erased, Proposal
from approvals.runtime import workers
from approvals.runtime.errors import Problem
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.text import count
from approvals.runtime.transaction import writes

MOST_DAYS = 36_500
# The workspace's other writes wait for a batch, so it is bounded in time too, and a rest follows it.
BATCH, BATCH_SECONDS, REST = 25, 0.25, timedelta(seconds=1)
BETWEEN_PASSES = timedelta(days=1)
GRACE = timedelta(minutes=10)  # After a change, in which a slip of the finger can be put right.

logger = logging.getLogger(__name__)
_DUE = Prepared(lambda now: Retention.objects.filter(due_at__lte=now).order_by("due_at")[:1], TIME)


def rules_of(workspace_id: UUID) -> Retention:
    return Retention.objects.filter(pk=workspace_id).first() or Retention(workspace_id=workspace_id)


@writes
def change(by: Admin, /, **days: int | None) -> Retention:
    """Takes `provenance_days` and `everything_days`. None turns one off, and what is left out stays."""
    by.require(Role.ADMIN)
    proposals.require_real(by.workspace_id)
    rules = rules_of(by.workspace_id)
    before = days_of(rules)
    for name, value in days.items():
        if value is not None and not 1 <= value <= MOST_DAYS:
            raise Problem("bad_days", f"Give a whole number of days from 1 to {MOST_DAYS:,}.", field=name)
        setattr(rules, name, value)
    if rules.everything_days and (rules.provenance_days or 0) > rules.everything_days:
        message = "Provenance goes with everything else, so it can't be kept for longer."
        raise Problem("bad_days", message, field="provenance_days")
    if days_of(rules) != before:
        rules.due_at = timezone.now() + GRACE
        rules.save()
        record(by, "workspace.retention_changed", f"workspace:{by.workspace_id}", **days_of(rules))
    return rules


def days_of(rules: Retention) -> dict[str, int | None]:
    return {"provenance_days": rules.provenance_days, "everything_days": rules.everything_days}


def overdue(rules: Retention) -> list[tuple[Erased, int, QuerySet[Proposal]]]:
    """For each rule that is on: what it erases, after how many days, and of which proposals it has yet to."""
    ended, now = Proposal.objects.filter(proposals.AT_REST, workspace=rules.workspace_id), timezone.now()
    return [
        (what, days, ended.filter(erased__in=so_far, state_since__lte=now - timedelta(days=days)))
        for what, days, so_far in (
            (Erased.EVERYTHING, rules.everything_days, ["", Erased.PROVENANCE]),
            (Erased.PROVENANCE, rules.provenance_days, [""]),
        )
        if days
    ]


def count_overdue(rules: Retention) -> int:
    found = [rows.values("pk") for _, _, rows in overdue(rules)]
    return found[0].union(*found[1:]).count() if found else 0


def next_job() -> workers.Job | None:
    due = _DUE.first(timezone.now())
    return functools.partial(_erase_batch, System(due.pk)) if due else None


@writes
def _erase_batch(system: System) -> None:
    rules = Retention.objects.filter(pk=system.workspace_id, due_at__lte=timezone.now()).first()
    if rules is None:  # Another worker was first.
        return
    erased, deadline = 0, time.monotonic() + BATCH_SECONDS
    for what, days, rows in overdue(rules):
        for proposal in rows.select_related("current", "agent")[: BATCH - erased]:
            if erased and time.monotonic() > deadline:
                break
            erased += _erase_one(system, rules, proposal, what, days)
    if erased or rules.owes_mirrors:
        leftovers.announce(system.workspace_id, mirrors=not erased)
    rules.owes_mirrors &= bool(erased)
    rules.due_at = _next_time(rules, more=bool(erased))
    rules.save()


def _erase_one(system: System, rules: Retention, proposal: Proposal, what: Erased, days: int) -> bool:
    """One that is damaged must not hold up the rest."""
    try:
        with transaction.atomic():
            proposals.erase_at_rest(system, proposal, what, f"It is kept for {count(days, 'day')}.")
    except Exception:
        logger.exception("Retention could not erase proposal %s", proposal.id)
        return False
    built = Action.objects.filter(revision__proposal=proposal, target__kind="git", attempted_at__isnull=False)
    rules.owes_mirrors |= what == Erased.EVERYTHING and built.exists()
    return True


def _next_time(rules: Retention, *, more: bool) -> datetime | None:
    is_on = rules.provenance_days or rules.everything_days
    return timezone.now() + (REST if more else BETWEEN_PASSES) if is_on else None
