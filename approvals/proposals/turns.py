"""Moves a review on to someone else: when its reviewer passes, leaves or tires, and as its time runs out."""

import functools
from uuid import UUID

from django.utils import timezone

from approvals.accounts.actors import System, record
from approvals.accounts.models import Member, Role
from approvals.accounts.people import members_of
from approvals.proposals import assigning, judging, lifecycle, practice, reviews, sampling
from approvals.proposals.models import Assignment, Proposal, Review
from approvals.proposals.quorum import Requirement
from approvals.runtime import outbox, workers
from approvals.runtime.errors import Conflict
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

_DUE = Prepared(
    lambda now: Review.objects.filter(due_at__lte=now).order_by("due_at").only("workspace")[:1], TIME
)


@writes
def pass_on(member: Member, proposal: Proposal) -> list[str]:
    """Leave it to a colleague. Returns the names of those who have it now."""
    member.require(Role.REVIEWER)
    review = Review.objects.filter(subject_id=proposal.id, closed_at=None).first()
    if review is None:
        raise Conflict("already_decided", "This no longer waits for review.")
    mine = review.assignments.filter(user=member.user_id)
    if not mine.filter(ending=Assignment.Ending.PASSED).exists():
        if not mine.filter(ending="").update(ending=Assignment.Ending.PASSED):
            review.assignments.create(user_id=member.user_id, ending=Assignment.Ending.PASSED)
        record(member, "review.passed", proposal.subject)
        _assign_again(review)
    return list(review.assignments.filter(ending="").values_list("user__username", flat=True))


def relieve(member_id: str) -> None:
    member = Member.objects.get(pk=member_id)
    _share_out(member.workspace_id, assignments__user=member.user_id, assignments__ending="")


def share_out(workspace: str) -> None:
    """Gate reviews are left to `rejudge.check_waiting`, which does the same for them."""
    _share_out(
        UUID(workspace), purpose__in=[Review.Purpose.DRILL, Review.Purpose.BLIND, Review.Purpose.GRADE]
    )


def next_job() -> workers.Job | None:
    due = _DUE.first(timezone.now())
    return functools.partial(_escalate, System(due.workspace_id), due.id) if due else None


def lapse(review: Review) -> None:
    """Ends a drill or a blind review that nobody answered. Inside a write."""
    reviews.close(review, "expired")
    proposal = practice.proposal_of(review)
    record(System(review.workspace_id), "review.lapsed", proposal.subject, purpose=review.purpose)
    lifecycle.announce(proposal)


def _share_out(workspace_id: UUID, **which: object) -> None:
    waiting = Review.objects.filter(workspace=workspace_id, closed_at=None, **which)
    for review_id in list(waiting.order_by("created_at").values_list("id", flat=True)):
        _look_again(System(workspace_id), review_id)


@writes
def _look_again(system: System, review_id: UUID) -> None:
    if review := Review.objects.filter(pk=review_id, closed_at=None).first():
        _assign_again(review)


def _assign_again(review: Review) -> list[Requirement]:
    proposal = practice.proposal_of(review)
    if review.moves_nothing:
        assigning.assign(review, proposal, [sampling.requirement(proposal)])
        lifecycle.announce(proposal)
        return []
    judgement = judging.judge_again(proposal)
    lifecycle.note_judgement(proposal, judgement)
    return judgement.requirements


@writes
def _escalate(system: System, review_id: UUID) -> None:
    now = timezone.now()
    review = Review.objects.filter(pk=review_id, due_at__lte=now).first()
    if review is None:
        return
    proposal = practice.proposal_of(review)
    has_lapsed = review.moves_nothing or lifecycle.has_lapsed(proposal)
    if has_lapsed and review.purpose != Review.Purpose.GATE:
        lapse(review)
        return
    # After downtime, steps that are overdue are taken as one.
    review.due_at, review.escalations = None, reviews.steps_due(proposal)
    review.save(update_fields=["due_at", "escalations"])
    if has_lapsed:
        return
    record(system, "review.escalated", proposal.subject, step=review.escalations)
    awaited = [member for requirement in _assign_again(review) for member in requirement.awaited]
    if review.escalations == len(reviews.ESCALATES_AT):
        managers = [member for member in members_of(review.workspace_id) if member.holds(Role.MANAGER)]
        told = ",".join(dict.fromkeys(str(member.user_id) for member in [*awaited, *managers]))
        outbox.publish(review.workspace_id, "review.escalated", review_id=str(review.id), user_ids=told)
