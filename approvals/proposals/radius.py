"""An agent's blast radius: what it could do right now with nobody watching."""

from collections.abc import Iterator
from dataclasses import dataclass

from approvals.accounts import keys, policies
from approvals.accounts.models import Agent, Rung, Target
from approvals.accounts.scope import Reaching, Scope
from approvals.accounts.targets import targets_of
from approvals.accounts.tools import tools_of
from approvals.connectors.registry import connectors, offered
from approvals.policy import budgets
from approvals.policy.model import Budget
from approvals.policy.money import format_money
from approvals.policy.outlook import Freedom, Outlook, outlook
from approvals.proposals import facts, usage
from approvals.proposals.models import Proposal
from approvals.proposals.states import State


@dataclass(frozen=True)
class Power:
    type: str
    target: Target | None
    place: str  # A target, a tool, or the scope's words for the rest.
    is_undo: bool
    outlook: Outlook
    limits: list[tuple[Budget, str]]  # Each budget over it, with what is left.
    barrier: str  # What stops it for now, whatever the rules say.


@dataclass(frozen=True)
class Radius:
    powers: list[Power]
    policy_version: int
    approved: int  # Proposals that need nobody's look any more.

    @property
    def unwatched(self) -> list[Power]:
        return [power for power in self.powers if power.outlook.is_unwatched and not power.barrier]

    @property
    def held(self) -> list[Power]:
        return [power for power in self.powers if power.outlook.is_unwatched and power.barrier]

    @property
    def watched(self) -> list[Power]:
        return [power for power in self.powers if not power.outlook.is_unwatched and not power.is_undo]


def radius_of(agent: Agent) -> Radius:
    version = policies.current_policy(agent.workspace_id)
    policy, barrier = policies.read(version), _barrier(agent)
    powers = []
    for action_type, target, tool, place in _in_scope(agent):
        known = {
            "agent": facts.of_agent(agent),
            "target": facts.of_target(target),
            "action": {"type": action_type, "target": target.name if target else ""},
        }
        found = outlook(policy, known | ({"tool": {"name": tool, "has_schema": True}} if tool else {}))
        low = agent.rung != Rung.PROPOSE and action_type != "docs.read"
        stopped = barrier or (f"Its rung is {agent.rung}." if low else "")
        stopped = stopped or (f"{place} is paused." if target and target.paused else "")
        is_undo = bool(target) and action_type not in _offered(target)
        limits = [(budget, _left(agent, budget, place)) for budget in found.budgets if found.is_unwatched]
        powers.append(Power(action_type, target, place, is_undo, found, limits, stopped))
    powers.sort(key=lambda power: list(Freedom).index(power.outlook.freedom))
    return Radius(powers, version.number, Proposal.objects.filter(agent=agent, state=State.APPROVED).count())


def _barrier(agent: Agent) -> str:
    barriers = {
        "It is retired.": agent.retired,
        "All work is paused.": agent.workspace.paused,
        "It is paused.": agent.paused,
        "It has no key that works.": not keys.working_keys(agent).exists(),
    }
    return next((said for said, holds in barriers.items() if holds), "")


def _offered(target: Target | None) -> list[str]:
    return offered(target.kind, target.settings) if target else []


def _in_scope(agent: Agent) -> Iterator[tuple[str, Target | None, str, str]]:
    scope = Scope(agent.scope)
    for target in targets_of(agent.workspace_id):
        types = [name for name in _offered(target) if scope.covers(Reaching(name, target.name))]
        for name in [*types, *(connectors()[target.kind].undo_actions if types else ())]:
            yield name, target, "", target.name
    globs = Scope.everything() | agent.scope
    if scope.covers(Reaching("docs.read")) and globs["spaces"]:
        yield "docs.read", None, "", _in_words("space", globs["spaces"])
    if scope.covers(Reaching("tool.call")) and globs["tools"]:
        names = [
            t.name for t in tools_of(agent.workspace_id) if scope.covers(Reaching("tool.call", tool=t.name))
        ]
        yield from (("tool.call", None, name, name) for name in names)
        if set(globs["tools"]) - set(names):
            yield "tool.call", None, "", _in_words("other tool" if names else "tool", globs["tools"])


def _in_words(noun: str, globs: list[str]) -> str:
    return f"any {noun}" if globs == ["*"] else f"any {noun} in {' '.join(globs)}"


def _left(agent: Agent, budget: Budget, target: str) -> str:
    """A task's budget is shown whole, since the agent's key can start a new task."""
    span = budgets.span_of(budget)
    used = budgets.Total() if budget.per == "task" else usage.Meter(agent, None)(span, target)
    limits = {"actions": (budget.max_actions, used.actions), "changed lines": (budget.max_lines, used.lines)}
    lefts = [
        f"{max(0, most - taken):,} of {most:,} {noun}"
        for noun, (most, taken) in limits.items()
        if most is not None
    ]
    lefts += [
        f"{format_money(max(0, most - used.amount(code)), code)} of {format_money(most, code)}"
        for code, most in (budget.max_amount or {}).items()
    ]
    return f"{' and '.join(lefts) or 'No money'} left {budgets.scope_in_words(budget)}"
