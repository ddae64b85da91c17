"""Find where a unified hunk ends and read its lines, whether or not its counts are right."""

import re

from approvals.diffs.reading.errors import malformed, show
from approvals.diffs.reading.limits import Budget
from approvals.diffs.reading.sections import ADDED, CONTEXT, REMOVED, Hunk, Line, Section
from approvals.diffs.reading.syntax import BULLET, at, ends_hunk, is_file_header, looks_changed

_HEADER = re.compile(rb"@@ *-(\d{1,12})(?:, ?(\d{1,12}))? +\+\d{1,12}(?:, ?(\d{1,12}))?(?: *@@|\s*$)")
_SIGNS = (CONTEXT, REMOVED, ADDED)
_NO_NEWLINE = b"\\ "  # The rest of the marker is translated.
_NBSP = "\N{NO-BREAK SPACE}".encode()


def read_hunk(lines: list[bytes], index: int, section: Section, budget: Budget, *, in_mail: bool) -> int:
    """Add the hunk that starts at `index` to the section, and return the index after it."""
    hunk = Hunk(len(section.hunks) + 1, [])
    header = _HEADER.match(lines[index])
    first = index + lines[index].startswith(b"@@")
    if header:
        counts = int(header[2] or 1), int(header[3] or 1)
        stop = _end_of_numbered(lines, first, counts, section, in_mail)
    else:
        stop = _end_by_shape(lines, first, in_mail=in_mail, counted=False)
    body = lines[first:stop]
    budget.count_changed_lines(sum(line[:1] in (ADDED, REMOVED) for line in body) or 1)
    hunk.lines = _read_lines(body, section, hunk.number)
    if not hunk.lines:
        raise malformed(f"{show(section.name)}: hunk {hunk.number} has no lines. The patch may be cut short.")
    if header:
        signs = [sign for sign, _ in hunk.lines]
        # A hunk that only inserts names the line before it.
        hunk.start = max(int(header[1]) - (counts[0] > 0 or signs.count(ADDED) < len(signs)), 0)
        hunk.missing = (
            counts[0] - len(signs) + signs.count(ADDED),
            counts[1] - len(signs) + signs.count(REMOVED),
        )
    hunk.spare = next((n for n, line in enumerate(reversed(body)) if line), 0)
    section.hunks.append(hunk)
    return stop


def _end_of_numbered(
    lines: list[bytes], first: int, counts: tuple[int, int], section: Section, in_mail: bool
) -> int:
    stop = _end_by_counts(lines, first, counts, unsigned=False)
    if stop is not None and not _took_next_header(lines, first, stop, section):
        return _end_by_shape(lines, stop, in_mail=in_mail, counted=True)
    stop = _end_by_shape(lines, first, in_mail=in_mail, counted=False)
    if any(line and not line.startswith((*_SIGNS, _NO_NEWLINE)) for line in lines[first:stop]):
        # Context has lost its leading space, so only the counts tell the last of it from prose.
        return max(stop, _end_by_counts(lines, first, counts, unsigned=True) or 0)
    return stop


def _end_by_counts(lines: list[bytes], index: int, counts: tuple[int, int], *, unsigned: bool) -> int | None:
    old, new = counts
    while old > 0 or new > 0:
        if index == len(lines):
            return None
        sign = lines[index][:1]
        if sign == ADDED:
            new -= 1
        elif sign == REMOVED:
            old -= 1
        elif sign in (CONTEXT, b""):
            old, new = old - 1, new - 1
        elif not lines[index].startswith(_NO_NEWLINE):
            if not unsigned or ends_hunk(lines, index, in_mail=False):
                return None
            old, new = old - 1, new - 1
        index += 1
    return index + at(lines, index).startswith(_NO_NEWLINE) if old == new == 0 else None


def _took_next_header(lines: list[bytes], first: int, stop: int, section: Section) -> bool:
    """Counts that are too high can be met by the next file's `---` and `+++`.

    A real hunk with context would have more of it between such lines and the next `@@`.
    """
    if stop - first > 1 and is_file_header(lines, stop - 1):
        return not section.indexed
    if stop - first > 2 and is_file_header(lines, stop - 2):
        return not section.indexed and any(line[:1] == CONTEXT for line in lines[first:stop])
    return False


def _end_by_shape(lines: list[bytes], stop: int, *, in_mail: bool, counted: bool) -> int:
    """Go on for as long as the lines look like a hunk's. Whatever is taken in must then match the file."""
    after_text = after_gap = False
    for index in range(stop, len(lines)):
        line = lines[index]
        if ends_hunk(lines, index, in_mail=in_mail):
            break
        if not line.strip():
            after_gap = after_gap or ((counted or after_text) and not line)
            if line and not (counted or after_text):
                stop = index + 1
        elif looks_changed(line) or (
            not after_gap
            and (BULLET.match(line) or (not after_text and line.startswith((*_SIGNS, _NO_NEWLINE, _NBSP))))
        ):
            stop = index + 1
            after_text = after_gap = counted = False
        else:
            after_text = True
    return stop


def _read_lines(body: list[bytes], section: Section, number: int) -> list[Line]:
    read: list[Line] = []
    repairs = set()
    for line in body:
        sign = line[:1]
        if sign in _SIGNS:
            read.append((sign, line[1:] + b"\n"))
        elif line.startswith(_NO_NEWLINE):
            if not read or not read[-1][1].endswith(b"\n"):
                raise malformed(f"{show(section.name)}: hunk {number} has a stray `\\ No newline` marker.")
            read[-1] = read[-1][0], read[-1][1][:-1]
        elif section.action == "create" and not line:
            repairs.add("Empty lines in a new file had no `+`.")
            read.append((ADDED, b"\n"))
        else:
            if line.strip():
                repairs.add("Context lines had lost their leading space.")
            read.append((CONTEXT, line.removeprefix(_NBSP) + b"\n"))
    section.repairs += [(repair, number) for repair in sorted(repairs)]
    return read
