"""Find the characters that a reader would miss or misread."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from approvals.diffs.lookalikes import find_lookalikes

_BIDI = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f"
# Category Cf, Unicode's other default-ignorable code points, line separators and non-characters.
_INVISIBLE = (
    "\xad\u034f\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200d\u2028\u2029\u2060-\u2065\u206a-\u206f\u3164\ufdd0-\ufdef\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffc\ufffe\uffff\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Unusual spaces and private-use characters: drawn, but too common in prose to warn of.
_BLANK = "\xa0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000\ue000-\uf8ff\U000f0000-\U0010ffff"
_SURROGATE = "\ud800-\udfff"

_HIDDEN = re.compile(f"[{_BIDI}{_CONTROL}{_INVISIBLE}{_BLANK}{_SURROGATE}]")
_CODES = [
    (re.compile(f"[{_BIDI}]"), "bidi"),
    (re.compile(f"[{_CONTROL}]"), "control-characters"),
    (re.compile(f"[{_SURROGATE}]"), "not-utf8"),
    (re.compile(f"[{_INVISIBLE}]"), "invisible-characters"),
]

_EMOJI = (
    "\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935"
    "\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
)
_RIGHT_TO_LEFT = "\u05d0-\u05f2\u0620-\u06d3\u06fa-\u06ff\u0710-\u07ea\ufb1d-\ufdcf\ufe70-\ufefc"
_JOINING = "\u0620-\u06d3\u0710-\u074f\u0900-\u0dff\u1000-\u109f\u1820-\u18aa"
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(c)) for c in f"gb{part}\x7f") for part in ("eng", "sct", "wls"))
# Each allows one character after a visible one, so that a run can't carry a message unremarked.
_ORDINARY = re.compile(
    rf"(?<=[{_EMOJI}])(?:\ufe0f?\u200d(?=[{_EMOJI}])|[\ufe0e\ufe0f])"
    r"|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    rf"|(?<=\U0001f3f4)(?:{_FLAGS})"
    rf"|(?<=[{_JOINING}])[\u200c\u200d]"
    rf"|(?<=[{_UNSPACED}])\u200b"
    r"|(?<=[\u3400-\u9fff])[\ufe00-\ufe02\U000e0100-\U000e011f]"
    r"|(?<=[\u1820-\u18aa])[\u180b-\u180f]"
    r"|[\u0600-\u0605\u06dd](?=[\u0660-\u0669\u06f0-\u06f9])"
    r"|\r(?=\n)|^\f(?=\r?$)",
    re.MULTILINE,
)
_HAS_RIGHT_TO_LEFT = re.compile(f"[{_RIGHT_TO_LEFT}]")
# A lone mark, or an embedding closed around plain words. Overrides are never ordinary.
_PLAIN_WORDS = r"[\w ,.!?:%\u060c\u061f\u0591-\u05c7\u064b-\u065f-]{1,200}"
_ORDINARY_DIRECTION = re.compile(
    rf"(?<![{_BIDI}])[\u061c\u200e\u200f](?![{_BIDI}])"
    rf"|[\u202a\u202b]{_PLAIN_WORDS}\u202c|[\u2066-\u2068]{_PLAIN_WORDS}\u2069"
)


class Oddity(NamedTuple):
    at: int
    code: str  # The warning it raises, or "" for one that is ordinary where it stands.


def is_plain(text: str) -> bool:
    """A quick test that passes most text with nothing to reveal."""
    return text.isascii() and (text.isprintable() or not _HIDDEN.search(text))


def find_oddities(text: str, *, starts_file: bool = False) -> Iterator[Oddity]:
    """Hidden characters in order, then look-alike letters. LF and tab are left to the caller."""
    if _HIDDEN.search(text):
        ordinary = _ordinary_positions(text)
        if starts_file and text[0] == "\ufeff":
            ordinary.add(0)
        codes: dict[str, str] = {}
        for match in _HIDDEN.finditer(text):
            at, char = match.start(), match[0]
            if char not in codes:
                codes[char] = next((code for pattern, code in _CODES if pattern.match(char)), "")
            yield Oddity(at, "" if at in ordinary else codes[char])
    for at in find_lookalikes(text):
        yield Oddity(at, "look-alike")


def spell(char: str) -> str:
    """`U+202E`, or `0xE9` for a byte that isn't UTF-8."""
    point = ord(char)
    return f"0x{point - 0xDC00:02X}" if 0xDC80 <= point <= 0xDCFF else f"U+{point:04X}"


def _ordinary_positions(text: str) -> set[int]:
    matches = list(_ORDINARY.finditer(text))
    if _HAS_RIGHT_TO_LEFT.search(text):
        matches += _ORDINARY_DIRECTION.finditer(text)
    return {at for match in matches for at in range(*match.span())}
