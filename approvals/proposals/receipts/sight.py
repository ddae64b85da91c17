"""What someone has seen of a change. It is filed by content, so that it still holds in the next revision."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from approvals.connectors.model import Json
from approvals.proposals.models import Action
from approvals.proposals.receipts import ranges
from approvals.proposals.receipts.ranges import Ranges

# `before:PLACE:SHA256` holds lines of that content that were seen as removed, and `after:…` as added.
# `whole:PLACE:FROM:TO` is a file that shows as something other than lines, and `field:HASH` is a field.
Sight = dict[str, Ranges]
SIDES = {"before": slice(0, 2), "after": slice(2, 4)}  # Of a span.
_ALL = [[0, 1]]


def merge(sights: Iterable[Sight]) -> Sight:
    pairs: Sight = defaultdict(list)
    for sight in sights:
        for key, seen in sight.items():
            pairs[key] += seen
    return {key: ranges.union(seen) for key, seen in pairs.items() if seen}


def of_lines(action: Action, file: Json, side: str, lines: Iterable[Sequence[int]]) -> Sight:
    """Lines count from 0. Those that were only context are left out: a later revision may change them."""
    changed = ranges.within(ranges.union(lines), (span[SIDES[side]] for span in file["spans"]))
    return {_lines_key(action, file, side): changed} if changed else {}


def lines_in(seen: Sight, action: Action, file: Json, side: str) -> Ranges:
    return seen.get(_lines_key(action, file, side), []) if file[side] else []


def holds_all(seen: Sight, action: Action, file: Json) -> bool:
    changed = {side: ranges.union(span[SIDES[side]] for span in file["spans"]) for side in SIDES}
    return all(
        ranges.within(lines_in(seen, action, file, side), lines) == lines for side, lines in changed.items()
    )


def of_rows(action: Action, file: Json, rows: range) -> Sight:
    """For rows of the unified view."""
    lines: dict[str, Ranges] = {side: [] for side in SIDES}
    for side, row, start, stop in runs(file["spans"]):
        if row >= rows.stop:
            break
        if (first := start + max(0, rows.start - row)) < (last := min(stop, start + rows.stop - row)):
            lines[side].append([first, last])
    return {_lines_key(action, file, side): drawn for side, drawn in lines.items() if drawn}


def of_whole(action: Action, file: Json) -> Sight:
    return {f"whole:{place(action, file)}:{content(file['before'])}:{content(file['after'])}": _ALL}


def of_field(action: Action, field: Json) -> Sight:
    named = [str(action.target_id), action.type, field["label"], field["before"], field["after"]]
    return {f"field:{short_hash(named)}": _ALL}


def runs(spans: Iterable[Sequence[int]]) -> Iterator[tuple[str, int, int, int]]:
    """Each span's removed lines, then its added: their side, first row, and range of lines."""
    removed = 0
    for old_start, old_stop, new_start, new_stop in spans:
        yield "before", new_start + removed, old_start, old_stop
        removed += old_stop - old_start
        yield "after", new_start + removed, new_start, new_stop


def place(action: Action, file: Json) -> str:
    return short_hash([str(action.target_id), file["path"]])


def content(side: Json | None) -> str:
    return f"{side['mode']}-{side['sha256'][:16]}" if side else ""


def _lines_key(action: Action, file: Json, side: str) -> str:
    return f"{side}:{place(action, file)}:{file[side]['sha256']}"


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
