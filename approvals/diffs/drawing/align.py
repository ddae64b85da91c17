"""Decide which removed line each added line stands beside."""

import re
from itertools import zip_longest

Pair = tuple[int | None, int | None]

MIN_LIKENESS = 0.4
SURE_LIKENESS = 0.8
LOOK_AHEAD = 6
COMPARED_CHARACTERS = 400

_TOKEN = re.compile(r"\w+|\S")


def align(removed: list[str], added: list[str]) -> list[Pair]:
    """Every index of both lists once, in order. Similar lines meet; the rest fill in side by side."""
    pairs: list[Pair] = []
    i = j = 0
    for old, new in _matches(removed, added):
        pairs += zip_longest(range(i, old), range(j, new))
        pairs.append((old, new))
        i, j = old + 1, new + 1
    return [*pairs, *zip_longest(range(i, len(removed)), range(j, len(added)))]


def _matches(removed: list[str], added: list[str]) -> list[tuple[int, int]]:
    if not removed or not added:
        return []
    old, new = ([set(_TOKEN.findall(line, 0, COMPARED_CHARACTERS)) for line in s] for s in (removed, added))
    matches = []
    i = j = 0
    while i < len(old) and j < len(new):
        best, choice = _likeness(old[i], new[j]), (i, j)
        surplus = (len(old) - i) - (len(new) - j)
        if best < SURE_LIKENESS or (surplus and best < 1):
            # The longer side has lines to spare, so the search goes further along it.
            old_stop = min(len(old), i + LOOK_AHEAD + max(surplus, 0))
            new_stop = min(len(new), j + LOOK_AHEAD + max(-surplus, 0))
            candidates = [(k, j) for k in range(i + 1, old_stop)] + [(i, k) for k in range(j + 1, new_stop)]
            for a, b in candidates:
                # A jump that strands lines on the shorter side must be clearly better.
                stranded = abs(surplus - (a - i) + (b - j)) > abs(surplus)
                score = _likeness(old[a], new[b]) - (0.15 if stranded else 0.01)
                if score > best:
                    best, choice = score, (a, b)
        if best >= MIN_LIKENESS:
            matches.append(choice)
            i, j = choice
        i, j = i + 1, j + 1
    return matches


def _likeness(old: set[str], new: set[str]) -> float:
    return 2 * len(old & new) / (len(old) + len(new)) if old or new else MIN_LIKENESS
