"""Asks for second looks: blind reviews of auto-allowed work that has landed, and grades of simulated work."""

from datetime import timedelta
from random import SystemRandom

from django.conf import settings
from django.utils import timezone

from approvals.accounts import current, policies
from approvals.accounts.actors import System, record
from approvals.accounts.models import Rung
from approvals.policy import ladder
from approvals.policy.model import Effect
from approvals.proposals import assigning, quorum, reviews
from approvals.proposals.models import Proposal, Review
from approvals.runtime import live

MAX_OPEN = 25  # So that a flood of allowed work never becomes a flood of reviews.

_chance = SystemRandom()


def consider(proposal: Proposal) -> None:
    """Inside the write that marks it applied, or ends its claim. Its agent is not told."""
    if proposal.verdict["effect"] != Effect.ALLOW or not proposal.is_agents_own:
        return
    percent = current.WORKSPACES.one(proposal.workspace_id).blind_percent
    trusted = {
        reason["rule"] for reason in proposal.verdict["reasons"] if reason.get("lane") == ladder.TRUSTED
    }
    if trusted:  # Its sample is what keeps that rung safe, so no setting or cap of the workspace lowers it.
        lanes = policies.read(
            policies.find_version(proposal.workspace_id, proposal.verdict["policy_version"])
        ).lanes
        percent = max(percent, *(100 * lanes[name].blind_share for name in trusted))
    if _chance.random() * 100 >= percent:
        return
    was_seen = proposal.revision.author.startswith("person:") or quorum.standing_approvals(proposal)
    if not was_seen and (trusted or _has_room(proposal, Review.Purpose.BLIND)):
        _open(proposal, Review.Purpose.BLIND, percent=percent)


def offer_for_grading(proposal: Proposal) -> None:
    """Inside the write that records it. Only what would have gone to people is worth their time."""
    is_wanted = proposal.agent.rung == Rung.SIMULATE and proposal.verdict["effect"] == Effect.REVIEW
    twins = Review.objects.filter(
        workspace=proposal.workspace_id, agent=proposal.agent, purpose=Review.Purpose.GRADE, closed_at=None
    )
    if (
        is_wanted
        and _has_room(proposal, Review.Purpose.GRADE)
        and not twins.filter(revision__digest=proposal.digest)
    ):
        _open(proposal, Review.Purpose.GRADE)


def _has_room(proposal: Proposal, purpose: Review.Purpose) -> bool:
    return (
        Review.objects.filter(workspace=proposal.workspace_id, purpose=purpose, closed_at=None).count()
        < MAX_OPEN
    )


def _open(proposal: Proposal, purpose: Review.Purpose, **told: float) -> None:
    due_at = timezone.now() + timedelta(hours=settings.EXPIRY_HOURS)
    review = reviews.new_review(proposal, purpose, revision=proposal.revision, due_at=due_at)
    review.save()
    kind = "review.sampled" if purpose == Review.Purpose.BLIND else "review.offered"
    record(System(proposal.workspace_id), kind, proposal.subject, details=None, **told)
    assigning.assign(review, proposal, [requirement(proposal)])
    live.signal_on_commit(f"workspace:{proposal.workspace_id}")


def requirement(proposal: Proposal) -> quorum.Requirement:
    """Someone other than the agent's owner, where there is anyone else."""
    reviewers, owner = quorum.reviewers_of(proposal.workspace_id), proposal.agent.owner_id
    need = quorum.Need("", owner_may_approve=all(member.user_id == owner for member in reviewers))
    return quorum.measure(need, reviewers, [owner])
