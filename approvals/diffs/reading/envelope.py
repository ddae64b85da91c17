"""Read the `*** Begin Patch` format."""

import re

from approvals.diffs.reading.errors import RESEND, malformed, show
from approvals.diffs.reading.limits import Budget
from approvals.diffs.reading.sections import ADDED, CONTEXT, REMOVED, Hunk, Section

_BEGIN, _END = b"*** Begin Patch", b"*** End Patch"
_NO_NEWLINE = b"\\ No newline"
_FILE = re.compile(rb"\s*+\*\*\* (Add|Delete|Update) File:(.*)")
_MOVE = re.compile(rb"\s*+\*\*\* Move to:(.*)")
_NUMBERS = re.compile(rb"-(\d{1,12})(?:,\d+)? \+\d+(?:,\d+)?(?: @@(.*))?|\.\.\.(?: @@)?|@@")


def opens_envelope(line: bytes) -> bool:
    marker = _bare(line)
    return marker.lstrip() == _BEGIN or marker.endswith(b'"' + _BEGIN)


def read_envelope(lines: list[bytes], index: int, budget: Budget) -> tuple[list[Section], int]:
    """Read from the `*** Begin Patch` at `index`, and return the index after its end."""
    end = _find_end(lines, index)
    files: list[tuple[bytes, bytes, list[bytes]]] = []
    for line in lines[index + 1 : end]:
        # In an update, a leading space makes context of anything, as when a patch is itself patched.
        is_context = bool(files and files[-1][0] == b"Update" and files[-1][2]) and line[:1] == CONTEXT
        if not is_context and (header := _FILE.match(line)):
            budget.count_section()
            files.append((header[1], _bare(header[2]).strip(), []))
        elif files:
            files[-1][2].append(line)
        elif line.strip() and not line.lstrip().startswith(b"*** Environment ID:"):
            raise malformed(
                f"`{show(line)}` comes before any file.",
                "Start each file with `*** Add File:`, `*** Update File:` or `*** Delete File:`.",
            )
    return [_read_file(*file, budget) for file in files], end + 1


def _bare(marker: bytes) -> bytes:
    """Models often close a marker with the stars that open it."""
    return marker.rstrip().removesuffix(b" ***")


def _find_end(lines: list[bytes], begin: int) -> int:
    padded = None
    for index in range(begin + 1, len(lines)):
        if _bare(lines[index]) == _END:
            return index
        if _bare(lines[index]) == _BEGIN:
            break
        if _bare(lines[index]).lstrip() == _END:
            padded = index
    if padded is None:
        raise malformed("The patch has no `*** End Patch` line, so it may be cut short.", RESEND)
    return padded


def _read_file(verb: bytes, path: bytes, body: list[bytes], budget: Budget) -> Section:
    section = Section("envelope", path, path, prefixed=False, loose_names=True)
    budget.count_changed_lines(sum(line[:1] in (ADDED, REMOVED, b"@") for line in body))
    while body and not (body[-1] if verb == b"Update" else body[-1].strip()):
        body.pop()
    if verb == b"Delete":
        section.action = "delete"
        if body:
            raise malformed(f"{show(path)}: `*** Delete File` takes no lines.", "Leave them out.")
    elif verb == b"Add":
        section.action = "create"
        unterminated = len(body) > 1 and body[-1].startswith(_NO_NEWLINE)
        body = body[:-1] if unterminated else body
        if any(line[:1] not in (ADDED, b"") for line in body):
            raise malformed(f"{show(path)}: a line of the new file has no `+`.", "Start each line with one.")
        section.hunks = [Hunk(1, [(ADDED, line[1:] + b"\n") for line in body])] if body else []
        if unterminated:
            _drop_newline(section.hunks[0])
    else:
        if body and (move := _MOVE.match(body[0])):
            section.action, section.new_name, body = "rename", _bare(move[1]).strip(), body[1:]
        section.hunks = _read_chunks(path, body)
        if section.action == "modify" and not any(hunk.changed() for hunk in section.hunks):
            raise malformed(f"{show(path)}: the update adds and removes nothing.", "Mark lines with + or -.")
    return section


def _drop_newline(hunk: Hunk) -> None:
    sign, text = hunk.lines[-1]
    hunk.lines[-1] = sign, text.removesuffix(b"\n")


def _read_chunks(path: bytes, body: list[bytes]) -> list[Hunk]:
    hunks = [Hunk(1, [])]
    for line in body:
        hunk = hunks[-1]
        if line.startswith(b"@@"):
            if hunk.lines:
                hunks.append(hunk := Hunk(len(hunks) + 1, []))
            anchor = line[2:].strip()
            if numbers := _NUMBERS.fullmatch(anchor):
                hunk.start = int(numbers[1]) - 1 if numbers[1] else None
                hunk.heading = (numbers[2] or b"").strip()
            elif anchor:
                hunk.anchors.append(anchor.removesuffix(b" @@"))
        elif line.startswith(_NO_NEWLINE) and hunk.lines and not hunk.spare:
            _drop_newline(hunk)
        elif _bare(line) == b"*** End of File":
            hunk.at_end = True
        elif not line:
            if hunk.lines and not hunk.at_end:
                hunk.lines.append((CONTEXT, b"\n"))
                hunk.spare += 1
        elif line[:1] in (CONTEXT, REMOVED, ADDED) and not hunk.at_end:
            hunk.lines.append((line[:1], line[1:] + b"\n"))
            hunk.spare = 0
        else:
            raise malformed(
                f"{show(path)}: hunk {hunk.number} has the stray line `{show(line)}`.",
                "Start each line of a hunk with a space, + or -.",
            )
    return [hunk for hunk in hunks if hunk.lines]
