"""Walk a piece of a patch and hand each line to the reader of its kind."""

from approvals.diffs.reading.binary import read_blocks
from approvals.diffs.reading.commits import Piece
from approvals.diffs.reading.envelope import opens_envelope, read_envelope
from approvals.diffs.reading.errors import RESEND, malformed, show
from approvals.diffs.reading.headers import read_git_header, read_plain_header
from approvals.diffs.reading.hunks import read_hunk
from approvals.diffs.reading.limits import Budget
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.prose import Prose
from approvals.diffs.reading.sections import Section
from approvals.diffs.reading.syntax import at, is_name_pair, skip_blank


def scan(piece: Piece, notes: Notes, budget: Budget) -> list[Section]:
    lines = piece.text.removesuffix(b"\n").split(b"\n")
    in_mail = piece.source == "mail"
    prose = Prose(notes, in_mail=in_mail)
    sections: list[Section] = []
    index = end = 0
    while index < len(lines):
        start = index
        if lines[index].startswith(b"diff --git ") or is_name_pair(lines, index):
            budget.count_section()
            read_header = read_plain_header if lines[index].startswith(b"-") else read_git_header
            section, index = read_header(lines, index)
            index = _read_body(lines, index, section, budget, in_mail)
            found = [section]
        elif opens_envelope(lines[index]):
            notes.repaired("The patch is in the `*** Begin Patch` format, which is placed by context alone.")
            found, index = read_envelope(lines, index, budget)
        else:
            budget.count_prose_line()
            prose.hear(lines, index)
            index += 1
            continue
        if piece.undivided and sections and start > end and found and found[0].style == "git":
            raise malformed(
                "The mail has no diffstat, so a diff quoted in its message can't be told from its own.",
                "Make it again without `--no-stat`, or send `git diff --binary`.",
            )
        for section in found:
            section.endings_lost = piece.endings_lost
            prose.hear_section(section)
        sections += found
        end = index
    if sections and sections[-1].style != "envelope" and not prose.signed:
        _mark_open_end(sections[-1], unterminated=end == len(lines) and not piece.text.endswith(b"\n"))
    prose.finish()
    for section in sections:
        _check_complete(section)
    return sections


def _read_body(lines: list[bytes], index: int, section: Section, budget: Budget, in_mail: bool) -> int:
    line = at(lines, index)
    if section.style == "git" and line.rstrip() == b"GIT binary patch":
        return read_blocks(lines, index + 1, section)
    if section.style == "git" and line.startswith(b"Binary files "):
        section.bytes_left_out = True
        return index + 1
    named = lines[index - 1].startswith(b"+++ ")
    if named and line.startswith((b" ", b"+", b"-")) and line.strip() and not is_name_pair(lines, index):
        index = read_hunk(lines, index, section, budget, in_mail=in_mail)  # It has no `@@` line at all.
    while True:
        ahead = skip_blank(lines, index)
        if not at(lines, ahead).startswith(b"@@") or lines[ahead].startswith(b"@@@"):
            return index
        index = read_hunk(lines, ahead, section, budget, in_mail=in_mail)


def _mark_open_end(section: Section, *, unterminated: bool) -> None:
    section.open_ended, section.unterminated = True, unterminated
    if not section.hunks:
        return
    hunk = section.hunks[-1]
    hunk.open_ended = True
    sign, last = hunk.lines[-1]
    # Trimming a CRLF file's patch takes the last CR along with the newline.
    trimmed = unterminated and last.endswith(b"\n") and not last.endswith(b"\r\n") and len(hunk.lines) > 1
    if trimmed and all(text.endswith(b"\r\n") for _, text in hunk.lines[:-1]):
        hunk.lines[-1] = sign, last[:-1] + b"\r\n"


def _check_complete(section: Section) -> None:
    name = show(section.likely_path)
    if section.bytes_left_out and not (section.action == "delete" and section.old_hash):
        raise malformed(f"{name}: the patch says that the binary file differs but leaves out its bytes.")
    if section.style == "envelope" or section.blocks:
        return
    if section.hunks:
        last = section.hunks[-1]
        if not last.changed() and (last.open_ended or len(section.hunks) == 1):
            raise malformed(f"{name}: hunk {last.number} adds and removes nothing. It may be cut short.")
        return
    if section.action == "create":
        complete = not section.open_ended or (section.new_hash is not None and not section.dissimilar)
    elif section.action == "delete":
        complete = not (section.open_ended and section.dissimilar)
    else:
        complete = not section.dissimilar and (section.action != "modify" or section.new_mode is not None)
    if not complete:
        raise malformed(f"{name}: no hunk follows the header, so the patch may be cut short.", RESEND)
