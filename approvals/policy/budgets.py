"""Budgets and running totals: what was used before a proposal, plus what it would use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

from approvals.policy.durations import in_words
from approvals.policy.facts import AGENT_RUN
from approvals.policy.model import Budget, Facts, Policy, Reason, named_by
from approvals.policy.money import format_money

DAY = timedelta(days=1)
_DRAWN_ON_BY = {"max_lines": ["git.change", "pr.merge"], "max_amount": ["spend.request"]}


class Use(NamedTuple):
    """One action, or the sum of several alike."""

    agent: str
    target: str
    type: str
    tool: str
    currency: str
    actions: int
    lines: int
    amount: int

    @classmethod
    def of(cls, facts: Facts) -> Self:
        action, change = facts["action"], facts["change"]
        spend = facts["spend"] if action["type"] == "spend.request" else {}
        return cls(
            agent=facts["agent"]["name"],
            target=action["target"],
            type=action["type"],
            tool=facts.get("tool", {}).get("name", ""),
            currency=spend.get("currency", ""),
            actions=1,
            lines=change["added_lines"] + change["removed_lines"],
            amount=spend.get("amount", 0),
        )


class Total(NamedTuple):
    actions: int = 0
    lines: int = 0
    amounts: Mapping[str, int] = {}  # By currency, where there is any.

    def __add__(self, other: "Total") -> "Total":  # type: ignore[override]
        return self._with(other, 1)

    def __sub__(self, other: "Total") -> "Total":
        return self._with(other, -1)

    def amount(self, currency: str) -> int:
        return self.amounts.get(currency, 0)

    def _with(self, other: "Total", sign: int) -> "Total":
        sums = {
            code: self.amount(code) + sign * other.amount(code) for code in (*self.amounts, *other.amounts)
        }
        amounts = {code: amount for code, amount in sums.items() if amount}
        return Total(self.actions + sign * other.actions, self.lines + sign * other.lines, amounts)


class Span(NamedTuple):
    """What one budget, or one of the `totals` facts, counts."""

    per: str
    window: timedelta | None
    actions: tuple[str, ...] = ("*",)
    agents: tuple[str, ...] = ("*",)
    targets: tuple[str, ...] = ("*",)
    tools: tuple[str, ...] = ("*",)
    has_calls: bool = True  # If not, a meter may leave out what agents ran themselves.

    def covers(self, use: Use) -> bool:
        return (
            named_by(use.type, self.actions)
            and named_by(use.agent, self.agents)
            and named_by(use.target, self.targets)
            and named_by(use.tool.lower(), self.tools)
            and (self.per != "target" or bool(use.target))
        )

    def total_of(self, uses: Iterable[Use]) -> Total:
        actions, lines, amounts = 0, 0, dict[str, int]()
        for use in filter(self.covers, uses):
            actions, lines = actions + use.actions, lines + use.lines
            if use.amount:
                amounts[use.currency] = amounts.get(use.currency, 0) + use.amount
        return Total(actions, lines, amounts)


TOTALS = (Span("task", None), Span("agent", DAY), Span("target", DAY, has_calls=False))
# What was used ahead of the proposal: by its agent or task, in the workspace, or at the target that is named.
Meter = Callable[[Span, str], Total]


def nothing_used(span: Span, target: str) -> Total:
    return Total()


def span_of(budget: Budget) -> Span:
    tools = tuple(glob.lower() for glob in budget.tools)  # Another letter case must not be a way round it.
    draws = any(named_by(name, budget.actions) and binds(budget, name) for name in AGENT_RUN)
    has_calls = budget.per == "task" or (draws and budget.per != "target")
    return Span(budget.per, budget.window, budget.actions, budget.agents, budget.targets, tools, has_calls)


def spans_of(policy: Policy) -> list[Span]:
    return list(dict.fromkeys([*map(span_of, policy.budgets), *(TOTALS if "totals" in policy.reads else ())]))


def binds(budget: Budget, action_type: str) -> bool:
    return any(action_type in _DRAWN_ON_BY.get(limit, [action_type]) for limit in _limits(budget))


def flaw(budget: Budget, action_types: Iterable[str]) -> tuple[str, str] | None:
    """The key that keeps it from ever applying to these types of action, and why."""
    types = set(action_types)
    if budget.tools != ("*",) and not (types := types & {"tool.call"}):
        return "tools", "`tools` is for tool.call, which its `actions` leave out"
    by_target = budget.per == "target" or budget.targets != ("*",)
    if by_target and not (types := types - set(AGENT_RUN)):
        return "per" if budget.per == "target" else "targets", "tool.call and docs.read have no target"
    for limit in _limits(budget):
        if limit in _DRAWN_ON_BY and not types & set(_DRAWN_ON_BY[limit]):
            return limit, f"`{limit}` counts only {' and '.join(_DRAWN_ON_BY[limit])}, which it leaves out"
    return None


def _limits(budget: Budget) -> list[str]:
    return [
        limit for limit in ("max_actions", "max_lines", "max_amount") if getattr(budget, limit) is not None
    ]


def scope_in_words(budget: Budget) -> str:
    whose = "the workspace" if budget.per == "workspace" else f"one {budget.per}"
    return f"for {whose}" + (f" in {in_words(budget.window)}" if budget.window else "")


class Tally:
    def __init__(self, policy: Policy, actions: Sequence[Facts], meter: Meter) -> None:
        self.actions, self._policy, self._meter = actions, policy, meter
        self._before: dict[tuple[Span, str], Total] = {}

    def exceeded(self, index: int) -> list[Reason]:
        reasons = []
        for budget, span in self._covering(index):
            if excess := _excess(budget, self._total(span, index, index + 1), self._own[index]):
                reason = f"{budget.reason} That would make {excess} {scope_in_words(budget)}.".strip()
                reasons.append(Reason(budget.name, reason, budget.effect, index))
        return reasons

    def money_left(self, index: int) -> int | None:
        """Before this action, under the tightest budget that limits money. None if there is none."""
        currency = self._own[index].currency
        lefts = [
            budget.max_amount.get(currency, 0) - self._total(span, index, index).amount(currency)
            for budget, span in self._covering(index)
            if budget.max_amount is not None
        ]
        return max(0, min(lefts)) if lefts else None

    def totals(self, index: int) -> dict[str, Any]:
        """With the whole proposal in them."""
        found: dict[str, Any] = {}
        for span in TOTALS:
            total = self._total(span, index, len(self._own))
            found |= {
                f"{span.per}_actions": total.actions,
                f"{span.per}_lines": total.lines,
                f"{span.per}_amount": total.amount(self._own[index].currency),
            }
        return found

    @cached_property
    def _own(self) -> list[Use]:
        return [Use.of(action) for action in self.actions]

    def _covering(self, index: int) -> list[tuple[Budget, Span]]:
        budgets = self._policy.for_type(self.actions[index]["action"]["type"]).budgets
        return [(budget, span) for budget in budgets if (span := span_of(budget)).covers(self._own[index])]

    def _total(self, span: Span, index: int, stop: int) -> Total:
        target = self._own[index].target if span.per == "target" else ""
        if span.per == "target" and not target:
            return Total()
        if (span, target) not in self._before:
            self._before[span, target] = self._meter(span, target)
        own = (use for use in self._own[:stop] if not target or use.target == target)
        return self._before[span, target] + span.total_of(own)


def _excess(budget: Budget, total: Total, own: Use) -> str:
    """An action is held only to the limits that it draws on."""
    if budget.max_actions is not None and total.actions > budget.max_actions:
        return f"{total.actions:,} actions, and the budget is {budget.max_actions:,}"
    if budget.max_lines is not None and own.lines and total.lines > budget.max_lines:
        return f"{total.lines:,} changed lines, and the budget is {budget.max_lines:,}"
    if budget.max_amount is not None and own.amount:
        spent, limit = total.amount(own.currency), budget.max_amount.get(own.currency, 0)
        if spent > limit:
            return (
                f"{format_money(spent, own.currency)}, and the budget is {format_money(limit, own.currency)}"
            )
    return ""
