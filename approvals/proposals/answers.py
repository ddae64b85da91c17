"""What every decision goes through, whatever its review is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from approvals.accounts.actors import record
from approvals.accounts.models import Member, Role
from approvals.proposals import comments, lifecycle, sittings
from approvals.proposals.comments import LineComment
from approvals.proposals.models import Decision, Proposal, Review
from approvals.proposals.receipts import clock
from approvals.proposals.receipts.reading import Reading
from approvals.proposals.states import State
from approvals.runtime import outbox, rows
from approvals.runtime.errors import Conflict, Problem
from approvals.runtime.lookups import Lookup
from ledger import log

_EARLIER = Lookup(lambda: Decision.objects.order_by("created_at"), "review_id", "user_id")


@dataclass(frozen=True, kw_only=True)
class Answer:
    digest: str
    choice: Decision.Choice
    revision_seen: int | None = None
    comment: str = ""
    ground: str = ""
    line_comments: Sequence[LineComment] = ()

    @property
    def approves(self) -> bool:
        return self.choice == Decision.Choice.APPROVE


def check(
    member: Member, proposal: Proposal, review: Review | None, answer: Answer, reading: Reading
) -> Review:
    member.require(Role.REVIEWER)
    revision = proposal.revision
    # The digest leaves out the title, the justification and the base, which reach the commit too.
    if {answer.digest, reading.digest} != {revision.digest} or answer.revision_seen not in (
        None,
        revision.number,
    ):
        raise Conflict(
            "outdated_digest",
            f"The change was revised while you were reading, so nothing was decided. This is revision "
            f"{revision.number}; read it, then decide again.",
        )
    if review is None or lifecycle.has_lapsed(proposal):
        state = State.EXPIRED.label if review else proposal.get_state_display()
        raise Conflict(
            "already_decided", f"This no longer waits for review ({state.lower()}), so nothing was decided."
        )
    if answer.choice == Decision.Choice.REQUEST_CHANGES and not proposal.is_agents_own:
        raise Problem(
            "not_revisable", "Foureyes drew this up, and no agent can change it. Approve or reject it."
        )
    if answer.choice == Decision.Choice.REQUEST_CHANGES and not (answer.comment or answer.line_comments):
        raise Problem("comment_needed", "Say what should change: the agent has nothing else to go on.")
    comments.check_places(proposal, answer.line_comments)
    return review


def earlier(review: Review, member: Member) -> list[Decision]:
    return _EARLIER.all(review.id, member.user_id)


def store(
    member: Member,
    proposal: Proposal,
    review: Review,
    answer: Answer,
    reading: Reading,
    *,
    counted: bool = True,
    alone: bool = False,
) -> Decision:
    now = timezone.now()
    receipt = reading.receipt(waited_ms=clock.between(review.created_at, now))
    remarks = {"comment": answer.comment, "line_comments": [c.model_dump() for c in answer.line_comments]}
    # A sitting is counted in real reviews, and each only once.
    is_new = not any(each.counted for each in earlier(review, member))
    decision = Decision(
        workspace_id=member.workspace_id,
        created_at=now,
        review=review,
        user_id=member.user_id,
        choice=answer.choice,
        ground="" if answer.approves else answer.ground,
        digest=answer.digest,
        remarks=log.keep(member.workspace_id, remarks),
        receipt=receipt,
        alone=alone,
        counted=counted,
        position=sittings.advance(
            member, now, counts=counted and is_new and review.purpose != Review.Purpose.DRILL
        ),
        rubber_stamp=answer.approves and reading.is_hasty,
        **{name: receipt[name] for name in ("waited_ms", "active_ms", "timed_by")},
    )
    entry = record(
        member,
        "review.decided",
        proposal.subject,
        purpose=review.purpose,
        revision=proposal.revision.number,
        decision=decision.choice,
        ground=decision.ground or None,
        remarks=decision.remarks_id,
        **{
            name: getattr(decision, name)
            for name in ("digest", "alone", "counted", "position", "rubber_stamp", "receipt")
        },
    )
    decision.entry, decision.created_at = entry.index, entry.time
    rows.insert(decision)
    outbox.at_once("review.decided", proposal, decision)
    return decision
