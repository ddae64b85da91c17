"""Find the words that differ between two versions of a line."""

import re

Ranges = list[tuple[int, int]]

MAX_COMPARED = 4_000  # Characters, after the common ends of a long line are set aside.
MIN_SHARED = 0.35  # With less in common, marks would cover nearly all and say nothing.

# Ideographs and each space stand alone, so that a mark covers only the indentation that was added.
_TOKEN = re.compile(r"[^\W\u2e80-\u9fff]+|.", re.DOTALL)


def find_marks(old: str, new: str) -> tuple[Ranges, Ranges] | None:
    """The character ranges to mark on each side, or None for lines too unlike to compare."""
    head = tail = 0
    if len(old) > MAX_COMPARED or len(new) > MAX_COMPARED:
        head = _common_start(old, new)
        tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old_middle) > MAX_COMPARED or len(new_middle) > MAX_COMPARED:
        removed, added = _whole(head, len(old_middle)), _whole(head, len(new_middle))
    else:
        removed, added = _compare(_TOKEN.findall(old_middle), _TOKEN.findall(new_middle), head)
    old_size, new_size = len(old.strip()), len(new.strip())
    if (not removed or not added) and min(old_size, new_size) > 2:  # One line holds all of the other.
        return removed, added
    changed = sum([len(old[start:stop].strip()) for start, stop in removed])
    return (removed, added) if 2 * (old_size - changed) >= MIN_SHARED * (old_size + new_size) else None


def _whole(start: int, length: int) -> Ranges:
    return [(start, start + length)] if length else []


def _common_start(old: str, new: str) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _compare(old: list[str], new: list[str], offset: int) -> tuple[Ranges, Ranges]:
    head = 0
    for left, right in zip(old, new, strict=False):
        if left != right:
            break
        head += 1
        offset += len(left)
    old, new = old[head:], new[head:]
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    if set(old).isdisjoint(new):
        return _whole(offset, len("".join(old))), _whole(offset, len("".join(new)))

    removed: Ranges = []
    added: Ranges = []
    i = j = 0
    old_at = new_at = offset
    for old_start, new_start, length in [*_common_runs(old, new), (len(old), len(new), 0)]:
        kept = "".join(old[old_start : old_start + length])
        if kept.isspace():  # A space between two changed words reads better inside one mark.
            continue
        old_size, new_size = len("".join(old[i:old_start])), len("".join(new[j:new_start]))
        removed += _whole(old_at, old_size)
        added += _whole(new_at, new_size)
        i, j = old_start + length, new_start + length
        old_at, new_at = old_at + old_size + len(kept), new_at + new_size + len(kept)
    return removed, added


def _common_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """A longest common subsequence as (old start, new start, length), by the bit-vector method.

    Bit i of row j is clear where old[i] lengthens the best match with new[:j].
    """
    places: dict[str, int] = {}
    for i, token in enumerate(old):
        places[token] = places.get(token, 0) | 1 << i
    row = full = (1 << len(old)) - 1
    rows = [row]
    for token in new:
        matched = row & places.get(token, 0)
        row = ((row + matched) | (row - matched)) & full
        rows.append(row)

    runs = []
    i, j = len(old), len(new)
    while i and j:
        if old[i - 1] == new[j - 1]:
            stop = i
            while i and j and old[i - 1] == new[j - 1]:
                i, j = i - 1, j - 1
            runs.append((i, j, stop - i))
        elif rows[j] >> (i - 1) & 1:
            i -= 1
        else:
            j -= 1
    return runs[::-1]
