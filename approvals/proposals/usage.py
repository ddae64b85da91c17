"""What proposals have taken from budgets. It is read and written in the transaction that judges."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from approvals.accounts.models import Agent, Target
from approvals.policy.budgets import Span, Total, Use
from approvals.policy.model import Facts
from approvals.proposals import running
from approvals.proposals.models import Action, Proposal, Usage
from approvals.proposals.states import ActionState, State
from approvals.runtime import rows

_RELEASING = {
    State.DENIED,
    State.REJECTED,
    State.EXPIRED,
    State.WITHDRAWN,
    State.STALE,
    State.CHANGES_REQUESTED,
}


@dataclass
class Meter:
    """Counts what has started within the window, and what is reserved ahead of the proposal.

    So a proposal that is judged again is not pushed out by those that came after it and still wait.
    """

    agent: Agent
    task_id: UUID | None
    proposal: Proposal | None = None
    may_write: bool = False  # It is asked in the workspace's turn.

    def __call__(self, span: Span, target: str) -> Total:
        whose = running.Whose(self.agent.workspace_id, self.agent.id, self.task_id)
        kept = running.read(span, whose, may_write=self.may_write)
        if kept and self.proposal is None:
            return kept.total
        if kept and self.proposal and self.proposal.is_fresh:  # Nothing has come after it.
            return kept.total - span.total_of(self.proposal.reserved)
        used = self._rows(span, whose, target)
        if kept:
            return kept.total - running.sum_of(span, used.filter(self._not_ahead()), since=kept.since)
        ahead = used.exclude(self._not_ahead()) if self.proposal else used
        return running.sum_of(span, ahead, since=(span.window and timezone.now() - span.window) or None)

    def _rows(self, span: Span, whose: running.Whose, target: str) -> QuerySet[Usage]:
        if span.has_calls:
            return whose.usage(span)
        # By the targets' index, which no tool call is in.
        targets = Target.objects.filter(workspace=whose.workspace)
        targets = targets.filter(name=target) if span.per == "target" else targets
        used = Usage.objects.filter(target__in=list(targets.values_list("id", flat=True)))
        return used.filter(agent__name=self.agent.name) if span.per == "agent" else used

    def _not_ahead(self) -> Q:
        assert self.proposal
        place = running.usage_of(self.proposal).aggregate(first=Min("id"))["first"]
        own = Q(revision=self.proposal.revision.id)
        return own | Q(started_at=None, id__gte=place) if place else own


def reserve(proposal: Proposal, actions: Sequence[Action], facts: Iterable[Facts]) -> None:
    whose = running.Whose.of(proposal)
    proposal.reserved = uses = list(map(Use.of, facts))
    running.add(whose, uses)
    for action, use in zip(actions, uses, strict=True):
        rows.create(
            Usage,
            action_id=action.id,
            revision_id=proposal.revision.id,
            workspace_id=whose.workspace,
            agent_id=whose.agent,
            task_id=whose.task,
            target_id=action.target_id,
            type=use.type,
            tool=use.tool,
            lines=use.lines,
            amount=use.amount,
            currency=use.currency,
        )


def follow(proposal: Proposal, state: State) -> None:
    """A call that the agent has claimed stays counted: that it failed is only the agent's word."""
    if state == State.APPLYING:
        _start(proposal)
    elif state in _RELEASING:
        claimed = Q(target=None, started_at__isnull=False)
        with running.following(proposal):
            running.usage_of(proposal).exclude(claimed).exclude(action__state=ActionState.APPLIED).delete()
        proposal.reserved = ()


def release(proposal: Proposal) -> None:
    """For a revision that is being replaced."""
    with running.following(proposal):
        running.usage_of(proposal).delete()


def reserve_again(proposal: Proposal) -> None:
    with running.following(proposal):
        running.usage_of(proposal).update(started_at=None)


def _start(proposal: Proposal) -> None:
    now = timezone.now()
    is_reserved = proposal.agent_run and proposal.state == State.APPROVED  # The worker's may be a retry.
    changes_no_total = is_reserved and running.all_count(running.Whose.of(proposal), now)
    with nullcontext() if changes_no_total else running.following(proposal):
        rows.update(
            rows.new(Usage, revision_id=proposal.revision.id, started_at=now), "started_at", by="revision"
        )
