"""Read file names as diff headers spell them."""

import re
from typing import NamedTuple

from approvals.diffs.reading.errors import malformed, show, unsafe
from approvals.diffs.reading.paths import MAX_PATH_BYTES

NULL = b"/dev/null"
_QUOTED = re.compile(rb'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*+)"')
_SPACED_DATE = re.compile(
    rb" (?:\d{4}-\d\d-\d\d \d\d:\d\d[\d:.]*(?: [-+]\d{4})?|\w{3} \w{3} [ \d]\d [\d:]{8} \d{4})$"
)
_EPOCH = re.compile(rb"(1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)?(?: ([-+])(\d\d):?(\d\d))?$")
_MAX_HEADER_BYTES = 10 * MAX_PATH_BYTES  # Two names, each byte in octal.
_MAX_SPLITS = 64


class Label(NamedTuple):
    """What follows `---` or `+++`."""

    name: bytes
    dated_absent: bool  # `diff -N` dates a missing file at the epoch.
    exact: bool = False  # A tab, a date or C's quotes show where the name ends.


def unquote(text: bytes) -> bytes:
    _check_length(text)
    if not text.startswith(b'"'):
        return text
    quoted = _QUOTED.fullmatch(text.rstrip())
    if not quoted:
        raise malformed(f"The quoted name {show(text)} can't be read.")
    return quoted[1].decode("unicode_escape").encode("latin-1")  # C's escapes, byte for byte.


def read_label(text: bytes) -> Label:
    _check_length(text)
    name, tab, date = text.partition(b"\t")
    if not tab:
        name = name.strip()
        if spaced := _SPACED_DATE.search(name):  # Pasting turned the tab into spaces.
            name, date = name[: spaced.start()].rstrip(), spaced[0]
    return Label(unquote(name), _means_absent(date.strip()), bool(tab or date) or name[:1] == b'"')


def split_git_names(text: bytes, old: bytes | None, new: bytes | None) -> tuple[bytes, bytes] | None:
    """The two names after `diff --git`. Spaces aren't quoted, so `old` and `new` help where known."""
    _check_length(text)
    if quoted := _QUOTED.match(text):
        return unquote(quoted[0]), unquote(text[quoted.end() + 1 :])
    if text.endswith(b'"') and b' "' in text:
        first, _, second = text.partition(b' "')
        return first, unquote(b'"' + second)
    if old and text.startswith(old + b" ") and (not new or text == old + b" " + new):
        return old, text[len(old) + 1 :]
    if new and text.endswith(b" " + new):
        return text[: -len(new) - 1], new
    middle = len(text) // 2
    first, second = text[:middle], text[middle + 1 :]
    if text[middle : middle + 1] == b" " and first[1:] == second[1:]:
        return first, second
    spaces = [space.start() for space in re.finditer(b" ", text)]
    nearest = sorted(spaces, key=lambda space: abs(space - middle))[:_MAX_SPLITS]
    splits = [(text[:space], text[space + 1 :]) for space in nearest]
    return max(splits, key=lambda names: len(common_suffix(*names)), default=None)


def common_prefix(first: bytes, second: bytes) -> bytes:
    size = min(len(first), len(second))
    differing = int.from_bytes(first[:size]) ^ int.from_bytes(second[:size])
    return first[: size - (differing.bit_length() + 7) // 8]


def common_suffix(first: bytes, second: bytes) -> bytes:
    return common_prefix(first[::-1], second[::-1])[::-1]


def _check_length(text: bytes) -> None:
    if len(text) > _MAX_HEADER_BYTES:
        raise unsafe(text, f"the path is over {MAX_PATH_BYTES:,} bytes", "Use a shorter one.")


def _means_absent(date: bytes) -> bool:
    epoch = _EPOCH.match(date)
    if not epoch:
        return date in (b"Thu Jan  1 00:00:00 1970", b"(nonexistent)")
    minutes = int(epoch[2]) * 60 + int(epoch[3]) - (24 * 60 if epoch[1] == b"1969-12-31" else 0)
    offset = int(epoch[5] or 0) * 60 + int(epoch[6] or 0)
    return minutes == (-offset if epoch[4] == b"-" else offset)
