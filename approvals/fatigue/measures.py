"""What each figure counts. docs/figures.md says the same in words."""

from collections.abc import Callable
from dataclasses import dataclass

from approvals.fatigue.history import History
from approvals.fatigue.rows import Rows
from approvals.fatigue.statistics import Figure, Rate, Times, chance_higher

_CLEAR_CHANGE = 0.0025  # Each way, for ten figures: one page in twenty marks a change that is chance.


@dataclass(frozen=True, kw_only=True)
class Measure:
    key: str
    label: str
    about: str
    noun: str  # What it is taken over.
    source: str = "gate"
    among: Callable[[Rows], Rows] = lambda rows: rows
    better: int = 0  # 1 if more is better, -1 if less is.
    team_only: bool = False

    def rows(self, history: History) -> Rows:
        return self.among(getattr(history, self.source))

    def of(self, history: History) -> Figure:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Share(Measure):
    hit: Callable[[Rows], Rows]
    hits: str  # What those are called.
    misses: str = ""  # What the others are called, where those are the ones to look into.
    once_for: str = ""  # Rows that share this count as one: the last hit, or else the last.

    def rows(self, history: History) -> Rows:
        rows = super().rows(history)
        return rows.distinct(self.once_for, self.hit(rows)) if self.once_for else rows

    def of(self, history: History) -> Rate:
        return self.rate(self.rows(history))

    def rate(self, rows: Rows) -> Rate:
        """Among some of those that it is taken over."""
        if self.source == "arrivals":
            return Rate(self.hit(rows).numbers("number").total, rows.numbers("number").total)
        return Rate.of(self.hit(rows), rows)


@dataclass(frozen=True, kw_only=True)
class Timing(Measure):
    column: str

    def of(self, history: History) -> Times:
        return Times(self.rows(history).numbers(self.column))


STAMPS = Share(
    key="rubber_stamps",
    label="Rubber-stamp rate",
    about="Approvals with a changed part never on screen, or quicker than the change can be read.",
    noun="approval",
    among=lambda rows: rows.where(approves=True),
    hit=lambda rows: rows.where(stamp=True),
    hits="Rubber stamps",
    better=-1,
)
ACTIVE = Timing(
    key="active_time",
    label="Active time",
    about="How long the change was on screen in a visible tab, with idle time left out.",
    noun="decision",
    among=lambda rows: rows.where(server_timed=False),
    column="active_ms",
)
APPROVALS = Share(
    key="approval_rate",
    label="Approval rate",
    about="Decisions that approved, and did not reject or ask for changes.",
    noun="decision",
    among=lambda rows: rows.where(counted=True),
    hit=lambda rows: rows.where(approves=True),
    hits="Approved",
    misses="Not approved",
)
CATCHES = Share(
    key="drills_caught",
    label="Drill catch rate",
    about="Practice proposals with a planted fault that the reviewer found.",
    noun="faulty drill",
    source="drills",
    among=lambda rows: rows.having("result", "caught", "missed"),
    hit=lambda rows: rows.having("result", "caught"),
    hits="Caught",
    misses="Missed",
    better=1,
)
FALSE_ALARMS = Share(
    key="false_alarms",
    label="False-alarm rate",
    about="Practice proposals with no fault in which the reviewer saw one.",
    noun="clean drill",
    source="drills",
    among=lambda rows: rows.having("result", "false_alarm", "cleared"),
    hit=lambda rows: rows.having("result", "false_alarm"),
    hits="False alarms",
    better=-1,
)
INCIDENTS = Share(
    key="incidents",
    label="Incidents after approval",
    about="Proposals that people approved, that were applied, and that led to an incident.",
    noun="applied proposal",
    among=lambda rows: rows.where(approves=True, counted=True, applied=True),
    hit=lambda rows: rows.where(incident=True),
    hits="With an incident",
    once_for="subject",
    better=-1,
)
ESCAPES = Share(
    key="escapes",
    label="Escape rate",
    about="Auto-allowed work in which a blind review afterwards found a fault.",
    noun="blind review",
    source="blind",
    among=lambda rows: rows.where(stamp=False),
    hit=lambda rows: rows.where(finds_fault=True),
    hits="Escapes",
    once_for="review",
    better=-1,
    team_only=True,
)
WAITED = Timing(
    key="time_to_approve",
    label="Time to approve",
    about="From joining the queue to the approval. It says nothing of attention.",
    noun="approval",
    among=lambda rows: rows.where(approves=True, counted=True),
    column="waited_ms",
)
EXPIRIES = Share(
    key="expiries",
    label="Expiries",
    about="Reviews that ended because nobody decided in time.",
    noun="ended review",
    source="ended",
    hit=lambda rows: rows.where(expired=True),
    hits="Expired",
    better=-1,
    team_only=True,
)
AUTO_ALLOWED = Share(
    key="auto_allowed",
    label="Auto-allowed",
    about="Proposals that the policy let through with no review.",
    noun="proposal",
    source="arrivals",
    hit=lambda rows: rows.where(allowed=True),
    hits="Auto-allowed",
    team_only=True,
)
_ALL = (STAMPS, ACTIVE, APPROVALS, CATCHES, FALSE_ALARMS, INCIDENTS, ESCAPES, WAITED, EXPIRIES, AUTO_ALLOWED)
MEASURES: dict[str, Measure] = {measure.key: measure for measure in _ALL}

# What the figures above leave out, and the whole that they are taken from.
SERVER_TIMED = Share(
    key="decisions",
    label="Decisions",
    about="Without JavaScript the server keeps the time, and it can't leave idle time out.",
    noun="decision",
    hit=lambda rows: rows.where(server_timed=True),
    hits="Timed by the server",
)
BLIND_STAMPS = Share(
    key="blind_stamps",
    label="Blind reviews",
    about="A rubber stamp is no evidence that the work was sound, so the escape rate leaves it out.",
    noun="blind decision",
    source="blind",
    hit=lambda rows: rows.where(stamp=True),
    hits="Rubber stamps",
)


def change(now: Figure, before: Figure) -> int:
    """1 for a rise and -1 for a fall, where it is more than chance."""
    if now.too_few or before.too_few or now.value == before.value:
        return 0
    rose = now.value > before.value
    chance = chance_higher(now, before) if rose else chance_higher(before, now)
    return 0 if chance > _CLEAR_CHANGE else 1 if rose else -1
