"""What every check is given, and the phrases that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from approvals.diffs.model import FileDiff
from approvals.diffs.text import Side
from approvals.diffs.visible import visible_text

Findings = Iterator[tuple[str, str]]  # A code and its message.

MAX_LISTED = 5
MAX_QUOTED = 200


@dataclass(frozen=True)
class Change:
    diff: FileDiff
    old: Side
    new: Side

    @cached_property
    def added_numbers(self) -> list[int]:
        """The one-based number of each line of `added_text`."""
        return [n + 1 for span in self.diff.spans for n in range(span.new_start, span.new_stop)]

    @cached_property
    def added_text(self) -> str:
        lines = self.new.lines
        return "\n".join([lines[number - 1] for number in self.added_numbers])

    @cached_property
    def removed_text(self) -> str:
        lines = self.old.lines
        return "\n".join([line for span in self.diff.spans for line in lines[span.old_start : span.old_stop]])


def name_lines(numbers: Sequence[int]) -> str:
    return ("line " if len(numbers) == 1 else "lines ") + join_some(numbers)


def join_some(items: Sequence[object]) -> str:
    """`1, 2 and 3`, with a count in place of a long tail."""
    words = [str(item) for item in items[:MAX_LISTED]]
    if len(items) > MAX_LISTED:
        words.append(f"{len(items) - MAX_LISTED:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def quote(raw: bytes) -> str:
    """An agent's path or name, fit to stand in a message."""
    text = raw.decode("utf-8", "surrogateescape")
    return visible_text(text[:MAX_QUOTED]) + ("…" if len(text) > MAX_QUOTED else "")
