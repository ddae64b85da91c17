"""Gathers the facts and asks the policy in force."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self
from uuid import UUID

from django.utils import timezone

from approvals.accounts import current, labels, policies
from approvals.accounts.models import Agent, Member, Rung
from approvals.accounts.scope import covers
from approvals.connectors.model import Json
from approvals.policy import engine
from approvals.policy.model import OBJECTION, SCOPE, UNDO, WAITING, Effect, Facts, Policy, Reason, Verdict
from approvals.proposals import facts, quorum, usage, waivers
from approvals.proposals.drafts import Draft, DraftAction
from approvals.proposals.models import Decision, Proposal, Review
from approvals.proposals.states import State
from approvals.runtime.lookups import Lookup

OBJECTION_STANDS = timedelta(days=7)
# Anyone's, at any time. There are nearly never any, which spares the exact query.
OBJECTIONS = Lookup(lambda: Decision.objects.exclude(choice=Decision.Choice.APPROVE).only("digest"), "digest")

_UNSEEN = Reason(UNDO, "Nobody has seen this undo's change yet, so a person decides.", Effect.REVIEW, 0)
_SENT = Reason(
    WAITING, "Policy would allow it now, but it was sent to people, so one decides.", Effect.REVIEW, 0
)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    policy: Policy
    policy_version: int
    may_act: bool  # Whether the agent's rung lets it be applied.
    requirements: list[quorum.Requirement]
    circumstances: Json
    facts: list[Facts]  # Empty if it was out of scope, and so never reached the rules.
    meter: usage.Meter

    def to_json(self) -> Json:
        return {
            **self.verdict.to_json(),
            "policy_version": self.policy_version,
            "requirements": [requirement.to_json() for requirement in self.requirements],
        }

    def with_approval(self, member: Member, *, rubber_stamp: bool) -> Self:
        requirements = [
            replace(r, approved=[*r.approved, member]) if r.takes(member, rubber_stamp=rubber_stamp) else r
            for r in self.requirements
        ]
        return replace(self, requirements=requirements)

    @property
    def state(self) -> State:
        if self.verdict.effect == Effect.DENY:
            return State.DENIED
        if not self.may_act:
            return State.RECORDED
        return (
            State.APPROVED if all(requirement.is_met for requirement in self.requirements) else State.PENDING
        )


def judge(
    agent_id: UUID,
    token_scope: Json,
    task_ids: Sequence[UUID],
    draft: Draft,
    proposal: Proposal | None = None,
    *,
    floor: Reason | None = None,
    storing: Proposal | None = None,
) -> Judgement:
    """The first task pays, and all lend their labels. With a `floor`, what would be allowed is reviewed.

    `storing` is the proposal whose revision this draft is about to become.
    """
    agent = current.AGENTS.one(agent_id)
    version = policies.current_policy(agent.workspace_id)
    policy, meter = policies.read(version), usage.Meter(agent, task_ids[0], proposal, bool(storing))
    around = facts.circumstances(
        agent, labels.task_facts(*map(current.TASKS.one, dict.fromkeys(task_ids))), draft
    )
    known: list[Facts] = []
    # A person can undo an agent's work whatever has become of the agent.
    if not draft.by_person and (refusals := _out_of_scope(agent, token_scope, draft.actions)):
        verdict = Verdict(Effect.DENY, refusals, [])
    else:
        known = facts.gather(draft, around)
        verdict = engine.judge(policy, known, now=timezone.now(), meter=meter)
    floor = _UNSEEN if draft.by_person else _objection(agent, draft) or floor
    about = storing or proposal
    if verdict.effect == Effect.REVIEW and floor in (None, _SENT) and (not about or about.is_agents_own):
        verdict = waivers.apply(verdict, policy, waivers.Asking(agent, draft, about, bool(storing)))
    if floor and floor.effect == Effect.DENY != verdict.effect:
        verdict = Verdict(Effect.DENY, [floor], verdict.reasons + verdict.others)
    if floor and verdict.effect == Effect.ALLOW:
        verdict = Verdict(Effect.REVIEW, [floor], verdict.reasons + verdict.others)
    only_reads = all(action.type == "docs.read" for action in draft.actions)
    may_act = draft.by_person or only_reads or agent.rung == Rung.PROPOSE
    needed = quorum.requirements(agent, draft, verdict, proposal)
    return Judgement(verdict, policy, version.number, may_act, needed, around, known, meter)


def judge_again(proposal: Proposal, *, claimed_in: UUID | None = None) -> Judgement:
    revision = proposal.revision
    tasks = [revision.task_id, claimed_in or revision.task_id]
    floor = _SENT if proposal.state == State.PENDING else None
    return judge(proposal.agent_id, revision.scope, tasks, Draft.of(proposal), proposal, floor=floor)


def rule_names(verdict: Json) -> list[str]:
    return list(dict.fromkeys(reason["rule"] for reason in verdict["reasons"]))


def _objection(agent: Agent, draft: Draft) -> Reason | None:
    """What people said of this very change holds, whichever of the agent's proposals it comes back in."""
    if not OBJECTIONS.all(draft.digest):
        return None
    decisions = Decision.objects.filter(
        digest=draft.digest,
        created_at__gt=timezone.now() - OBJECTION_STANDS,
        review__purpose=Review.Purpose.GATE,
        review__revision__proposal__agent=agent,
        review__revision__proposal__asked_by=None,
    )
    choices = list(decisions.order_by("created_at").values_list("choice", flat=True))
    if Decision.Choice.REJECT in choices:
        return Reason(OBJECTION, "People have rejected this very change.", Effect.DENY, 0)
    if choices[-1:] == [Decision.Choice.REQUEST_CHANGES]:
        return Reason(
            OBJECTION, "A person sent this very change back, so a person decides.", Effect.REVIEW, 0
        )
    return None


def _out_of_scope(agent: Agent, token_scope: Json, actions: Sequence[DraftAction]) -> list[Reason]:
    if agent.retired:
        return [Reason(SCOPE, "The agent has been retired.", Effect.DENY, 0)]
    reasons, scopes = [], {"agent": agent.scope, "token": token_scope}
    for position, action in enumerate(actions):
        lacking = [who for who, scope in scopes.items() if not covers(scope, action.reaching)]
        if lacking:
            reasons.append(
                Reason(
                    SCOPE, f"{action.reaching} is outside the {lacking[0]}'s scope.", Effect.DENY, position
                )
            )
    # What was never previewed stays denied, even if the scope has widened since.
    if not reasons and any(action.preview["address"] is None for action in actions):
        return [Reason(SCOPE, "It was outside the agent's scope when it was proposed.", Effect.DENY, 0)]
    return reasons
