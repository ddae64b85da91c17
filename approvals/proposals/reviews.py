"""Opens and closes reviews of every purpose. Call these inside a write."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from approvals.proposals import assigning
from approvals.proposals.judging import rule_names
from approvals.proposals.models import Assignment, Proposal, Review
from approvals.proposals.quorum import Requirement
from approvals.runtime import outbox, rows

# The shares of its time after which a review gets one more person, and after which everyone is told.
ESCALATES_AT = (0.5, 0.85)


def new_review(proposal: Proposal, purpose: Review.Purpose, **fields: Any) -> Review:
    revision = proposal.revision
    return Review(
        workspace_id=proposal.workspace_id,
        purpose=purpose,
        subject_id=proposal.id,
        agent_id=proposal.agent_id,
        rules=rule_names(proposal.verdict),
        types=revision.summary["types"],
        changed_lines=revision.changed_lines,
        **fields,
    )


def put_in_queue(
    review: Review, proposal: Proposal, requirements: Sequence[Requirement], *, avoid: Collection[UUID] = ()
) -> None:
    """For a gate review or a drill, when it opens and whenever what it asks for may have changed."""
    is_new = review._state.adding
    review.escalations = min(review.escalations, steps_due(proposal))  # Its time may have grown.
    review.due_at = _next_step(review, proposal)
    review.save()
    if is_new:
        outbox.publish(review.workspace_id, "review.opened", review_id=str(review.id))
    assigning.assign(review, proposal, requirements, avoid=avoid)


def close(review: Review, ending: str, at: datetime | None = None) -> None:
    review.closed_at, review.ending, review.due_at = at or timezone.now(), ending, None
    rows.update(review, "closed_at", "ending", "due_at")
    review.assignments.filter(ending="").update(ending=Assignment.Ending.DONE)


def escalates_at(proposal: Proposal, step: int) -> datetime | None:
    since, until = proposal.state_since, proposal.expires_at
    return until and since + (until - since) * ESCALATES_AT[step]


def steps_due(proposal: Proposal) -> int:
    now = timezone.now()
    return sum((escalates_at(proposal, step) or now) <= now for step in range(len(ESCALATES_AT)))


def _next_step(review: Review, proposal: Proposal) -> datetime | None:
    if review.escalations < len(ESCALATES_AT):
        return escalates_at(proposal, review.escalations)
    # A gate review ends when its proposal does.
    return proposal.expires_at if review.purpose == Review.Purpose.DRILL else None
