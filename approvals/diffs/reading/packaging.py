"""Undo what saving and pasting do to a patch as a whole."""

import codecs
import re

from approvals.diffs.reading.errors import malformed
from approvals.diffs.reading.limits import check_patch_size
from approvals.diffs.reading.notes import Notes

# A line of content always starts with its sign, so none of these patterns can match one.
_BOM = re.compile(rb"(?:\A|^(?=(?:\xef\xbb\xbf){1,4}(?:diff |--- |From |\*\*\* )))(?:\xef\xbb\xbf)+", re.M)
_COLOUR = rb"\x1b\[[0-9;:]{0,40}[mK]"
_COLOURED_HEADER = re.compile(rb"^(?:%s){1,4}(?:diff |--- |@@ ).*" % _COLOUR, re.M)
_ANY_COLOUR = re.compile(_COLOUR)
_RESET = b"\x1b[m"
# Git starts a colour only at the start of a line or after a reset. Other codes are the file's own.
_GIT_COLOUR = re.compile(rb"^%s|\x1b\[m(?:([ \t]*+)(?!\x1b\[m)%s)?" % (_COLOUR, _COLOUR))
_GIT_COLOUR_IN_CONTEXT = re.compile(rb"%s(?=\s++\x1b\[m)|\x1b\[m" % _COLOUR)
_CRLF_HEADER = re.compile(
    rb"^(?:diff --git [^\r\n]*+|@@[^@\r\n]*+(?:@@)?|\*\*\* Begin Patch(?: \*\*\*)?"
    rb"|Content-Transfer-Encoding:[^\r\n]*+"
    rb"|--- .*\r\n\+\+\+ .*\r\n@@[^\r\n]*+)(\r{1,3})$",
    re.M,
)
_SECOND_LINE = (
    rb"(?:@@|\+\+\+ |\*\*\* (?:Add|Update|Delete) File"
    rb"|index \w+\.\.|(?:rename|copy) from |\w+ (?:file )?mode 1)"
)
_AT_MARGIN = re.compile(rb"^(?:%s|commit [0-9a-f]{7}|Subject: )" % _SECOND_LINE, re.M)
_INDENTED = re.compile(rb"^([ \t>]{1,40})%s" % _SECOND_LINE, re.M)
_UNPADDED_END = re.compile(rb"[^ \r\n]\r?\n")
_PADDED_START = re.compile(rb"\A\s+(?=diff -|--- |From [0-9a-f]{40}|commit [0-9a-f]{40})")
_WIDE = [
    ("utf-32-le", codecs.BOM_UTF32_LE, rb"(?:[^\0]\0\0\0){4}"),
    ("utf-32-be", codecs.BOM_UTF32_BE, rb"(?:\0\0\0[^\0]){4}"),
    ("utf-16-le", codecs.BOM_UTF16_LE, rb"(?:[^\0]\0){4}"),
    ("utf-16-be", codecs.BOM_UTF16_BE, rb"(?:\0[^\0]){4}"),
]


def unwrap(patch: bytes, notes: Notes) -> bytes:
    check_patch_size(patch)
    text = _narrow(patch, notes)
    if codecs.BOM_UTF8 in text:
        text = _BOM.sub(b"", text)
    if b"\r" in text and b"\n" not in text.rstrip(b"\n"):
        notes.repaired("The patch's lines ended in CR alone.")
        text = text.replace(b"\r", b"\n")
    check_patch_size(text)
    return _PADDED_START.sub(b"", _dedent(_unpad(_uncolour(text, notes), notes), notes))


def restore_line_ends(text: bytes, notes: Notes) -> tuple[bytes, bool]:
    """Take off the CRs that saving added. Only a header can show them: elsewhere a CR may be content."""
    header = _CRLF_HEADER.search(text) if b"\r" in text else None
    if not header:
        return text, False
    notes.repaired("The patch was saved with CRLF line endings.")
    for _ in header[1]:
        text = text.replace(b"\r\n", b"\n").removesuffix(b"\r")
    return text, True


def _narrow(patch: bytes, notes: Notes) -> bytes:
    for encoding, mark, unmarked in _WIDE:
        if patch.startswith(mark) or re.match(unmarked, patch):
            name = encoding[:6].upper()
            notes.repaired(f"The patch was saved as {name}. It was read as UTF-8 text.")
            try:
                return patch.decode(encoding).encode()
            except UnicodeError:
                raise malformed(f"The patch starts as {name} but is damaged or cut short.") from None
    return patch


def _uncolour(text: bytes, notes: Notes) -> bytes:
    header = _COLOURED_HEADER.search(text) if b"\x1b" in text else None
    if not header:
        return text
    notes.repaired("Terminal colour codes were taken out of the patch.")
    if _RESET not in header[0]:
        return _ANY_COLOUR.sub(b"", text)
    return b"\n".join(
        _GIT_COLOUR_IN_CONTEXT.sub(b"", line) if line.startswith(b" ") else _GIT_COLOUR.sub(rb"\1", line)
        for line in text.split(b"\n")
    )


def _unpad(text: bytes, notes: Notes) -> bytes:
    """Copying from a terminal can leave spaces after every line, even headers that never end in one."""
    if b" \n" not in text or _UNPADDED_END.search(text):
        return text
    notes.repaired("Spaces were taken off the end of every line of the patch.")
    lines = text.split(b"\n")
    full = [line for line in lines[:-1] if line.strip()]
    if len({len(line.decode(errors="replace")) for line in full}) <= 1:  # Filled to the window's width.
        return b"\n".join(line.rstrip(b" ") for line in lines)
    padding = b" " * min(len(line) - len(line.rstrip(b" ")) for line in full)
    return b"\n".join(line.removesuffix(padding) for line in lines)


def _dedent(text: bytes, notes: Notes) -> bytes:
    # Measured on a header's second line, since trimming takes the indent off the first.
    indented = None if _AT_MARGIN.search(text) else _INDENTED.search(text)
    if not indented:
        return text
    notes.repaired("The whole patch was indented or quoted.")
    indent = indented[1]
    return re.sub(rb"(?m)^(?:%s|%s(?=\r?$))" % (re.escape(indent), re.escape(indent.rstrip())), b"", text)
