"""Warn of what a file is, apart from what it says: type, mode, encoding and line endings."""

import posixpath

from approvals.diffs.checks.change import Change, Findings, name_lines, quote
from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, FileDiff
from approvals.diffs.text import is_plain_file

_TYPES = {REGULAR: "a file", EXECUTABLE: "a file", SYMLINK: "a symbolic link", SUBMODULE: "a submodule"}


def check_form(change: Change) -> Findings:
    diff = change.diff
    if diff.kind == "copied" and diff.old_path:
        yield "copy", f"The patch calls this a copy of {quote(diff.old_path)}; all of it is new at this path."
    yield from _check_type(diff)
    yield from _check_links(diff)
    if diff.before and diff.after and diff.before.data == diff.after.data:
        return
    if diff.binary:
        yield "binary", _describe_binary(change)
    elif is_plain_file(diff.after):
        yield from _check_encoding(change)
        yield from _check_line_endings(change)
        yield from _check_final_newline(change)


def _check_type(diff: FileDiff) -> Findings:
    if diff.after is None:
        return
    old, new = diff.before and diff.before.mode, diff.after.mode
    if old and _TYPES[old] != _TYPES[new]:
        yield "type-change", f"This was {_TYPES[old]} and becomes {_TYPES[new]}."
    elif old and old != new:
        yield "mode-change", f"The mode changes from {old} to {new}."
    if new == EXECUTABLE and old != EXECUTABLE:
        yield "new-executable", "The file becomes executable." if old else "This new file is executable."


def _check_links(diff: FileDiff) -> Findings:
    before, after = diff.before, diff.after
    if after and after.mode == SYMLINK:
        reach = _reach(diff.path, after.data)
        yield "symlink", f"This is a symbolic link to {quote(after.data)}{reach}, not a file with that text."
    elif before and before.mode == SYMLINK:
        yield "symlink", f"The symbolic link to {quote(before.data)} is removed."
    if after and after.mode == SUBMODULE:
        yield (
            "submodule",
            f"The submodule points at commit {quote(after.data[:12])}, which is not shown here.",
        )
    elif before and before.mode == SUBMODULE:
        yield "submodule", "The submodule is removed, with all of its code."


def _reach(path: bytes, target: bytes) -> str:
    parts = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).lower().split(b"/")
    if parts[0] in (b"", b".."):
        return " (outside the repository)"
    return " (inside git's own folder)" if b".git" in parts else ""


def _describe_binary(change: Change) -> str:
    old, new = change.old, change.new
    if not change.diff.after:
        return "A binary file is deleted."
    if not new.binary:
        return "The file was binary and becomes text, so its old content can't be shown in full."
    shown = "only its readable parts are shown" if new.text else "its content can't be shown as lines"
    if old.text and not old.binary:
        return f"The file was text and becomes binary, so {shown}."
    return f"The file is binary, so {shown}."


def _check_encoding(change: Change) -> Findings:
    old, new = change.old, change.new
    if old.text and new.text and old.encoding != new.encoding:
        # New stray bytes are reported with their lines, among the hidden characters.
        if (old.encoding, new.encoding) != ("UTF-8", "8-bit"):
            yield "not-utf8", f"The encoding changes from {old.encoding} to {new.encoding}."
    elif new.encoding.startswith("UTF-16"):
        yield "not-utf8", f"The file is {new.encoding} and is shown decoded; git treats it as binary."


def _check_line_endings(change: Change) -> Findings:
    old, new = change.old, change.new
    if "CRLF" not in old.endings | new.endings or not new.endings:
        return
    if len(new.endings) == 1:
        (ending,) = new.endings
        if not old.endings:
            yield "line-endings", "The lines end in CRLF."
        elif old.endings != new.endings:
            yield "line-endings", f"Line endings change from {' and '.join(sorted(old.endings))} to {ending}."
        return
    crlf = new.text.count("\r\n")
    usual_is_crlf = "CRLF" in old.endings if len(old.endings) == 1 else crlf * 2 > new.count
    removed = set(change.removed_text.split("\n")) if change.diff.removed else set()
    numbers = []
    for number in change.added_numbers:
        line = new.lines[number - 1]
        if number == new.count and new.unterminated:
            continue
        is_crlf = line.endswith("\r")
        if is_crlf != usual_is_crlf or (line[:-1] if is_crlf else line + "\r") in removed:
            numbers.append(number)
    if numbers:
        yield (
            "line-endings",
            f"The file mixes CRLF and LF, with a new or odd ending on {name_lines(numbers)}.",
        )


def _check_final_newline(change: Change) -> Findings:
    old, new = change.old, change.new
    if new.unterminated and not old.unterminated:
        yield "final-newline", f"The last line ({new.count}) has no newline at its end."
    elif old.unterminated and new.text and not new.unterminated and is_plain_file(change.diff.before):
        yield "final-newline", "The file gains the newline that was missing at its end."
