"""One side of a diff, drawn a line at a time."""

from functools import cached_property
from itertools import accumulate

from approvals.diffs.drawing.colour import Colours
from approvals.diffs.drawing.marks import Ranges
from approvals.diffs.drawing.paint import paint
from approvals.diffs.text import Side

_LINES_AHEAD = 16  # Lexed beyond the line asked for, to spread the cost of resuming.


class Pane:
    def __init__(self, side: Side, colours: Colours | None) -> None:
        self.lines = side.lines
        self.colours = colours
        self.unterminated = len(self.lines) - 1 if side.unterminated else -1  # The line with no LF.
        self._mask = ""

    def text(self, index: int, keep_cr: bool = False) -> str:
        """A line, less the CR of a CRLF ending unless that is to be drawn."""
        line = self.lines[index]
        return line if keep_cr or index == self.unterminated else line.removesuffix("\r")

    def html(self, index: int, text: str, marks: Ranges) -> str:
        mask = ""
        if self.colours:
            start = self._lengths[index] + index
            stop = start + len(text)
            if stop > len(self._mask):
                ahead = min(index + _LINES_AHEAD, len(self.lines))
                self._mask = self.colours.mask(self._lengths[ahead] + ahead)
            mask = self._mask[start:stop]
        return paint(text, mask, marks, starts_file=index == 0)

    @cached_property
    def _lengths(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]
