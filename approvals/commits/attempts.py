"""What the worker writes of each call to a target, before it and after."""

from datetime import datetime

from django.utils import timezone

from approvals.accounts.actors import Actor, record
from approvals.commits import pauses
from approvals.commits.leases import Held
from approvals.commits.models import Attempt, Lease
from approvals.connectors.model import Json
from approvals.proposals import budgets, lifecycle, pulls, quorum
from approvals.proposals.models import Action, Proposal
from approvals.proposals.states import ActionState, State
from approvals.runtime import outbox, rows, workers
from approvals.runtime.sharing import writes_as_batch
from approvals.runtime.transaction import writes
from ledger import log


@writes_as_batch
def begin(held: Held, action: Action, prepared: Json, *, at: datetime) -> Attempt:
    proposal = held.check()
    if paused := pauses.holding(proposal):
        raise pauses.Paused(paused)
    budgets.require_room(action)
    action.attempted_at, action.sent_at = at, timezone.now()
    attempt = rows.create(Attempt, action=action, prepared=log.keep(held.workspace_id, prepared))
    mark(held, proposal, action, ActionState.APPLYING, "action.attempted", attempt=attempt.prepared_id)
    return attempt


@writes
def repeat(held: Held, attempt: Attempt) -> None:
    proposal = held.check()
    if paused := pauses.holding(proposal):
        raise pauses.Paused(paused)
    Attempt.objects.filter(pk=attempt.pk).update(ended_at=None)
    attempt.ended_at = None
    mark(held, proposal, attempt.action, ActionState.APPLYING, "action.repeated", attempt=attempt.prepared_id)


@writes
def ended(held: Held, attempt: Attempt) -> None:
    """Its answer was lost, and its sender will send no more. That holds with or without the lease."""
    Attempt.objects.filter(pk=attempt.pk).update(ended_at=timezone.now())


@writes
def missed(held: Held, attempt: Attempt, why: str, *, refused: bool = False) -> None:
    """It did not land, and never will."""
    proposal = held.check()
    if Attempt.objects.filter(pk=attempt.pk, open=True).update(refused=refused):
        mark(
            held, proposal, attempt.action, ActionState.WAITING, "action.missed", details={"explanation": why}
        )


@writes
def landed(held: Held, action: Action, outcome: Json) -> bool:
    """The target's word is recorded even when the lease has been lost. Returns whether it still stands."""
    proposal, stands = lifecycle.reload(held.proposal), held.lease() is not None
    action.refresh_from_db(fields=["state", "outcome"])
    if action.state == ActionState.APPLIED and action.outcome != {"settled": True}:
        return stands
    mark_applied(held, proposal, action, outcome)
    if not stands:
        # Whoever has taken over is working from what is no longer true, so it must start again.
        Lease.objects.filter(proposal=proposal).update(holder=None, until=timezone.now())
        workers.wake_on_commit()
        if proposal.state == State.UNKNOWN:
            conclude(held, proposal, "The target's answer came late: the action had landed")
    return stands


def conclude(by: Actor, proposal: Proposal, finding: str) -> None:
    """The outcome that was unknown is now known."""
    states = set(proposal.revision.actions.values_list("state", flat=True))
    if ActionState.UNKNOWN in states:
        return
    whole = states == {ActionState.APPLIED}
    rest = "" if whole or ActionState.FAILED in states else ", and those after it are still to apply"
    lifecycle.move(proposal, State.APPLIED if whole else State.FAILED, by=by, explanation=f"{finding}{rest}.")


def mark_applied(by: Actor, proposal: Proposal, action: Action, outcome: Json) -> None:
    action.outcome = outcome
    reference = log.keep(by.workspace_id, outcome).reference
    mark(by, proposal, action, ActionState.APPLIED, "action.applied", outcome=reference)
    if action.target_id:
        pulls.note_landing(proposal, action, by_person=bool(quorum.standing_approvals(proposal)))
        outbox.publish(by.workspace_id, "action.applied", action_id=str(action.id))


def mark(
    by: Actor, proposal: Proposal, action: Action, state: ActionState, kind: str, **data: object
) -> None:
    action.state = state
    rows.update(action, "state", "outcome", "attempted_at", "sent_at")
    if action.target_id and state not in (ActionState.APPLYING, ActionState.UNKNOWN):
        action.attempts.update(open=False)
    record(by, kind, proposal.subject, revision=proposal.revision.number, action=action.position, **data)
    lifecycle.announce_step(proposal)
