"""What a policy may say of an action of which only the agent, the type and the target are known.

CEL's `&&` and `||` give an answer whenever one side settles it, so a condition that errs on the missing
facts is one that depends on them.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from approvals.policy.budgets import Use, binds, span_of
from approvals.policy.conditions import Situation
from approvals.policy.model import Budget, Effect, Facts, Policy, Rule, named_by

_PRESENCE = re.compile(
    r"has\s*\(\s*(?:action|tool)\s*\.\s*\w+\s*\)|\b(?:action|tool)\b(?!\s*\.\s*\w+\b(?!\s*\())"
)


class Freedom(StrEnum):
    """Most free first."""

    ALWAYS = "always"  # Nobody is asked, within the budgets.
    SOMETIMES = "sometimes"
    REVIEWED = "reviewed"
    NEVER = "never"


@dataclass(frozen=True)
class Outlook:
    freedom: Freedom
    allows: list[Rule]  # Those that may let it through,
    stops: list[Rule]  # and the review and deny rules that may stop it.
    certain: frozenset[str]  # The names of those of them that match whatever the action is.
    budgets: list[Budget]

    @property
    def settled_by(self) -> list[str]:
        effect = Effect.DENY if self.freedom == Freedom.NEVER else Effect.REVIEW
        return [rule.name for rule in self.stops if rule.name in self.certain and rule.effect == effect]

    @property
    def is_unwatched(self) -> bool:
        return self.freedom in (Freedom.ALWAYS, Freedom.SOMETIMES)


def outlook(policy: Policy, known: Facts) -> Outlook:
    """`known` has `agent`, `target`, `action.type`, `action.target`, and may have `tool.name`."""
    action, tool = known["action"], known.get("tool", {}).get("name")
    situation = Situation(known)
    possible, certain = [], set()
    for rule in policy.rules:
        if not named_by(action["type"], rule.actions):
            continue
        # `has` and `in` would take a fact that is merely unknown for one that is absent.
        matched, error = (False, "unknown") if _asks_after_facts(rule) else situation.evaluate(rule.when)
        if matched:
            certain.add(rule.name)
        if matched or error:
            possible.append(rule)
    allows = [rule for rule in possible if rule.effect == Effect.ALLOW]
    stops = [rule for rule in possible if rule.effect != Effect.ALLOW]
    sure = {rule.effect for rule in possible if rule.name in certain}
    if Effect.DENY in sure:
        freedom = Freedom.NEVER
    elif Effect.REVIEW in sure or not allows:
        freedom = Freedom.REVIEWED
    else:
        freedom = Freedom.ALWAYS if Effect.ALLOW in sure and not stops else Freedom.SOMETIMES
    use = Use(known["agent"]["name"], action["target"], action["type"], tool or "", "", 1, 0, 0)
    return Outlook(
        freedom,
        allows,
        stops,
        frozenset(certain),
        [b for b in policy.budgets if span_of(b).covers(use) and binds(b, use.type)],
    )


def _asks_after_facts(rule: Rule) -> bool:
    return bool(rule.when and _PRESENCE.search(rule.when.source))
