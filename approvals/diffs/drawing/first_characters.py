"""Work out which ASCII characters a regular expression's match can begin with."""

import re
from collections.abc import Iterable
from functools import cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

ASCII = frozenset(map(chr, range(128)))

_CATEGORIES = {
    f"CATEGORY_{prefix}{name}": frozenset(char for char in ASCII if re.match(f"\\{letter}", char))
    for name, code in (("DIGIT", "d"), ("SPACE", "s"), ("WORD", "w"))
    for prefix, letter in (("", code), ("NOT_", code.upper()))
}


@cache
def first_characters(pattern: re.Pattern[str]) -> frozenset[str]:
    """Never too few: a pattern that can match nothing, or that isn't understood, gets all of them."""
    chars, may_be_empty = _sequence(_parser.parse(pattern.pattern, pattern.flags))
    if may_be_empty or pattern.flags & re.ASCII or "(?a" in pattern.pattern:
        return ASCII
    if pattern.flags & re.IGNORECASE or re.search(r"\(\?[a-z]*i", pattern.pattern):
        chars |= {char.swapcase() for char in chars}
    return frozenset(chars)


def _sequence(items: Iterable[tuple[Any, Any]]) -> tuple[set[str], bool]:
    found: set[str] = set()
    for operator, value in items:
        chars, may_be_empty = _item(str(operator), value)
        found |= chars
        if not may_be_empty:
            return found, False
    return found, True


def _item(operator: str, value: Any) -> tuple[set[str], bool]:
    match operator:
        case "LITERAL":
            return {chr(value)} & ASCII, False
        case "IN":
            return _members(value), False
        case "SUBPATTERN":
            return _sequence(value[-1])
        case "BRANCH":
            branches = [_sequence(branch) for branch in value[1]]
            return {char for chars, _ in branches for char in chars}, any(empty for _, empty in branches)
        case "MAX_REPEAT" | "MIN_REPEAT":
            chars, may_be_empty = _sequence(value[2])
            return chars, may_be_empty or value[0] == 0
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return set(), True
    return set(ASCII), True


def _members(items: list[tuple[Any, Any]]) -> set[str]:
    chars: set[str] = set()
    for operator, value in items:
        match str(operator):
            case "LITERAL" if value < 128:
                chars.add(chr(value))
            case "RANGE":
                chars.update(map(chr, range(value[0], min(value[1] + 1, 128))))
            case "CATEGORY":
                chars |= _CATEGORIES[str(value)]
    return set(ASCII - chars) if str(items[0][0]) == "NEGATE" else chars
