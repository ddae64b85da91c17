"""The trust ladder's arithmetic: what evidence is worth, and when it promotes or demotes. docs/trust.md explains it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from approvals.policy.model import Lane

PROPOSE, CANARY, TRUSTED = "propose", "canary", "trusted"

FRESH_FOR = timedelta(days=90)
PROMOTES_AT = 20  # The likelihood ratio. An agent at the limit reaches it at most once in so many times.
DEMOTES_AT = 50
CANARY_REVIEWS = 20  # Clean ones on that rung, before the next.
APART = 5  # A good agent's fault rate is this many times below the limit, and a bad one's above.
CAUTIOUS_CATCH_RATE, FEWEST_DRILLS = 0.25, 10
USUAL_DENIALS, ALARMING_DENIALS, DENIALS_DEMOTE_AT = 0.05, 0.3, 1000
_ONE_SIDED_90 = 1.2816


class Item(NamedTuple):
    """One piece of evidence."""

    at: datetime
    proposal: object
    digest: str
    basis: str
    is_fault: bool
    checked: bool = False  # Its sandbox check passed.
    entry: int = 0


@dataclass(frozen=True)
class Weight:
    clean: list[Item]
    faults: list[Item]
    debt: float  # What is held against it from before a change or a demotion. Never above 0.
    score: float  # The logarithm of the likelihood ratio.
    missing: int  # Clean reviews, until that is enough.


def catch_rate(caught: int, drills: int) -> float:
    """The share of faults that attentive reviewers catch, on the low side of what drills have shown."""
    if drills < FEWEST_DRILLS:
        return min(CAUTIOUS_CATCH_RATE, (caught + 1) / (drills + 1))
    share, z2 = caught / drills, _ONE_SIDED_90**2
    spread = _ONE_SIDED_90 * math.sqrt(share * (1 - share) / drills + z2 / (4 * drills**2))
    return max(0.01, (share + z2 / (2 * drills) - spread) / (1 + z2 / drills))


def is_evidence(*, approves: bool, rubber_stamp: bool, finds_fault: bool) -> bool:
    """A stamp says nothing of the work, and neither does an objection that is a matter of preference."""
    return finds_fault or (approves and not rubber_stamp)


def distinct(items: Iterable[Item]) -> list[Item]:
    """Oldest first. A proposal, and a change, counts once, and as a fault if it ever had one."""
    seen: set[object] = set()
    kept = []
    for item in sorted(items, key=lambda item: (not item.is_fault, item.at)):
        if seen.isdisjoint((item.proposal, item.digest)):
            kept.append(item)
        seen.update((item.proposal, item.digest))
    return sorted(kept, key=lambda item: item.at)


def weigh(
    items: Sequence[Item],
    lane: Lane,
    catch: float,
    *,
    basis: str,
    now: datetime,
    since: datetime | None = None,
) -> Weight:
    """`items` are distinct. Those of another basis, or from before `since`, can only count against the agent."""
    for_clean, for_fault = _weights(catch * lane.fault_limit / APART, catch * lane.fault_limit)
    clean, faults, earlier, stale_at = [], [], 0.0, now - FRESH_FOR
    for item in items:
        if item.at <= stale_at or not (item.is_fault or item.checked or not lane.sandbox_check):
            continue
        if item.basis != basis or (since and item.at < since):
            earlier += for_fault if item.is_fault else for_clean
        elif item.is_fault:
            faults.append(item)
        else:
            clean.append(item)
    debt = min(0.0, earlier)
    score = debt + len(clean) * for_clean + len(faults) * for_fault
    return Weight(clean, faults, debt, score, max(0, math.ceil((math.log(PROMOTES_AT) - score) / for_clean)))


def missing_for_next(rung: str, granted_at: datetime | None, weight: Weight) -> int:
    """Clean reviews until it may go up a rung or, at the top, be renewed."""
    if rung != CANARY or granted_at is None:
        return weight.missing
    return max(weight.missing, CANARY_REVIEWS - sum(item.at > granted_at for item in weight.clean))


def next_rung(rung: str) -> str:
    return CANARY if rung == PROPOSE else TRUSTED


def alarming_faults(items: Sequence[Item], lane: Lane, catch: float, *, since: datetime) -> list[Item]:
    """The run of faults since the grant that chance doesn't explain, if there is one."""
    later = [item for item in items if item.at > since]
    good, bad = catch * lane.fault_limit / APART, catch * min(0.9, lane.fault_limit * APART)
    return [later[at] for at in _alarm([item.is_fault for item in later], good, bad, DEMOTES_AT)]


def alarming_denials(denied: Sequence[bool]) -> list[int]:
    """Of an agent's proposals in order, the places of a run of denials that chance doesn't explain."""
    return _alarm(denied, USUAL_DENIALS, ALARMING_DENIALS, DENIALS_DEMOTE_AT)


def canary_waives(lane: Lane, waived_today: int, draw: float) -> bool:
    """`draw` is uniform from 0 to 1."""
    return waived_today < lane.canary_budget and draw >= lane.canary_share


def _alarm(bad_ones: Sequence[bool], usual: float, alarming: float, threshold: float) -> list[int]:
    """A cumulative sum that never falls below 0, so a long good record can't hide a turn for the worse."""
    for_good, for_bad = _weights(alarming, usual)
    total, run = 0.0, list[int]()
    for at, is_bad in enumerate(bad_ones):
        total = max(0.0, total + (for_bad if is_bad else for_good))
        run = [*run, at] if is_bad else run if total else []
        if total >= math.log(threshold):
            return run
    return []


def _weights(rate: float, against: float) -> tuple[float, float]:
    """The logarithm of the likelihood ratio of one clean review, and of one fault."""
    return math.log((1 - rate) / (1 - against)), math.log(rate / against)
