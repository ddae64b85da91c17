"""The queue, as one person sees it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, When
from django.utils import timezone

from approvals.accounts.models import Member
from approvals.proposals import practice
from approvals.proposals.catalogue import marks
from approvals.proposals.catalogue.marks import ID_LETTERS
from approvals.proposals.history import History
from approvals.proposals.models import Action, Assignment, Decision, Proposal, Review, Showing
from approvals.proposals.models.reviews import SECOND_LOOKS
from approvals.proposals.quorum import ANYONE
from approvals.proposals.reviews import escalates_at
from approvals.proposals.selectors import drills_in
from approvals.proposals.states import ENDED, State
from approvals.runtime.prepared import ID, TEXT, Prepared
from approvals.runtime.sifting import sifted

_OPEN = Q(state__in=sorted(set(State) - ENDED - {State.FAILED}))
_FAILED = Q(state=State.FAILED, agent_run__in=[False])  # SQLite uses no index for a plain NOT.
# A call that failed in the agent's own hands leaves people nothing to do.
VIEWS = {
    "waiting": Q(state=State.PENDING),
    "applying": Q(state__in=[State.APPROVED, State.APPLYING]),
    "stuck": Q(state=State.UNKNOWN) | _FAILED,
    "agent": Q(state__in=[State.CHANGES_REQUESTED, State.STALE]),
    "history": ~_OPEN & ~_FAILED,  # Said so, it tempts no planner to an index of states.
}
ORDERS = {
    "oldest": ["state_since"],
    "newest": ["-state_since"],
    "risk": ["-current__risk", "state_since"],
    "smallest": ["current__changed_lines", "state_since"],
    "largest": ["-current__changed_lines", "state_since"],
}
_WORDS = 10  # The most of a search.
LATELY = timedelta(days=1)

# Whose turn it is: a proposal that I have decided on before, one that is assigned to me, one that is open to me,
# one that has come back to a colleague, and last one that my approval would not help.
BACK, ASSIGNED, OPEN, THEIRS, NOT_MINE = range(5)

_FIRST = Prepared(lambda workspace, user, text: _waiting(workspace, user, text, Filters())[:2], ID, ID, TEXT)
_DRILLS = Prepared(lambda workspace, user: _open_drills(workspace, user), ID, ID)


@dataclass(frozen=True)
class Filters:
    search: str = ""
    agent: str = ""
    target: str = ""
    risk: int = 0
    order: str = ""


def listing(
    member: Member, view: str, filters: Filters, limit: int
) -> QuerySet[Proposal] | list[Proposal] | History:
    """Drills take their places among those that wait, as if they were rows too. It is right up to `limit`."""
    if view == "history":
        return _history(member, filters)
    if view != "waiting":
        return _open(member.workspace_id, filters, VIEWS[view]).order_by(
            *ORDERS[filters.order or "newest"], "pk"
        )
    rows = _waiting(member.workspace_id, member.user_id, member.user_id.hex, filters)
    drills = _drills(member, filters)
    return _mixed([*rows[:limit], *drills], filters) if drills else rows


def open_counts(member: Member, filters: Filters) -> dict[str, int]:
    """History is left out: it only grows, and counting it would slow every page."""
    counts = {view: Count("pk", filter=which) for view, which in VIEWS.items() if view != "history"}
    found = _open(member.workspace_id, filters, Q()).aggregate(
        **{f"in_{v}": count for v, count in counts.items()}
    )
    found["in_waiting"] += len(_drills(member, filters))
    return {view: found.get(f"in_{view}", 0) for view in VIEWS} | {"blind": blind(member, filters).count()}


def blind(member: Member, filters: Filters) -> QuerySet[Proposal]:
    waiting = Review.objects.filter(workspace=member.workspace_id, purpose__in=SECOND_LOOKS, closed_at=None)
    rows = _filtered(_among(waiting.values("subject_id")), filters)
    return rows.order_by(*ORDERS[filters.order or "oldest"], "pk")


def lately(member: Member, filters: Filters, most: int) -> list[Proposal]:
    latest = _history(member, replace(filters, order=""))[:most]
    return [proposal for proposal in latest if proposal.state_since > timezone.now() - LATELY]


def next_waiting(member: Member, after: Proposal) -> Proposal | None:
    real = _FIRST.all(member.workspace_id, member.user_id, member.user_id.hex)
    first = _mixed([*real, *_drills(member, Filters())], Filters())[:2]
    return next((p for p in first if p.id != after.id and p.turn != NOT_MINE), None)  # type: ignore[attr-defined]


def others_looking(member: Member, proposals: Iterable[Proposal]) -> dict[UUID, list[str]]:
    showings = Showing.objects.filter(here_until__gt=timezone.now()).exclude(user=member.user_id)
    return _names(showings.order_by("first_at"), proposals)


def assignees(proposals: Iterable[Proposal]) -> dict[UUID, list[str]]:
    return _names(Assignment.objects.filter(ending="").order_by("created_at"), proposals)


def expires_soon(proposal: Proposal) -> bool:
    soon = escalates_at(proposal, -1) if proposal.state == State.PENDING else None
    return soon is not None and soon <= timezone.now()


def _names(
    rows: QuerySet[Showing] | QuerySet[Assignment], proposals: Iterable[Proposal]
) -> dict[UUID, list[str]]:
    rows = rows.filter(review__subject_id__in=[proposal.id for proposal in proposals], review__closed_at=None)
    names = defaultdict(list)
    for proposal_id, name in rows.values_list("review__subject_id", "user__username"):
        names[proposal_id].append(name)
    return names


def _waiting(workspace_id: UUID, user_id: UUID, as_awaited: str, filters: Filters) -> QuerySet[Proposal]:
    # By its reviews, or the database may start from all that this person ever decided.
    its = Review.objects.filter(subject_id=OuterRef(OuterRef("pk")))
    earlier = Decision.objects.filter(review__in=its, counted=True)
    mine = Assignment.objects.filter(user=user_id, ending="").values("review__subject_id")
    # Few have any decision yet, and asking that of all at once spares the rest two queries each.
    waiting = Proposal.objects.filter(VIEWS["waiting"], workspace=workspace_id).values("pk")
    decided = Review.objects.filter(
        Exists(Decision.objects.filter(review=OuterRef("pk"))), subject_id__in=waiting
    )
    is_decided = Q(pk__in=decided.values("subject_id"))
    turn = Case(
        When(~(Q(awaits=ANYONE) | Q(awaits__contains=as_awaited)), then=NOT_MINE),
        When(is_decided & Exists(earlier.filter(user=user_id)), then=BACK),
        When(pk__in=mine, then=ASSIGNED),
        When(is_decided & Exists(earlier.exclude(review__revision=OuterRef("current"))), then=THEIRS),
        default=OPEN,
    )
    return _open(workspace_id, filters, VIEWS["waiting"]).annotate(turn=turn).order_by(*_order(filters), "pk")


def _order(filters: Filters) -> list[str]:
    return ORDERS.get(filters.order, ["turn", "state_since"])


def _mixed(waiting: list[Proposal], filters: Filters) -> list[Proposal]:
    for name in reversed(_order(filters)):
        waiting.sort(key=attrgetter(name.lstrip("-").replace("__", ".")), reverse=name[0] == "-")
    return waiting


def _open_drills(workspace_id: UUID, user_id: UUID) -> QuerySet[Review]:
    mine = Assignment.objects.filter(review=OuterRef("pk"), user=user_id, ending="")
    return drills_in(workspace_id).filter(closed_at=None).annotate(is_mine=Exists(mine))


def _drills(member: Member, filters: Filters) -> list[Proposal]:
    found = []
    for review in _DRILLS.all(member.workspace_id, member.user_id):
        drill = practice.proposal_of(review)
        awaits_me = drill.awaits == ANYONE or member.user_id.hex in drill.awaits
        drill.turn = NOT_MINE if not awaits_me else ASSIGNED if review.is_mine else OPEN  # type: ignore[attr-defined]
        if _passes(drill, filters):
            found.append(drill)
    return found


def _passes(drill: Proposal, filters: Filters) -> bool:
    """What `_filtered` asks of a row."""
    revision = drill.revision
    text = f"{revision.title} {revision.paths} {drill.agent.name}".lower()
    words = filters.search.lower().split()[:_WORDS]
    return (
        all(word in text or (len(word) >= ID_LETTERS and str(drill.id).startswith(word)) for word in words)
        and filters.agent in ("", drill.agent.name)
        and filters.target
        in ("", *(action.target.name for action in revision.ordered_actions if action.target))
        and revision.risk >= filters.risk
    )


def _open(workspace_id: UUID, filters: Filters, which: Q) -> QuerySet[Proposal]:
    """Found by their states first, or an order or a filter might lead the database through all of history."""
    own = Proposal.objects.filter(workspace=workspace_id).values("pk")
    ids = own.filter(_OPEN).union(own.filter(_FAILED), all=True)
    return _filtered(_among(ids).filter(sifted(which)), filters)


def _among(ids: QuerySet[Any, Any]) -> QuerySet[Proposal]:
    return Proposal.objects.filter(pk__in=ids).select_related("current", "agent")


def _history(member: Member, filters: Filters) -> History:
    return History(
        member.workspace_id,
        lambda rows: _filtered(rows.filter(VIEWS["history"]), filters),
        marks.of_search(filters.search.split()[:_WORDS])
        | marks.of_filters(filters.agent, [filters.target], [filters.risk]),
        ORDERS[filters.order or "newest"],
    )


def _filtered(rows: QuerySet[Proposal], filters: Filters) -> QuerySet[Proposal]:
    for word in filters.search.split()[:_WORDS]:
        found = (
            Q(current__title__icontains=word)
            | Q(current__paths__icontains=word)
            | Q(agent__name__icontains=word)
        )
        rows = rows.filter(found | Q(id__startswith=word.lower()) if len(word) >= ID_LETTERS else found)
    if filters.agent:
        rows = rows.filter(agent__name=filters.agent)
    if filters.target:
        rows = rows.filter(
            Exists(Action.objects.filter(revision=OuterRef("current"), target__name=filters.target))
        )
    return rows.filter(current__risk__gte=filters.risk) if filters.risk else rows
