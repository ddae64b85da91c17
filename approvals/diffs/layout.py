"""Lay a compared file out as rows, drawing only the rows that are asked for."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from approvals.diffs.drawing.align import Pair, align
from approvals.diffs.drawing.colour import colours_for, within_limits
from approvals.diffs.drawing.headings import find_headings
from approvals.diffs.drawing.languages import language_of
from approvals.diffs.drawing.marks import Ranges, find_marks
from approvals.diffs.drawing.moves import find_moves
from approvals.diffs.drawing.pane import Pane
from approvals.diffs.model import FileDiff, Span
from approvals.diffs.text import is_plain_file, read_sides
from approvals.runtime import caches

# A long span is aligned this many lines at a time, so that any part of it is quick to draw.
BLOCK_LINES = 200
CONTEXT = 5
FILES_AHEAD = 200


class Hunk(NamedTuple):
    start: int
    stop: int
    heading: str


class Row(NamedTuple):
    kind: Literal["same", "added", "removed"]
    old: int | None
    new: int | None
    html: str
    no_newline: bool
    moved: bool = False


_keeping = threading.Lock()
_ahead: dict[object, dict[int, Row]] = {}


def _forget() -> None:
    with _keeping:
        _ahead.clear()


caches.register(_forget)


class Layout:
    """The whole file's rows: each unchanged line once, and each span's removed lines, then its added."""

    def __init__(self, diff: FileDiff) -> None:
        old, new = read_sides(diff.path, diff.before, diff.after)
        self._spans, self._content = diff.spans, (diff.path, diff.before, diff.after, tuple(diff.spans))
        self._starts: list[int] = []  # Each span's first row.
        removed = 0
        for old_start, old_stop, new_start, _ in diff.spans:
            self._starts.append(new_start + removed)
            removed += old_stop - old_start
        self.total = len(new.lines) + removed
        self._changed = 2 * removed + len(new.lines) - len(old.lines)

        is_code = is_plain_file(diff.after or diff.before) and not diff.binary
        self._language = language = language_of(diff.path, (new.text or old.text)[:80]) if is_code else None
        if not all(within_limits(side.text, side.lines) for side in (old, new) if language):
            language = None
        self._old = Pane(old, colours_for(language, old.text) if language else None)
        self._new = Pane(new, colours_for(language, new.text) if language else None)
        self._ends_lines = is_plain_file(diff.after or diff.before)  # A link has no newline to miss.
        self._show_cr = len(old.endings | new.endings) > 1
        self._blocks: dict[tuple[int, int], list[Pair]] = {}
        self._partners: tuple[dict[int, int], dict[int, int]] = ({}, {})  # Of old lines, and of new.
        self._marks: dict[int, tuple[Ranges, Ranges] | None] = {}

    @property
    def coloured(self) -> bool:
        """False for an unknown language, a file past the limits, or once its lexer proves too slow."""
        return all(pane.colours and not pane.colours.gave_up for pane in (self._old, self._new))

    def hunks(self, context: int = CONTEXT) -> list[Hunk]:
        """The row ranges that hold every change, with `context` unchanged rows around each."""
        starts: list[int] = []
        stops: list[int] = []
        targets = []
        for row, span in zip(self._starts, self._spans, strict=True):
            old_start, old_stop, new_start, new_stop = span
            if stops and row - context <= stops[-1]:
                stops.pop()
            else:
                starts.append(max(row - context, 0))
                targets.append((new_start, self._first_changed_line(span)))
            stops.append(row + old_stop - old_start + new_stop - new_start + context)
        headings = find_headings(self._language, self._new.lines, targets)
        return [Hunk(a, min(b, self.total), c) for a, b, c in zip(starts, stops, headings, strict=True)]

    def changed_from(self, row: int) -> int:
        """How many changed lines lie at or after a row."""
        index = bisect_right(self._starts, row) - 1
        if index < 0:
            return self._changed
        start, (old_start, old_stop, new_start, new_stop) = self._starts[index], self._spans[index]
        before = (start - new_start) + (start - old_start)  # Removed, then added.
        return self._changed - before - min(row - start, old_stop - old_start + new_stop - new_start)

    def draw_ahead(self, most: int) -> None:
        """Keeps up to so many of its hunks' rows in this process, for the page that will ask for them."""
        drawn: dict[int, Row] = {}
        for start, stop, _ in self.hunks():
            drawn.update(enumerate(self.rows(start, min(stop, start + most - len(drawn))), start))
        with _keeping:
            _ahead[self._content] = drawn
            if len(_ahead) > FILES_AHEAD:
                del _ahead[next(iter(_ahead))]

    def rows(self, start: int, stop: int) -> list[Row]:
        if self._drawn_ahead and all(row in self._drawn_ahead for row in range(start, stop)):
            return [self._drawn_ahead[row] for row in range(start, stop)]
        rows: list[Row] = []
        for span, old, new, first, last in self._stretches(start, stop):
            if span is None:
                rows += [self._same(old + k, new + k) for k in range(first, last)]
                continue
            removed = span.old_stop - old
            for k in range(first, last):
                rows.append(
                    self._removed(span, old + k) if k < removed else self._added(span, new + k - removed)
                )
        return rows

    def pairs(self, start: int, stop: int) -> list[tuple[Row | None, Row | None]]:
        """The split view. Adjacent ranges give every row once, and never part a pair.

        So a range that cuts through a span gets the same share of both sides, not the rows of `rows()`.
        """
        pairs: list[tuple[Row | None, Row | None]] = []
        for span, old, new, first, last in self._stretches(start, stop):
            if span is None:
                pairs += [(row := self._same(old + k, new + k), row) for k in range(first, last)]
                continue
            for i, j in self._aligned(span, first, last):
                left = None if i is None else self._removed(span, i)
                pairs.append((left, None if j is None else self._added(span, j)))
        return pairs

    def _stretches(self, start: int, stop: int) -> Iterator[tuple[Span | None, int, int, int, int]]:
        """Cut a range into spans and unchanged runs: their first old and new line, and the part wanted."""
        start, stop = max(start, 0), min(stop, self.total)
        index = bisect_right(self._starts, start) - 1
        row = old = new = 0
        while start < stop:
            if index >= 0:
                span, row = self._spans[index], self._starts[index]
                old_start, old, new_start, new = span
                end = row + old - old_start + new - new_start
                if start < end:
                    yield span, old_start, new_start, start - row, min(stop, end) - row
                row, start = end, max(start, end)
            index += 1
            end = min(stop, self._starts[index]) if index < len(self._starts) else stop
            if start < end:
                yield None, old, new, start - row, end - row
                start = end

    def _aligned(self, span: Span, first: int, last: int) -> Iterator[Pair]:
        """The pairs that begin between two of a span's rows, counting a full pair as two rows."""
        removed, added = span.old_stop - span.old_start, span.new_stop - span.new_start
        for offset in range(0, max(removed, added), BLOCK_LINES):
            row = min(offset, removed) + min(offset, added)
            if row >= last:
                return
            if min(offset + BLOCK_LINES, removed) + min(offset + BLOCK_LINES, added) > first:
                for pair in self._block(span, offset):
                    if first <= row < last:
                        yield pair
                    row += 2 - pair.count(None)

    def _block(self, span: Span, offset: int) -> list[Pair]:
        """Align the block of a span that holds its line at `offset`, and note the partners."""
        offset -= offset % BLOCK_LINES
        old, new = span.old_start + offset, span.new_start + offset
        if span.old_stop - span.old_start == 1 == span.new_stop - span.new_start:
            self._partners[0][old], self._partners[1][new] = new, old
            return [(old, new)]
        if (key := (span.old_start + span.new_start, offset)) not in self._blocks:
            removed = self._old.lines[old : min(old + BLOCK_LINES, span.old_stop)]
            added = self._new.lines[new : min(new + BLOCK_LINES, span.new_stop)]
            pairs = self._blocks[key] = []
            for i, j in align(removed, added):
                pairs.append((None if i is None else old + i, None if j is None else new + j))
                if i is not None and j is not None:
                    self._partners[0][old + i], self._partners[1][new + j] = new + j, old + i
        return self._blocks[key]

    def _same(self, old: int, new: int) -> Row:
        pane = self._new
        return Row(
            "same", old + 1, new + 1, pane.html(new, pane.text(new), []), self._lacks_newline(pane, new)
        )

    def _removed(self, span: Span, old: int) -> Row:
        pane = self._old
        if old not in self._partners[0]:
            self._block(span, old - span.old_start)
        marks = self._compare(old, self._partners[0].get(old))
        html = pane.html(old, pane.text(old, self._show_cr), marks[0] if marks else [])
        return Row("removed", old + 1, None, html, self._lacks_newline(pane, old), old in self._moves[0])

    def _added(self, span: Span, new: int) -> Row:
        pane = self._new
        if new not in self._partners[1]:
            self._block(span, new - span.new_start)
        text = pane.text(new, self._show_cr)
        marks = self._compare(self._partners[1].get(new), new)
        html = pane.html(new, text, marks[1] if marks else _trailing_space(text))
        return Row("added", None, new + 1, html, self._lacks_newline(pane, new), new in self._moves[1])

    def _lacks_newline(self, pane: Pane, line: int) -> bool:
        return line == pane.unterminated and self._ends_lines

    def _compare(self, old: int | None, new: int | None) -> tuple[Ranges, Ranges] | None:
        if old is None or new is None or old in self._moves[0] or new in self._moves[1]:
            return None
        if old not in self._marks:
            self._marks[old] = find_marks(
                self._old.text(old, self._show_cr), self._new.text(new, self._show_cr)
            )
        return self._marks[old]

    @cached_property
    def _drawn_ahead(self) -> dict[int, Row]:
        """Handed to the first page that asks, so that what has been read takes no memory."""
        with _keeping:
            return _ahead.pop(self._content, {})

    @cached_property
    def _moves(self) -> tuple[set[int], set[int]]:
        return find_moves(self._spans, self._old.lines, self._new.lines)

    def _first_changed_line(self, span: Span) -> str:
        """The span's first line that isn't blank, whose indentation tells what encloses it."""
        added = self._new.lines[span.new_start : min(span.new_stop, span.new_start + 5)]
        removed = self._old.lines[span.old_start : min(span.old_stop, span.old_start + 5)]
        following = self._new.lines[span.new_stop : span.new_stop + 5]
        return next((line for line in added + removed + following if line.strip()), "")


def _trailing_space(text: str) -> Ranges:
    stop = len(text.removesuffix("\r"))
    start = len(text[:stop].rstrip(" \t"))
    return [(start, stop)] if start < stop else []
