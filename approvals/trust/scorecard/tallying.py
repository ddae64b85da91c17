"""Notes the waived proposals on a timer, following the ledger, so that a scorecard need not seek them among all."""

from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, TextField, When
from django.db.models.functions import Cast

from approvals.accounts.actors import System
from approvals.accounts.models import Standing
from approvals.policy.ladder import CANARY, TRUSTED
from approvals.policy.model import Effect
from approvals.proposals.models import Decision, Incident, Proposal, Review
from approvals.proposals.states import State
from approvals.proposals.subjects import proposals_in
from approvals.runtime.sifting import sifted
from approvals.runtime.timer import Timer
from approvals.runtime.transaction import writes
from approvals.trust.models import Tally, Waived
from ledger.models import Entry, Log

FEWEST_ENTRIES, MOST_ENTRIES = 1000, 30_000  # For one step.
_KINDS = ["proposal.applied", "review.decided", "incident.reported", "incident.withdrawn"]
_NOTED = ("created_at", "is_trusted", "was_read", "found_blind", "had_incident", "was_undone")
# SQLite can't search a JSON list. Both databases write a pair this way, and escape the quotes within any text.
_AT_TRUSTED, _AT_CANARY = (Q(written__contains=f'"lane": "{rung}"') for rung in (TRUSTED, CANARY))


def waived(proposals: QuerySet[Proposal]) -> QuerySet[Proposal]:
    """Those that landed on a standing's word alone, with what came of each."""
    decisions = Decision.objects.filter(review__subject_id=OuterRef("pk"))
    blind = decisions.filter(review__purpose=Review.Purpose.BLIND)
    rows: QuerySet[Proposal] = proposals.alias(written=Cast("verdict", TextField())).annotate(
        is_trusted=Case(When(_AT_TRUSTED, then=True), default=False),
        was_read=Exists(blind.filter(rubber_stamp=False)),
        found_blind=Exists(blind.filter(ground=Decision.Ground.FAULT)),
        had_incident=Exists(Incident.objects.filter(proposal=OuterRef("pk"), withdrawn_at=None)),
        was_undone=Exists(Proposal.objects.filter(undoes=OuterRef("pk"), state=State.APPLIED)),
    )
    was_reviewed = Exists(decisions.filter(review__purpose=Review.Purpose.GATE))
    return rows.filter(
        _AT_TRUSTED | _AT_CANARY, sifted(state=State.APPLIED), Q(verdict__effect=Effect.ALLOW), ~was_reviewed
    )


def touched(workspace_id: UUID, start: int, stop: int | None = None) -> QuerySet[Any, Any]:
    """The ids of the proposals of which that may have changed in these entries."""
    entries = Entry.objects.filter(log=workspace_id, kind__in=_KINDS, index__gte=start)
    entries = entries if stop is None else entries.filter(index__lt=stop)
    ids = proposals_in(entries.filter(subject__startswith="proposal:"))
    undone = Proposal.objects.filter(pk__in=ids).exclude(undoes=None).values("undoes")
    return ids.union(undone, all=True)


def tally_all() -> bool:
    covered, has_more = dict(Tally.objects.values_list("pk", "through")), False
    for id, size in Log.objects.filter(id__in=Standing.objects.values("workspace")).values_list("id", "size"):
        has_more |= size - covered.get(id, 0) >= FEWEST_ENTRIES and tally(id, size)
    return has_more


next_job = Timer(30, tally_all)


def tally(workspace_id: UUID, size: int) -> bool:
    """One step toward a log of this size. Returns whether more is left."""
    start = Tally.objects.filter(pk=workspace_id).values_list("through", flat=True).first() or 0
    stop = max(start, min(size, start + MOST_ENTRIES))
    found = waived(Proposal.objects.filter(pk__in=touched(workspace_id, start, stop)))
    rows = [
        Waived(tally_id=workspace_id, proposal_id=row.pop("pk"), **row) for row in found.values("pk", *_NOTED)
    ]
    return _store(System(workspace_id), start, stop, rows) and stop < size


@writes
def _store(system: System, start: int, stop: int, rows: list[Waived]) -> bool:
    """False if another worker has moved it on since this one looked."""
    Tally.objects.get_or_create(workspace_id=system.workspace_id)
    if not Tally.objects.filter(pk=system.workspace_id, through=start).update(through=stop):
        return False
    Waived.objects.bulk_create(rows, update_conflicts=True, unique_fields=["proposal"], update_fields=_NOTED)
    return True
