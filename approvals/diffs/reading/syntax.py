"""Recognise the lines that give a patch its shape."""

import re

FENCE = re.compile(rb"(?:`{3,}+|~{3,}+)[^`]*$")
CLOSER = re.compile(rb"(?:EOF|PATCH|</(?:patch|diff)>|\*\*\* End Patch(?: \*\*\*)?)\s*$")
BULLET = re.compile(rb"[-+] \S")
_NOT_A_CHANGE = re.compile(rb"[-+] \S|-{2,}+\s*$|-> ")
_VERSION = re.compile(rb"\d+\.\d+")
_OPENERS = (b"@@", b"diff -", b"Index: ", b"*** Begin Patch")


def at(lines: list[bytes], index: int) -> bytes:
    return lines[index] if index < len(lines) else b""


def skip_blank(lines: list[bytes], index: int) -> int:
    while index < len(lines) and not lines[index].strip():
        index += 1
    return index


def is_name_pair(lines: list[bytes], index: int) -> bool:
    return at(lines, index).startswith(b"--- ") and at(lines, index + 1).startswith(b"+++ ")


def is_file_header(lines: list[bytes], index: int) -> bool:
    """Inside a hunk, `---` and `+++` may be content. Only a following `@@` makes them a header."""
    return is_name_pair(lines, index) and at(lines, index + 2).startswith(b"@@")


def is_bare_header(lines: list[bytes], index: int) -> bool:
    """With no `@@` below, a pair is still a header if it names one file."""
    if not is_name_pair(lines, index) or is_file_header(lines, index):
        return False
    old, new = (line[4:].partition(b"\t")[0].strip() for line in lines[index : index + 2])
    return b"/dev/null" in (old, new) or old.removeprefix(b"a/") == new.removeprefix(b"b/") != b""


def is_signature(lines: list[bytes], index: int, *, in_mail: bool) -> bool:
    if lines[index] not in (b"-- ", b"--"):
        return False
    text = at(lines, index + 1)
    if _VERSION.match(text):
        return True
    return in_mail and text[:1] not in b" +-\\" and not text.startswith(_OPENERS)


def ends_hunk(lines: list[bytes], index: int, *, in_mail: bool) -> bool:
    line = lines[index]
    if line.startswith(b"--"):
        return is_file_header(lines, index) or is_signature(lines, index, in_mail=in_mail)
    return line.startswith(_OPENERS) or bool(FENCE.match(line) or CLOSER.match(line))


def looks_changed(line: bytes) -> bool:
    """An added or removed line, as opposed to a bullet or a rule in prose."""
    return line.startswith((b"+", b"-")) and not _NOT_A_CHANGE.match(line)
