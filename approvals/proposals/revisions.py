"""Stores a draft as a proposal's next revision, and judges it."""

from uuid import UUID

from approvals.accounts import current
from approvals.accounts.actors import Actor
from approvals.connectors.model import Json
from approvals.proposals import drafts, judging, lifecycle, previews, shadow, terms, usage
from approvals.proposals.drafts import Draft
from approvals.proposals.models import Action, Proposal, Revision
from approvals.proposals.states import State
from approvals.runtime import outbox, rows
from ledger import log

MAX_REVISIONS = 200


def add_revision(
    proposal: Proposal, draft: Draft, *, by: Actor, task_id: UUID, scope: Json, explanation: str = ""
) -> None:
    workspace_id = proposal.workspace_id
    earlier = proposal.revision if proposal.current_id else None
    if earlier:
        usage.release(proposal)
    revision = rows.new(
        Revision,
        proposal=proposal,
        number=earlier.number + 1 if earlier else 1,
        task=current.TASKS.one(task_id),
        scope=scope,
        author=by.actor,
        owner_id=proposal.agent.owner_id,
        claim=log.keep(workspace_id, draft.claim),
        **drafts.copies(draft),
    )
    rows.link(proposal, current=revision)
    proposal.digest = revision.digest
    proposal.agent_run = draft.actions[0].target is None
    judgement = judging.judge(
        proposal.agent_id,
        scope,
        [task_id],
        draft,
        proposal if revision.number > 1 else None,
        storing=proposal,
    )
    rows.link(revision, circumstances=log.keep(workspace_id, judgement.circumstances))
    rows.insert(revision)
    previews.save_blobs(workspace_id, draft.blobs)
    previews.hold(workspace_id, proposal.id, (action.preview for action in draft.actions))
    revision.ordered_actions = actions = [
        rows.create(
            Action,
            revision=revision,
            position=position,
            type=action.type,
            target=action.target,
            args=log.keep(workspace_id, action.args),
            preview=log.keep(workspace_id, action.preview),
            undoes=action.undoes,
            lane=drafts.lane_of(action.target) if action.target else "",
            amount=action.money[0],
            currency=action.money[1],
        )
        for position, action in enumerate(draft.actions)
    ]

    links = {"undoes": proposal.undoes_id, "follows": proposal.follows_id}
    state = judgement.state
    if state == State.APPROVED and judgement.requirements:
        explanation = "It is identical to a revision that was approved, so that approval holds."
    lifecycle.start_revision(
        proposal,
        state,
        by=by,
        explanation=explanation,
        judgement=judgement,
        task=f"task:{task_id}",
        claim=revision.claim_id,
        circumstances=revision.circumstances_id,
        actions=drafts.as_recorded(actions),
        **{name: f"proposal:{id}" for name, id in links.items() if id},
    )
    terms.add_revision(proposal, actions)
    if judgement.facts and not draft.by_person:
        shadow.try_on(revision, judgement)  # Before the reservation, or its budgets would count that too.
    if state in (State.PENDING, State.APPROVED) and not draft.by_person:
        usage.reserve(proposal, actions, judgement.facts)
    if draft.behind and state == State.PENDING:
        outbox.publish(workspace_id, "proposal.behind", lane=actions[0].lane, proposal_id=str(proposal.id))
