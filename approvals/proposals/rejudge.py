"""Judges waiting proposals again, so that each asks for what policy and the team now call for."""

import functools
from collections.abc import Collection
from uuid import UUID

from django.utils import timezone

from approvals.accounts.actors import Actor, System
from approvals.accounts.models import Agent
from approvals.policy.model import Effect
from approvals.proposals import judging, lifecycle
from approvals.proposals.judging import Judgement
from approvals.proposals.models import Proposal
from approvals.proposals.states import State
from approvals.runtime import workers
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

_DUE = Prepared(
    lambda now: Proposal.objects.filter(judge_at__lte=now).order_by("judge_at").only("workspace")[:1], TIME
)


def check_waiting(workspace: str) -> None:
    for id in Proposal.objects.filter(workspace_id=workspace, state=State.PENDING).values_list(
        "id", flat=True
    ):
        _check(System(UUID(workspace)), id)


def check_approved(system: System, agent: Agent) -> None:
    """Inside the write that narrows what the agent may do."""
    allowed = Proposal.objects.filter(agent=agent, state=State.APPROVED, verdict__effect=Effect.ALLOW)
    for proposal in allowed.select_related("current", "agent"):
        was_waived = any(reason.get("lane") for reason in proposal.verdict["reasons"])
        if not was_waived or proposal.revision.has_landed:
            continue
        if (judgement := judging.judge_again(proposal)).state != State.APPROVED:
            turn_back(proposal, judgement, by=system, when="when the agent's standing changed")


def turn_back(proposal: Proposal, judgement: Judgement, *, by: Actor, when: str) -> None:
    """It was about to go ahead, and no longer may."""
    if judgement.state == State.PENDING:
        to, why = State.PENDING, "it needs approvals that it doesn't have"
    elif judgement.state == State.RECORDED:
        to, why = State.DENIED, "the agent's rung no longer lets it act"
    else:
        to, why = State.DENIED, "the verdict had changed"
    lifecycle.move(
        proposal, to, by=by, explanation=f"It was judged again {when}, and {why}.", judgement=judgement
    )


def end_twins(rejected: Proposal) -> None:
    same = Proposal.objects.filter(agent=rejected.agent_id, digest=rejected.digest).select_related(
        "current", "agent"
    )
    # One state at a time, or SQLite goes through all that the agent has ever proposed.
    for twin in [*same.filter(state=State.PENDING), *same.filter(state=State.APPROVED)]:
        if (judgement := judging.judge_again(twin)).state == State.DENIED and not twin.revision.has_landed:
            turn_back(
                twin,
                judgement,
                by=System(twin.workspace_id),
                when=f"when proposal {rejected.id} was rejected",
            )


def judge_soon(task_ids: Collection[UUID]) -> None:
    """Inside the write that labels these tasks."""
    if task_ids and Proposal.objects.filter(state=State.PENDING, current__task__in=task_ids).update(
        judge_at=timezone.now()
    ):
        workers.wake_on_commit()


def next_job() -> workers.Job | None:
    due = _DUE.first(timezone.now())
    return functools.partial(_check, System(due.workspace_id), due.id) if due else None


@writes
def _check(system: System, proposal_id: UUID) -> None:
    Proposal.objects.filter(pk=proposal_id).update(judge_at=None)
    proposal = lifecycle.reload(Proposal(pk=proposal_id))
    if proposal.state != State.PENDING or lifecycle.has_lapsed(proposal):
        return
    judgement = judging.judge_again(proposal)
    if judgement.state == State.APPROVED:
        explanation = "The approvals that it has are now enough."
        lifecycle.move(proposal, State.APPROVED, by=system, explanation=explanation, judgement=judgement)
    else:
        # A denial is final, so it waits for an approval. Rolling a freeze back then loses nothing.
        lifecycle.note_judgement(proposal, judgement)
