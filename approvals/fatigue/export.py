"""CSV, with what an auditor needs to work the figures out again."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Iterator

from approvals.diffs.visible import visible_text
from approvals.fatigue import loading
from approvals.fatigue.breakdowns import Breakdown
from approvals.fatigue.history import History
from approvals.fatigue.loading import as_text
from approvals.fatigue.measures import Timing
from approvals.fatigue.report import Report
from approvals.proposals.models import Review
from approvals.runtime import caches
from ledger.models import Content

# Also after a semicolon, where a spreadsheet in some locales starts a new cell.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_RECEIPT = ("v", "words", "needed_ms", "parts", "unseen", "least_seconds", "words_a_second", "idle_seconds")
COLUMNS = (
    *(
        "ledger_index",
        "time",
        "purpose",
        "proposal",
        "review",
        "title",
        "digest",
        "reviewer",
        "agent",
        "rules",
    ),
    *(
        "types",
        "changed_lines",
        "position",
        "decision",
        "finds_fault",
        "rubber_stamp",
        "counted",
        "waited_ms",
    ),
    *("active_ms", "timed_by", "applied", "incident", "drill_result", "drill_fault"),
    *(f"receipt_{key}" for key in _RECEIPT),
)


def cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return _text(value) if isinstance(value, str) else value


@functools.lru_cache(maxsize=256)
def _text(value: str) -> str:
    return _FORMULA.sub(r"\1'", visible_text(value))


caches.register(_text.cache_clear)


def decisions_csv(report: Report, history: History) -> str:
    """`history` is the report's, or a part of it."""
    return as_csv([COLUMNS, *_decisions(report, history)])


def groups_csv(report: Report, by: Breakdown) -> str:
    columns = [
        (measure.key, part)
        for measure in by.measures(report.viewpoint)
        for part in (("p50", "p90") if isinstance(measure, Timing) else ("rate", "low", "high", "hits"))
        + ("count", "too_few")
    ]
    rows = [
        [key, *(figures[name].to_json()[part] for name, part in columns)]
        for key, figures in report.groups(by).items()
    ]
    return as_csv([[by.key, *map("_".join, columns)], *rows])


def title_of(practice: Content) -> str:
    """A drill's. `practice.proposal_of` would cost queries for each row of a list."""
    return str(practice.value["revision"]["title"])


def _decisions(report: Report, history: History) -> Iterator[list[object]]:
    wanted = {
        id.hex: purpose
        for purpose, rows in (("gate", history.gate), ("drill", history.drills), ("blind", history.blind))
        for id in rows[:]
    }
    stored, name_of = (
        report.viewpoint.decisions(report.period).order_by("created_at", "entry"),
        report.viewpoint.name_of,
    )
    decided = {row.id: row for row in loading.decisions(stored, report.period.zone) if row.id in wanted}
    practices = stored.filter(review__purpose=Review.Purpose.DRILL).select_related("review__practice")
    titles = {each.review_id: title_of(each.review.practice) for each in practices if each.review.practice}
    for id, review, subject, title, entry, digest, choice, timed_by, receipt in stored.values_list(
        as_text("id"),
        *("review_id", "review__subject_id", "review__revision__title"),
        *("entry", "digest", "choice", "timed_by", "receipt"),
    ).iterator():
        if row := decided.get(id.replace("-", "")):
            purpose, reviewer, agent = (
                wanted[row.id],
                name_of("reviewer", row.reviewer),
                name_of("agent", row.agent),
            )
            time = row.at.astimezone(report.period.zone).isoformat(timespec="milliseconds")
            yield [
                *(entry, time, purpose, subject, review, titles.get(review, title), digest, reviewer),
                *(agent, "|".join(row.rules), "|".join(row.types), row.lines, row.position, choice),
                *(row.finds_fault, row.stamp, row.counted, row.waited_ms, row.active_ms, timed_by),
                *(row.applied, row.incident, row.result, row.fault, *map(receipt.get, _RECEIPT)),
            ]


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue()
