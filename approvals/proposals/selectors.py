"""Reads. Each starts from whoever is asking, which is what keeps workspaces sealed."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from uuid import UUID

from django.db.models import QuerySet

from approvals.accounts.models import Member, Token
from approvals.proposals import practice
from approvals.proposals.models import Decision, Event, Proposal, Review, Revision
from approvals.proposals.models.proposals import ACTIONS
from approvals.proposals.models.reviews import SECOND_LOOKS
from approvals.runtime import rows
from approvals.runtime.errors import NotFound, Problem
from approvals.runtime.lookups import Lookup
from approvals.runtime.sifting import sifted

_FOR_AGENTS = Lookup(lambda: Proposal.objects.select_related("current__claim", "current__task"), "id")
PROPOSALS = Lookup(lambda: Proposal.objects.select_related("current", "agent"), "id")
_OPEN_REVIEWS = Lookup(lambda: Review.objects.filter(closed_at=None).order_by("id"), "subject_id")


def proposals_of_member(member: Member) -> QuerySet[Proposal]:
    return Proposal.objects.filter(workspace_id=member.workspace_id).select_related("current", "agent")


def drills_in(workspace_id: UUID) -> QuerySet[Review]:
    drills = Review.objects.filter(workspace_id=workspace_id, purpose=Review.Purpose.DRILL)
    return drills.select_related("practice", "agent")


def proposals_of_agent(token: Token) -> QuerySet[Proposal]:
    return Proposal.objects.filter(agent=token.agent).select_related("current__claim", "current__task")


def events_of_agent(token: Token) -> QuerySet[Event]:
    return Event.objects.filter(agent=token.agent)


def find_for_person(memberships: Iterable[Member], proposal_id: UUID) -> tuple[Member, Proposal]:
    """A link to a proposal opens it in whichever of the person's workspaces holds it."""
    proposal = PROPOSALS.first(proposal_id)
    for member in memberships:
        if proposal and proposal.workspace_id == member.workspace_id:
            rows.link(proposal.revision, proposal=proposal)
            return member, proposal
        if drill := drills_in(member.workspace_id).filter(subject_id=proposal_id).first():
            return member, practice.proposal_of(drill)
    raise NotFound("not_found", "There is no such proposal, or it is not yours to see.")


def find_for_agent(token: Token, proposal_id: str) -> Proposal:
    try:
        id = UUID(proposal_id)
    except ValueError:
        raise NotFound("not_found", "This agent has no proposal with that id. Give the whole id.") from None
    if (proposal := _FOR_AGENTS.first(id)) and proposal.agent_id == token.agent.id:
        return proposal
    raise NotFound(
        "not_found",
        "This agent has no proposal with that id. If it had one, the server was restored from an earlier backup.",
    )


def preload_for_agents(proposal_ids: Iterable[str]) -> None:
    with suppress(ValueError):
        _FOR_AGENTS.preload([UUID(each) for each in proposal_ids])


def preload_details(proposals: Sequence[Proposal]) -> None:
    ACTIONS.preload(each.current_id for each in proposals if "ordered_actions" not in vars(each.revision))
    _DECISIONS.preload(each.id for each in proposals)


def find_by_start(workspace_id: UUID, given: str, *, least: int = 1) -> Proposal:
    """For a command: by its id, a start of that which no other has, or its page's address."""
    digits = given.strip().lower().rstrip("/").rpartition("/")[2].removeprefix("proposal:").replace("-", "")
    if not re.fullmatch(f"[0-9a-f]{{{least},32}}", digits):
        start = f"its first {least} digits" if least > 1 else "the start of it"
        raise Problem("invalid_request", f"Give a proposal's id, or {start}.")
    span = UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
    found = list(Proposal.objects.filter(sifted(workspace=workspace_id), id__range=span)[:2])
    if not found:
        raise NotFound("not_found", f"No proposal in this workspace has an id that starts with {given}.")
    if len(found) > 1:
        raise Problem("ambiguous", f"Several proposals have an id that starts with {given}. Give more of it.")
    return found[0]


def find_revision(proposal: Proposal, number: int) -> Revision:
    if number == proposal.revision.number:
        return proposal.revision
    revision = proposal.revisions.filter(number=number).first()
    if revision is None:
        raise NotFound("not_found", f"This proposal has no revision {number}.")
    return revision


def open_review(proposal: Proposal, *, blind: bool = False) -> Review | None:
    purposes = list(SECOND_LOOKS) if blind else [Review.Purpose.GATE, Review.Purpose.DRILL]
    return next((review for review in _OPEN_REVIEWS.all(proposal.id) if review.purpose in purposes), None)


def decisions_on(proposal: Proposal) -> QuerySet[Decision]:
    return _decisions().filter(review__revision__proposal=proposal)


def list_decisions(proposal: Proposal) -> list[Decision]:
    return [] if proposal.is_fresh else _DECISIONS.all(proposal.id)


def _decisions() -> QuerySet[Decision]:
    decisions = Decision.objects.filter(review__purpose=Review.Purpose.GATE)
    return decisions.select_related("user", "remarks", "review__revision").order_by("created_at")


_DECISIONS = Lookup(_decisions, "review__subject_id")


def refused_by_people(workspace_id: UUID) -> QuerySet[Revision]:
    """The revisions that someone rejected or sent back."""
    objections = Decision.objects.filter(workspace_id=workspace_id, review__purpose=Review.Purpose.GATE)
    return Revision.objects.filter(
        pk__in=objections.exclude(choice=Decision.Choice.APPROVE).values("review__revision")
    )
