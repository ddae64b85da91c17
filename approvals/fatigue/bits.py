"""Rows stored as bit planes, so that counting a million of them takes a few operations on long integers.

A plane is an integer that holds one bit of one column, for every row. A mask holds a 1 for each chosen row.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

_AS_NUMBERS, _ONE = bytes.maketrans(b"01", b"\0\1"), ord("1")


def pack(records: Sequence[int], width: int) -> bytes:
    """Each eight records become `width` bytes, one for each plane, so that what is packed can be joined."""
    size = -(-len(records) // 8)
    text, packed = "".join(f"{record:0{width}b}" for record in reversed(records)), bytearray(size * width)
    for bit in range(width if records else 0):
        packed[bit::width] = int(text[width - 1 - bit :: width], 2).to_bytes(size, "little")
    return bytes(packed)


def unpack(packed: bytes, width: int, wanted: range) -> list[int]:
    """The planes of these bits, lowest first, without the empty ones at the top."""
    planes = [int.from_bytes(packed[bit::width], "little") for bit in wanted]
    while planes and not planes[-1]:
        planes.pop()
    return planes


def places(mask: int) -> Iterator[int]:
    """Highest first."""
    text = f"{mask:b}"
    at, top = text.find("1"), len(text) - 1
    while at >= 0:
        yield top - at
        at = text.find("1", at + 1)


def among(mask: int, wanted: Sequence[int], size: int) -> Sequence[int]:
    """Its bit at each of these places, which are below `size`."""
    if not (mask and wanted):
        return ()
    digits = f"{mask:0{size}b}".encode()[::-1].translate(_AS_NUMBERS)
    found: tuple[int, ...] = itemgetter(*wanted, 0)(digits)  # With one more, so that it always gives a tuple.
    return found[:-1]


def mask_of(chosen: Iterable[int], size: int) -> int:
    digits = bytearray(b"0" * (size + 1))
    for place in chosen:
        digits[place] = _ONE
    return int(digits[::-1], 2)


@dataclass(frozen=True)
class Numbers:
    """Whole numbers from 0 up: one column of the chosen rows."""

    planes: Sequence[int]
    mask: int

    @classmethod
    def of(cls, values: Sequence[int]) -> "Numbers":
        width = max(values, default=0).bit_length() or 1
        return cls(unpack(pack(values, width), width, range(width)), (1 << len(values)) - 1)

    def __add__(self, other: "Numbers") -> "Numbers":
        """Those of both."""
        shift, planes = self.mask.bit_length(), [plane & self.mask for plane in self.planes]
        planes += [0] * (len(other.planes) - len(planes))
        for bit, plane in enumerate(other.planes):
            planes[bit] |= plane << shift
        return Numbers(planes, self.mask | other.mask << shift)

    @cached_property
    def count(self) -> int:
        return self.mask.bit_count()

    @property
    def total(self) -> int:
        return sum((plane & self.mask).bit_count() << bit for bit, plane in enumerate(self.planes))

    @property
    def largest(self) -> int:
        return self.ranked(self.count - 1) if self.mask else 0

    def ranked(self, rank: int) -> int:
        """The one that would stand there if they were sorted, counting from 0."""
        return self._descend(self.mask, self.count, rank, len(self.planes), rank)[0]

    def neighbours(self, rank: int) -> tuple[int, int]:
        """That one and the next, which are found together for as long as their bits agree."""
        return self._descend(self.mask, self.count, rank, len(self.planes), rank + 1)

    def _descend(self, mask: int, count: int, rank: int, bits: int, other: int) -> tuple[int, int]:
        value = 0
        for bit in reversed(range(bits)):
            if ones := mask & self.planes[bit]:
                zeros = 0 if count == 1 else count - ones.bit_count()
                if other < zeros:
                    mask, count = mask ^ ones, zeros
                elif rank >= zeros:
                    mask, count, rank, other = ones, count - zeros, rank - zeros, other - zeros
                    value |= 1 << bit
                else:
                    low = self._descend(mask ^ ones, zeros, rank, bit, rank)[0]
                    return value | low, value | 1 << bit | self._descend(ones, count - zeros, 0, bit, 0)[0]
        return value, value

    def above(self, limit: int) -> int:
        """The mask of those that are greater."""
        if limit < 0:
            return self.mask
        greater, equal = 0, 0 if limit >> len(self.planes) else self.mask
        for bit in reversed(range(len(self.planes))):
            if limit >> bit & 1:
                equal &= self.planes[bit]
            elif ones := equal & self.planes[bit]:
                greater, equal = greater | ones, equal ^ ones
        return greater

    def by_value(self) -> dict[int, int]:
        """The mask of each value that there is, lowest first."""
        masks = {0: self.mask} if self.mask else {}
        for plane in reversed(self.planes):
            halves = {}
            for value, mask in masks.items():
                ones = mask & plane
                if ones != mask:
                    halves[2 * value] = mask ^ ones
                if ones:
                    halves[2 * value + 1] = ones
            masks = halves
        return masks
