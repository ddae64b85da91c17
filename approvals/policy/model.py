"""What a policy file holds, and what it answers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import cel

from approvals.policy.conditions import Reads, reads_of

Facts = Mapping[str, Any]

# Reasons that Foureyes gives itself. No rule's name can start with a bracket.
NO_RULE = "(no rule)"
SCOPE = "(scope)"
UNDO = "(undo)"
WAITING = "(waiting)"
OBJECTION = "(objection)"

GROUP_NAME = re.compile(r"[a-z0-9][a-z0-9._/-]{0,63}")
CODEOWNERS = "codeowners"  # In place of a group's name.
SENSITIVITIES = ("public", "internal", "confidential", "restricted")


class Effect(StrEnum):
    ALLOW = "allow"
    REVIEW = "review"
    DENY = "deny"


@dataclass(frozen=True)
class Terms:
    """What a review rule asks for."""

    approvals: int = 1
    reviewers: str = ""  # A group or CODEOWNERS. Empty for any reviewer.
    owner_may_approve: bool = True
    expires_seconds: int | None = None
    attention: bool = False  # A rubber stamp doesn't count.


@dataclass(frozen=True)
class Lane:
    """On what terms an agent can earn its way out of a review rule. Shares are from 0 to 1."""

    fault_limit: float = 0.05
    sandbox_check: bool | str = (
        False  # Only work whose check passed counts, or is waived. Text is its command.
    )
    canary_share: float = 0.25  # Still goes to people.
    canary_budget: int = 10  # Waived in any 24 hours.
    blind_share: float = 0.1
    lasts: timedelta = timedelta(days=90)
    fingerprint: str = ""  # Of the whole rule, less its reason.


@dataclass(frozen=True)
class Rule:
    name: str
    effect: Effect
    actions: tuple[str, ...] = ("*",)
    when: cel.Program | None = None
    reason: str = ""
    terms: Terms = Terms()
    lane: Lane | None = None


@dataclass(frozen=True)
class Budget:
    name: str
    per: str  # agent, task, target or workspace
    window: timedelta | None  # None is the whole life of a task.
    effect: Effect
    actions: tuple[str, ...] = ("*",)
    agents: tuple[str, ...] = ("*",)
    targets: tuple[str, ...] = ("*",)
    tools: tuple[str, ...] = ("*",)
    max_actions: int | None = None
    max_lines: int | None = None
    max_amount: Mapping[str, int] | None = None  # In minor units, by currency.
    reason: str = ""


@dataclass(frozen=True)
class LabelRule:
    """Marks the task of an agent that claims a matching action."""

    name: str
    actions: tuple[str, ...] = ("*",)
    when: cel.Program | None = None
    sensitivity: str = SENSITIVITIES[0]
    untrusted: bool = False


@dataclass(frozen=True)
class Case:
    """One `[[test]]`."""

    name: str
    facts: Facts
    effect: Effect
    rules: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Policy:
    rules: tuple[Rule, ...] = ()
    budgets: tuple[Budget, ...] = ()
    labels: tuple[LabelRule, ...] = ()
    cases: tuple[Case, ...] = ()
    zone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    reads: frozenset[str] = frozenset()  # The groups of facts that its conditions name.

    @cached_property
    def lanes(self) -> dict[str, Lane]:
        return {rule.name: rule.lane for rule in self.rules if rule.lane}

    def for_type(self, action_type: str) -> "Bearing":
        if action_type not in self._by_type:
            rules = [rule for rule in self.rules if named_by(action_type, rule.actions)]
            labels = [rule for rule in self.labels if named_by(action_type, rule.actions)]
            budgets = [budget for budget in self.budgets if named_by(action_type, budget.actions)]
            self._by_type[action_type] = Bearing(
                rules, reads_of(r.when for r in rules), labels, reads_of(r.when for r in labels), budgets
            )
        return self._by_type[action_type]

    @cached_property
    def _by_type(self) -> dict[str, "Bearing"]:
        return {}


class Bearing(NamedTuple):
    """What of a policy bears on one type of action."""

    rules: list[Rule]
    rules_read: Reads
    labels: list[LabelRule]
    labels_read: Reads
    budgets: list[Budget]


def groups_named(rules: Iterable[Rule | LabelRule]) -> frozenset[str]:
    return frozenset(name for rule in rules if rule.when for name in rule.when.variables())


@dataclass(frozen=True)
class Reason:
    """What one rule or budget said of one action."""

    rule: str
    reason: str
    effect: Effect
    action: int
    error: str | None = None
    terms: Terms | None = None  # None asks for no more than one approval.
    lane: str = ""  # For a lane: `propose`, or the rung that waived its review.


@dataclass(frozen=True)
class Verdict:
    effect: Effect
    reasons: list[Reason]  # Those that gave the effect.
    others: list[Reason]  # Matches that a stricter rule outweighed, and allow rules that errored.

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(reason.rule for reason in self.reasons))

    def to_json(self) -> dict[str, Any]:
        reasons, others = ([_as_json(reason) for reason in part] for part in (self.reasons, self.others))
        return {"effect": self.effect, "reasons": reasons, "others": others}


def _as_json(reason: Reason) -> dict[str, Any]:
    return vars(reason) | {"terms": reason.terms and dict(vars(reason.terms))}


def named_by(name: str, globs: Sequence[str]) -> bool:
    return "*" in globs or any(fnmatchcase(name, glob) for glob in globs)
