"""Judging actions by a policy. Whatever goes wrong, the answer is never `allow`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from approvals.policy import budgets, facts
from approvals.policy.conditions import Reads, Situation, narrowed
from approvals.policy.ladder import PROPOSE
from approvals.policy.model import (
    NO_RULE,
    Effect,
    Facts,
    LabelRule,
    Policy,
    Reason,
    Rule,
    Terms,
    Verdict,
)

_ONE_APPROVAL = Terms()
_STRICTEST_FIRST = [Effect.DENY, Effect.REVIEW, Effect.ALLOW]


def judge(policy: Policy, actions: Sequence[Facts], *, now: datetime, meter: budgets.Meter) -> Verdict:
    """Every action is judged, and the strictest answer wins."""
    tally = budgets.Tally(policy, actions, meter)
    said = []
    for index in range(len(actions)):
        bearing = policy.for_type(actions[index]["action"]["type"])
        said += _judge_one(bearing.rules, _situation(policy, bearing.rules_read, tally, index, now), index)
        said += tally.exceeded(index)
    return _strictest(said)


def waive(verdict: Verdict, rungs: Mapping[str, str]) -> Verdict:
    """Each of these lanes counts as a matching allow. A lane that erred has no `lane`, and so still reviews."""

    def waived(reason: Reason) -> Reason:
        if not (reason.lane and reason.rule in rungs):
            return reason
        said = f"Its review is waived, since the agent is at {rungs[reason.rule]} in this lane."
        return replace(reason, reason=said, effect=Effect.ALLOW, terms=None, lane=rungs[reason.rule])

    return (
        _strictest([waived(reason) for reason in (*verdict.reasons, *verdict.others)]) if rungs else verdict
    )


def _strictest(said: list[Reason]) -> Verdict:
    counted = [reason for reason in said if _counts(reason)]
    effect = min((r.effect for r in counted), key=_STRICTEST_FIRST.index, default=Effect.DENY)
    deciding = [reason for reason in counted if reason.effect == effect]
    return Verdict(effect, deciding, [reason for reason in said if reason not in deciding])


def labels_for(policy: Policy, action: Facts, *, now: datetime, meter: budgets.Meter) -> list[LabelRule]:
    """One that errors counts as matched."""
    bearing = policy.for_type(action["action"]["type"])
    if not bearing.labels:
        return []
    situation = _situation(policy, bearing.labels_read, budgets.Tally(policy, [action], meter), 0, now)
    return [rule for rule in bearing.labels if any(situation.evaluate(rule.when))]


def _situation(policy: Policy, reads: Reads, tally: budgets.Tally, index: int, now: datetime) -> Situation:
    """Only what some rule reads is worked out."""
    known = {group: values for group, values in tally.actions[index].items() if group in reads}
    if "time" in reads:
        known["time"] = facts.time_facts(now, policy.zone) | known.get("time", {})
    if "totals" in reads:
        known["totals"] = tally.totals(index) | known.get("totals", {})
    if "spend" in known and (left := tally.money_left(index)) is not None:
        own = known["spend"]["budget_left"] if known["spend"]["has_budget"] else left
        known["spend"] = {**known["spend"], "has_budget": True, "budget_left": min(own, left)}
    return Situation(narrowed(known, reads))


def _counts(reason: Reason) -> bool:
    return reason.error is None or reason.effect != Effect.ALLOW


def _judge_one(rules: Iterable[Rule], situation: Situation, index: int) -> list[Reason]:
    said = []
    for rule in rules:
        matched, error = situation.evaluate(rule.when)
        if error:
            counted = "unmatched" if rule.effect == Effect.ALLOW else "matched"
            reason = f"This rule could not be evaluated ({error}), so it counts as {counted}."
        elif matched:
            reason = rule.reason or f"Rule {rule.name} matched."
        else:
            continue
        terms, lane = (
            rule.terms if rule.terms != _ONE_APPROVAL else None,
            PROPOSE if rule.lane and not error else "",
        )
        said.append(Reason(rule.name, reason, rule.effect, index, error, terms, lane))
    if not any(_counts(reason) for reason in said):
        said.append(Reason(NO_RULE, "No rule covers this, so a person decides.", Effect.REVIEW, index))
    return said
