"""What a person does when the worker can't go on."""

from approvals.accounts.models import Member, Role
from approvals.commits import progress
from approvals.proposals import lifecycle
from approvals.proposals.models import Proposal
from approvals.proposals.states import ActionState, State
from approvals.runtime.transaction import writes

ENTITLED = (Role.REVIEWER, Role.ADMIN)


@writes
def retry(member: Member, proposal: Proposal) -> None:
    """The worker judges it again and skips whatever has landed."""
    member.require(*ENTITLED)
    proposal = lifecycle.reload(proposal)
    lifecycle.require(proposal, proposal.state == State.FAILED, "retried")
    proposal.revision.actions.filter(state=ActionState.FAILED).update(state=ActionState.WAITING)
    lifecycle.move(proposal, State.APPROVED, by=member, retry=True)


@writes
def close(member: Member, proposal: Proposal) -> None:
    """Give up on a failed proposal, so that it stops asking for attention and can't be retried later."""
    member.require(*ENTITLED)
    proposal = lifecycle.reload(proposal)
    lifecycle.require(proposal, proposal.state == State.FAILED, "closed")
    kept = " What had landed stays." if proposal.revision.has_landed else ""
    lifecycle.move(
        proposal, State.WITHDRAWN, by=member, explanation=f"It failed, and a person closed it.{kept}"
    )


@writes
def settle(member: Member, proposal: Proposal, *, landed: bool) -> None:
    """Record what a person found in the target about the action whose outcome is unknown."""
    member.require(*ENTITLED)
    proposal = lifecycle.reload(proposal)
    lifecycle.require(proposal, proposal.state == State.UNKNOWN, "settled")
    actions = proposal.revision.ordered_actions
    action = next(action for action in actions if action.state == ActionState.UNKNOWN)
    if landed:
        progress.mark_applied(member, proposal, action, {"settled": True})
    else:
        progress.mark(member, proposal, action, ActionState.FAILED, "action.failed")
    if all(action.state == ActionState.APPLIED for action in actions):
        lifecycle.move(proposal, State.APPLIED, by=member, explanation="A person found that it had landed.")
    else:
        found = "had landed, and those after it are still to apply" if landed else "had not landed"
        lifecycle.move(
            proposal, State.FAILED, by=member, explanation=f"A person found that the action {found}."
        )
