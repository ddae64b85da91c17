"""Read the `*** Begin Patch` format."""

import re

from approvals.diffs.reading.errors import RESEND, malformed, show
from approvals.diffs.reading.limits import Budget
from approvals.diffs.reading.sections import ADDED, CONTEXT, REMOVED, Hunk, Section

BEGIN, _END = b"*** Begin Patch", b"*** End Patch"
_FILE = re.compile(rb"\s*+\*\*\* (Add|Delete|Update) File:(.*)")
_MOVE = re.compile(rb"\s*+\*\*\* Move to:(.*)")
_NUMBERS = re.compile(rb"-\d+(?:,\d+)? \+\d+(?:,\d+)?(?: @@.*)?|\.\.\.(?: @@)?|@@")


def read_envelope(lines: list[bytes], index: int, budget: Budget) -> tuple[list[Section], int]:
    """Read from the `*** Begin Patch` at `index`, and return the index after its end."""
    end = _find_end(lines, index)
    files: list[tuple[bytes, bytes, list[bytes]]] = []
    for line in lines[index + 1 : end]:
        # In an update, a leading space makes context of anything, as when a patch is itself patched.
        is_context = bool(files and files[-1][0] == b"Update" and files[-1][2]) and line[:1] == CONTEXT
        if not is_context and (header := _FILE.match(line)):
            budget.count_section()
            files.append((header[1], header[2].strip(), []))
        elif files:
            files[-1][2].append(line)
        elif line.strip() and not line.lstrip().startswith(b"*** Environment ID:"):
            raise malformed(
                f"`{show(line)}` comes before any file.",
                "Start each file with `*** Add File:`, `*** Update File:` or `*** Delete File:`.",
            )
    return [_read_file(*file, budget) for file in files], end + 1


def _find_end(lines: list[bytes], begin: int) -> int:
    padded = None
    for index in range(begin + 1, len(lines)):
        if lines[index].rstrip() == _END:
            return index
        if lines[index].rstrip() == BEGIN:
            break
        if lines[index].strip() == _END:
            padded = index
    if padded is None:
        raise malformed("The patch has no `*** End Patch` line, so it may be cut short.", RESEND)
    return padded


def _read_file(verb: bytes, path: bytes, body: list[bytes], budget: Budget) -> Section:
    section = Section("envelope", path, path, prefixed=False)
    budget.count_changed_lines(sum(line[:1] in (ADDED, REMOVED, b"@") for line in body))
    while body and not (body[-1] if verb == b"Update" else body[-1].strip()):
        body.pop()
    if verb == b"Delete":
        section.action = "delete"
        if body:
            raise malformed(f"{show(path)}: `*** Delete File` takes no lines.", "Leave them out.")
    elif verb == b"Add":
        section.action = "create"
        if any(line[:1] not in (ADDED, b"") for line in body):
            raise malformed(f"{show(path)}: a line of the new file has no `+`.", "Start each line with one.")
        section.hunks = [Hunk(1, [(ADDED, line[1:] + b"\n") for line in body])] if body else []
    else:
        if body and (move := _MOVE.match(body[0])):
            section.action, section.new_name, body = "rename", move[1].strip(), body[1:]
        section.hunks = _read_chunks(path, body)
        if section.action == "modify" and not any(hunk.changed() for hunk in section.hunks):
            raise malformed(f"{show(path)}: the update adds and removes nothing.", "Mark lines with + or -.")
    return section


def _read_chunks(path: bytes, body: list[bytes]) -> list[Hunk]:
    hunks = [Hunk(1, [])]
    for line in body:
        hunk = hunks[-1]
        if line.startswith(b"@@"):
            if hunk.lines:
                hunks.append(hunk := Hunk(len(hunks) + 1, []))
            anchor = line[2:].strip()
            if anchor and not _NUMBERS.fullmatch(anchor):
                hunk.anchors.append(anchor.removesuffix(b" @@"))
        elif line.rstrip() == b"*** End of File":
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
