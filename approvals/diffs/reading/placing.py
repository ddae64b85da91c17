"""Decide where in a file each hunk belongs. A hunk that could belong in two places is refused."""

from approvals.diffs.model import BadChange
from approvals.diffs.reading.errors import misfit, show
from approvals.diffs.reading.limits import Budget
from approvals.diffs.reading.matching import Matcher, without_ends, without_indent, without_typography
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.sections import Hunk

_MORE_CONTEXT = "Add lines of context, or give the right line numbers."


class Placer:
    """`checked` says that a hash will test the result, which makes a looser match safe to try."""

    def __init__(
        self,
        path: bytes,
        lines: list[bytes],
        hunks: list[Hunk],
        notes: Notes,
        budget: Budget,
        *,
        checked: bool,
    ) -> None:
        self._path, self._lines, self._hunks, self._notes, self._checked = path, lines, hunks, notes, checked
        self._runs = [hunk.old() for hunk in hunks]
        keys = (None, without_ends, without_indent, without_typography)
        self._matchers = [Matcher(lines, self._runs, key, budget) for key in keys]
        self.loose = False

    def place_unified(self, *, trust_numbers: bool) -> list[int]:
        starts = [self._place(n) if run else hunk.start or 0 for n, (hunk, run) in self._numbered()]
        trust_numbers = trust_numbers and "hunk-moved" not in self._notes
        for n, (hunk, run) in self._numbered():
            if run:
                continue
            if not self._lines:
                starts[n] = 0
            elif starts[n] > len(self._lines):
                raise self._refuse(n, "adds lines past the end of the file")
            elif hunk.start is None or not (self._checked or (trust_numbers and not hunk.missing[0])):
                raise self._refuse(n, "has no context, and no line number that can be trusted", _MORE_CONTEXT)
        return starts

    def place_in_order(self) -> list[int]:
        """The `*** Begin Patch` way: each hunk comes after the last, and after its `@@` lines."""
        starts, cursor = [], 0
        for n, (hunk, run) in self._numbered():
            if run:
                starts.append(self._place_after(n, cursor))
                # The next hunk may repeat this one's last lines of context.
                trailing = next((k for k, (sign, _) in enumerate(reversed(hunk.lines)) if sign != b" "), 0)
                cursor = starts[-1] + len(run) - trailing
            elif hunk.anchors and not hunk.at_end:
                problem = "has no context, so it could go after its `@@` line or at the end of the file"
                raise self._refuse(n, problem, "Add lines of context.")
            else:
                starts.append(len(self._lines))
        return starts

    def _numbered(self) -> enumerate[tuple[Hunk, list[bytes]]]:
        return enumerate(zip(self._hunks, self._runs, strict=True))

    def _place(self, n: int) -> int:
        hunk, stated = self._hunks[n], self._hunks[n].start
        matchers = self._matchers if self._checked else self._matchers[:2]
        if stated is not None:
            for matcher in matchers:
                if matcher.fits(n, stated):
                    if matcher is not matchers[0] and not self._checked and matchers[0].last_two(n):
                        raise self._ambiguous(n, [stated, matchers[0].last_two(n)[0]])
                    return self._found(n, matcher, stated)
        for matcher in matchers:
            if len(places := matcher.last_two(n)) > 1:
                raise self._ambiguous(n, places)
            if places:
                if stated is None:
                    self._notes.repaired("No line numbers; placed by context.", self._path, hunk.number)
                else:
                    message = "Not at the stated line; placed at the only match."
                    self._notes.add("hunk-moved", message, self._path, hunk.number)
                return self._found(n, matcher, places[0])
        raise self._unmatched(n)

    def _place_after(self, n: int, cursor: int) -> int:
        hunk = self._hunks[n]
        if hunk.at_end:
            start = len(self._lines) - len(self._runs[n])
            for matcher in self._matchers:
                if matcher.fits(n, start):
                    return self._found(n, matcher, start)
            raise self._refuse(n, "does not match the end of the file")
        after, pinned = self._pass_anchors(n, cursor)
        # A hunk may open with its own `@@` line, or be out of order: both are safe if it fits once.
        for floor in (after, max(after - 1, 0)) if hunk.anchors else (after, 0):
            for matcher in self._matchers:
                places = [place for place in matcher.last_two(n) if place >= floor]
                if len(places) > 1 and not pinned:
                    raise self._ambiguous(n, places)
                if places:
                    first = matcher.first(n, floor) if len(places) > 1 else None
                    if hunk.anchors and matcher.fits(n, after - 1) and places[-1] != after - 1:
                        raise self._ambiguous(n, [after - 1, places[-1]])
                    return self._found(n, matcher, places[0] if first is None else first)
        raise self._unmatched(n)

    def _pass_anchors(self, n: int, cursor: int) -> tuple[int, bool]:
        """The line after the hunk's `@@` lines, and whether they name one place only."""
        pinned = False
        for depth, anchor in enumerate(self._hunks[n].anchors):
            places = self._matchers[3].lines_like(anchor, cursor)
            if not places and depth == 0:  # Each hunk in a class may name the class again.
                places = self._matchers[3].lines_like(anchor, 0)
            if not places:
                raise self._refuse(n, f"starts from the line `{show(anchor)}`, which is not in the file")
            pinned = pinned or len(places) == 1
            if places[0] < cursor:
                pinned = False
            cursor = max(cursor, places[0] + 1)
        return cursor, pinned

    def _found(self, n: int, matcher: Matcher, start: int) -> int:
        if matcher is not self._matchers[0]:
            self.loose = True
            message = "Matched the file only with white space or typography set aside."
            self._notes.repaired(message, self._path, self._hunks[n].number)
        return start

    def _ambiguous(self, n: int, places: list[int]) -> BadChange:
        first, second = sorted(places)
        problem = f"fits in more than one place (lines {first + 1} and {second + 1})"
        return self._refuse(n, problem, _MORE_CONTEXT)

    def _unmatched(self, n: int) -> BadChange:
        # Only the patch's own line is quoted: the agent may have no right to read the file.
        absent = next((line for line in self._runs[n] if not self._matchers[1].lines_like(line, 0)), None)
        detail = (
            "its lines are not together there" if absent is None else f"no line is `{show(absent.rstrip())}`"
        )
        return self._refuse(n, f"does not match the file: {detail}")

    def _refuse(self, n: int, problem: str, *remedy: str) -> BadChange:
        return misfit(f"{show(self._path)}: hunk {self._hunks[n].number} {problem}.", *remedy)
