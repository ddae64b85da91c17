"""A scorecard in words and as JSON."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from approvals.runtime.text import count, duration
from approvals.trust.scorecard.card import FRESH_WITHIN, Line, Scorecard
from approvals.trust.scorecard.savings import FEWEST_SAMPLED, Savings


@dataclass(frozen=True)
class Figure:
    key: str
    label: str
    value: str
    detail: str
    about: str


def by_question(card: Scorecard) -> dict[str, list[Figure]]:
    return {
        "Is trust backed by evidence?": _backing(card),
        "Are standings kept in order?": _upkeep(card),
        "Is it paying off?": _savings(card.savings),
    }


def to_json(card: Scorecard) -> dict[str, Any]:
    def aged(lines: list[Line]) -> dict[str, float | None]:
        ages = _ages(card, lines)
        return {
            "count": len(lines),
            "median_age_seconds": round(median(ages)) if ages else None,
            "oldest_age_seconds": round(max(ages)) if ages else None,
        }

    savings = card.savings
    counts, estimate = savings.counts, savings.estimate
    return {
        "promotions": {
            "count": len(card.promotions),
            "backed": len(card.backed),
            "sandboxed": len(card.sandboxed),
        },
        "freshness": aged(card.in_force) | {"fresh": len(card.fresh)},
        "recertifications": {
            "due": len(card.due),
            "overdue": len(card.overdue),
            "done": len(card.recertified),
        },
        "open_disputes": aged(card.disputes),
        "overrides": aged(card.overrides),
        "reviews_saved": {"count": counts["saved"], "at_trusted": counts["trusted"]},
        "faults_found": counts["found"],
        "blind_sample": {"count": counts["sampled"], "faults": counts["sampled_faults"]},
        "faults_estimated": estimate and asdict(estimate),
        "catch_rate": {"rate": round(savings.catch.rate, 4), "measured": savings.catch.is_measured},
    }


def _backing(card: Scorecard) -> list[Figure]:
    ages = _ages(card, card.in_force)
    typical = f" The median age of the latest clean review is {duration(median(ages))}." if ages else ""
    return [
        Figure(
            "backed",
            "Promotions backed by evidence",
            *_share(card.backed, card.promotions, "promotion"),
            "The evidence met the lane's test when it was granted. An admin's exception never counts as backed.",
        ),
        Figure(
            "sandboxed",
            "Backed by sandbox evidence",
            *_share(card.sandboxed, card.promotions, "promotion"),
            "Backed, and most of its clean reviews were of work whose sandbox check passed, by the agent's word.",
        ),
        Figure(
            "fresh",
            "Standings with fresh evidence",
            *_share(card.fresh, card.in_force, "standing", typical),
            f"Of those in force now, the ones with a clean review in the last {FRESH_WITHIN.days} days.",
        ),
    ]


def _upkeep(card: Scorecard) -> list[Figure]:
    def oldest(lines: list[Line]) -> str:
        return f"The oldest is {duration(max(_ages(card, lines)))} old." if lines else ""

    return [
        Figure(
            "due",
            "Recertifications due",
            f"{len(card.due):,}",
            f"Already ended: {len(card.overdue):,}." if card.due else "",
            "Standings that are about to lapse now, or that lapsed or changed and were not granted again.",
        ),
        Figure(
            "recertified",
            "Recertifications done",
            f"{len(card.recertified):,}",
            "",
            "Renewals in this period, and grants that followed a lapse or a change.",
        ),
        Figure(
            "disputes",
            "Open disputes",
            f"{len(card.disputes):,}",
            oldest(card.disputes),
            "Demotions that an owner contests, and that nobody has decided yet.",
        ),
        Figure(
            "overrides",
            "Overrides in force",
            f"{len(card.overrides):,}",
            oldest(card.overrides),
            "Rungs that an admin set whatever the evidence. Extending one doesn't reset its age.",
        ),
    ]


def _savings(savings: Savings) -> list[Figure]:
    counts, estimate = savings.counts, savings.estimate
    saved, found = counts["saved"], counts["found"]
    sample = f"{counts['sampled_faults']:,} of {count(counts['sampled'], 'blind review')} found a fault"
    if estimate:
        value = f"About {estimate.likely:,}"
        detail = (
            f"Likely {estimate.low:,} to {estimate.high:,} in {count(counts['trusted'], 'trusted proposal')}, since "
            f"{sample}. Up to {estimate.allowing_for_misses:,} if reviewers catch {savings.catch.rate:.0%} of faults"
            f"{', as drills show' if savings.catch.is_measured else ', a cautious guess'}."
        )
    else:
        value = "Too few"
        detail = f"{sample}. An estimate takes {FEWEST_SAMPLED} blind reviews. {savings.catch}"
    return [
        Figure(
            "saved",
            "Reviews saved",
            f"{saved:,}",
            f"{counts['trusted']:,} at trusted and {saved - counts['trusted']:,} at canary." * bool(saved),
            "Proposals that landed with their review waived. Each may be drawn for a blind review afterwards.",
        ),
        Figure(
            "found",
            "Escaped faults found",
            f"{found:,}",
            (f"One for every {count(round(saved / found), 'review')} saved. " if found else "")
            + "There may be more that nobody has found.",
            "Of that work, what a blind review, an incident or an undo has shown to be faulty so far.",
        ),
        Figure(
            "sampled",
            "Escaped faults, estimated",
            value,
            detail,
            "From attentive blind reviews of trusted work. A canary's waived work is not covered.",
        ),
    ]


def _share(hits: list[Line], lines: list[Line], noun: str, more: str = "") -> tuple[str, str]:
    """Of all that there are, so it has no interval. It never rounds most up to all."""
    if not lines:
        return "None", f"There are no {noun}s."
    return f"{100 * len(hits) // len(lines)}%", f"{len(hits):,} of {count(len(lines), noun)}.{more}"


def _ages(card: Scorecard, lines: list[Line]) -> list[float]:
    return [(card.now - line.at).total_seconds() for line in lines if line.at]
