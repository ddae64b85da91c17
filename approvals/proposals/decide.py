from approvals.accounts.actors import System
from approvals.accounts.models import Member
from approvals.proposals import answers, judging, lifecycle, quorum, rejudge, selectors
from approvals.proposals.answers import Answer
from approvals.proposals.judging import Judgement
from approvals.proposals.models import Decision, Proposal
from approvals.proposals.receipts.reading import Reading, read
from approvals.proposals.states import State
from approvals.runtime.errors import Conflict, Forbidden
from approvals.runtime.sharing import writes_as_batch

_LEADS_TO = {
    Decision.Choice.REQUEST_CHANGES: State.CHANGES_REQUESTED,
    Decision.Choice.REJECT: State.REJECTED,
}


def decide(member: Member, proposal: Proposal, answer: Answer) -> Decision:
    """Decide on exactly the change that the reviewer saw, or change nothing."""
    return _decide(member, proposal, answer, read(member, proposal))


@writes_as_batch
def _decide(member: Member, proposal: Proposal, answer: Answer, reading: Reading) -> Decision:
    proposal = lifecycle.reload(proposal)
    decision, judgement = take(member, proposal, answer, reading)
    if judgement is None:
        lifecycle.move(proposal, _LEADS_TO[answer.choice], by=member)
        if proposal.state == State.REJECTED:
            rejudge.end_twins(proposal)
    elif judgement.state == State.APPROVED:
        lifecycle.move(proposal, State.APPROVED, by=member, judgement=judgement)
    elif judgement.state == State.PENDING:
        lifecycle.note_judgement(proposal, judgement)
    else:
        rejudge.turn_back(proposal, judgement, by=System(member.workspace_id), when="when it was approved")
    return decision


def take(
    member: Member, proposal: Proposal, answer: Answer, reading: Reading
) -> tuple[Decision, Judgement | None]:
    """Stores the decision, and moves nothing. For an approval it also says how the proposal now stands."""
    review = answers.check(member, proposal, selectors.open_review(proposal), answer, reading)
    if not answer.approves:
        return answers.store(member, proposal, review, answer, reading), None

    before, stamp = judging.judge_again(proposal), reading.is_hasty
    earlier = [each for each in answers.earlier(review, member) if each.choice == answer.choice]
    if earlier and before.state != State.PENDING:  # What was asked has changed since they gave it.
        return earlier[-1], before
    if any(not approval.rubber_stamp for approval in earlier):
        raise Conflict("already_approved", quorum.APPROVED_ALREADY)
    if before.state == State.PENDING and (bar := quorum.bar_to(member, before.requirements)):
        raise (
            Conflict("already_approved", bar)
            if earlier
            else Forbidden("not_awaited", f"{bar} Nothing was decided.")
        )
    counted = before.state != State.PENDING or any(
        not r.is_met and r.takes(member, rubber_stamp=stamp) for r in before.requirements
    )
    if stamp and any(approval.counted or not counted for approval in earlier):
        raise Conflict("not_attentive", "Your approval still doesn't count.")

    after = before.with_approval(member, rubber_stamp=stamp) if counted else before
    is_owner = member.user_id in (proposal.agent.owner_id, proposal.revision.owner_id)
    alone = (
        is_owner and after.state == State.APPROVED and all(r.approved == [member] for r in after.requirements)
    )
    return answers.store(member, proposal, review, answer, reading, counted=counted, alone=alone), after
