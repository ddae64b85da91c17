"""Find which lines changed, for many files in one run of git."""

import re
from itertools import compress, count
from operator import ne

from approvals.diffs.model import Span
from approvals.diffs.scratch import run_git
from approvals.diffs.text import Side

# Myers, because histogram takes quadratic time when every second line is edited.
_DIFF = "diff --no-index --no-renames --no-prefix --text -U0 --diff-algorithm=myers --indent-heuristic"
_HEADER = re.compile(rb"\n(?:diff --git old/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")


def find_spans(pairs: list[tuple[Side, Side]]) -> list[list[Span]]:
    """Each pair's spans. Where git fails, one span covers the first difference to the last."""
    found: list[list[Span]] = []
    files: dict[str, bytes] = {}
    for number, (old, new) in enumerate(pairs):
        if old.text == new.text:
            found.append([])
        elif not old.text or not new.text:
            found.append([Span(0, old.count, 0, new.count)])
        else:
            span, final = _outer_span(_keys(old), _keys(new))
            found.append([span])
            if not final:
                files[f"old/{number}"] = old.text.encode("utf-8", "surrogateescape")
                files[f"new/{number}"] = new.text.encode("utf-8", "surrogateescape")
    result = run_git([*_DIFF.split(), "old", "new"], files) if files else None
    if result and result.returncode == 1:
        for number, spans in _parse(result.stdout).items():
            if _explains(spans, *map(_keys, pairs[number])):
                found[number] = spans
    return found


def _keys(side: Side) -> list[str]:
    """The lines, with a last line that lacks its newline unequal to one that has it."""
    return [*side.lines[:-1], side.lines[-1] + "\n"] if side.unterminated else side.lines


def _outer_span(old: list[str], new: list[str]) -> tuple[Span, bool]:
    """The span from the first difference to the last, and whether git could do no better."""
    shorter = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shorter)
    tail = min(next(compress(count(), map(ne, reversed(old), reversed(new))), shorter), shorter - head)
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    # A pure insertion or deletion can often slide, and git knows where it reads best.
    final = bool(removed and added) and set(removed).isdisjoint(added)
    return Span(head, len(old) - tail, head, len(new) - tail), final


def _parse(output: bytes) -> dict[int, list[Span]]:
    found: dict[int, list[Span]] = {}
    spans: list[Span] = []
    for number, old_at, old_size, new_at, new_size in _HEADER.findall(b"\n" + output):
        if number:
            spans = found[int(number)] = []
            continue
        removed, added = int(old_size or 1), int(new_size or 1)
        old, new = int(old_at) - bool(removed), int(new_at) - bool(added)
        spans.append(Span(old, old + removed, new, new + added))
    return found


def _explains(spans: list[Span], old: list[str], new: list[str]) -> bool:
    """Whether all outside the spans is the same: a line missed here would never be reviewed."""
    old_at = new_at = 0
    for span in spans:
        if old[old_at : span.old_start] != new[new_at : span.new_start]:
            return False
        old_at, new_at = span.old_stop, span.new_stop
    return old[old_at:] == new[new_at:]
