"""Sets of packed rows, which can be narrowed, split and counted without unpacking them."""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import accumulate, chain, compress, islice, repeat
from operator import add
from typing import Any
from uuid import UUID

from approvals.fatigue import bits
from approvals.fatigue.bits import Numbers
from approvals.fatigue.records import ID_BYTES, LINK, LINKED, NAMED, Block, Layout, Names


@dataclass(eq=False)
class Table:
    layout: Layout
    blocks: Sequence[Block]  # In the order of time.
    names: Names
    label: Callable[[str, str], str] = lambda column, value: value
    fetch_ids: Callable[[Collection[int]], Mapping[int, bytes]] = lambda days: {}
    _planes: dict[str, list[int]] = field(default_factory=dict)
    _groups: dict[str, dict[Any, int]] = field(default_factory=dict)
    _repeats: dict[tuple[str, int, int], int] = field(default_factory=dict)

    @property
    def rows(self) -> "Rows":
        return Rows(self, self.flag("present"))

    def planes(self, column: str) -> list[int]:
        if column not in self._planes:
            self._planes[column] = bits.unpack(self._packed, self.layout.width, self.layout.spans[column])
        return self._planes[column]

    def flag(self, column: str) -> int:
        return next(iter(self.planes(column)), 0)

    def groups(self, column: str) -> dict[Any, int]:
        """The mask of each value. A row with several rules or types is under each."""
        if column not in self._groups:
            masks: dict[Any, int] = Numbers(self.planes(column), self.flag("present")).by_value()
            if column in NAMED:
                values, numbered, masks = self.names.of(column), masks, defaultdict(int)
                for number, mask in numbered.items():
                    value = values[number]
                    for each in value if isinstance(value, tuple) else (self.label(column, value),):
                        masks[each] |= mask
            self._groups[column] = dict(masks)
        return self._groups[column]

    def keys(self, column: str, mask: int) -> Iterator[tuple[int, int]]:
        """The subject or the review of each of these rows that is shared, and its place. Any other's is its own."""
        keys = self._links[1 + LINKED.index(column) :: 1 + len(LINKED)]
        chosen = bits.among(mask, self._shared, self._starts[-1])
        return zip(compress(keys, chosen), compress(self._shared, chosen), strict=True)

    def repeats(self, column: str, shared: int, best: int) -> int:
        """The mask of those that `Rows.distinct` leaves out. Several figures ask it of the same rows."""
        if (asked := (column, shared, best)) not in self._repeats:
            kept = dict(self.keys(column, shared ^ best))
            kept.update(self.keys(column, best))
            self._repeats[asked] = shared ^ bits.mask_of(kept.values(), shared.bit_length())
        return self._repeats[asked]

    def ids(self, places: Iterable[int]) -> list[UUID]:
        """A day's rows are only added to, so a place holds even if its block has been made again since."""
        found = [(bisect_right(self._starts, place) - 1, place) for place in places]
        stored = self.fetch_ids({self.blocks[number].day for number, _ in found})
        ids = []
        for number, place in found:
            block, at = self.blocks[number], (place - self._starts[number]) * ID_BYTES
            ids.append((block.ids or stored.get(block.day, b""))[at : at + ID_BYTES])
        return [UUID(bytes=id) for id in ids if id]

    @cached_property
    def _packed(self) -> bytes:
        return b"".join(block.planes for block in self.blocks)

    @cached_property
    def _links(self) -> tuple[int, ...]:
        links = b"".join(block.links for block in self.blocks)
        return struct.unpack(f"<{len(links) // 8}q", links)

    @cached_property
    def _shared(self) -> list[int]:
        """Their places, in order."""
        counts = (len(block.links) // LINK.size for block in self.blocks)
        starts = chain.from_iterable(map(repeat, self._starts, counts))
        return list(map(add, self._links[:: 1 + len(LINKED)], starts))

    @cached_property
    def _starts(self) -> list[int]:
        return list(
            accumulate((8 * len(block.planes) // self.layout.width for block in self.blocks), initial=0)
        )


@dataclass(frozen=True)
class Rows:
    table: Table
    mask: int

    def __len__(self) -> int:
        return self.mask.bit_count()

    def __bool__(self) -> bool:
        return bool(self.mask)

    def __and__(self, other: "Rows") -> "Rows":
        return self._only(other.mask)

    def __or__(self, other: "Rows") -> "Rows":
        return Rows(self.table, self.mask | other.mask)

    def __sub__(self, other: "Rows") -> "Rows":
        return Rows(self.table, self.mask ^ self.mask & other.mask)

    def __getitem__(self, part: slice) -> list[UUID]:
        """Their ids, the latest first."""
        return self.table.ids(islice(bits.places(self.mask), part.start, part.stop))

    @property
    def none(self) -> "Rows":
        return Rows(self.table, 0)

    def where(self, **flags: bool) -> "Rows":
        mask = self.mask
        for column, wanted in flags.items():
            ones = mask & self.table.flag(column)
            mask = ones if wanted else mask ^ ones
        return Rows(self.table, mask)

    def having(self, column: str, *values: object) -> "Rows":
        groups, mask = self.table.groups(column), 0
        for value in values:
            mask |= groups.get(value, 0)
        return self._only(mask)

    def above(self, column: str, limit: int) -> "Rows":
        return Rows(self.table, self.numbers(column).above(limit))

    def after(self, day: date) -> "Rows":
        return self.above("day", day.toordinal())

    def split(self, column: str) -> dict[Any, "Rows"]:
        """Without empty groups. Days are ordinals, and numbers come in order."""
        groups = self.table.groups(column) if self.mask else {}
        return {value: rows for value, mask in groups.items() if (rows := self._only(mask))}

    def numbers(self, column: str) -> Numbers:
        return Numbers(self.table.planes(column) if self.mask else [], self.mask)

    def distinct(self, column: str, prefer: "Rows | None" = None) -> "Rows":
        """One for each subject or review: the last of those that are preferred, or else the last."""
        if not (shared := self.where(shared=True)):
            return self
        best = shared & prefer if prefer else shared
        return Rows(self.table, self.mask ^ self.table.repeats(column, shared.mask, best.mask))

    def akin_to(self, others: "Rows", column: str) -> "Rows":
        """Those with the subject or review of one of the others."""
        theirs = dict(self.table.keys(column, others.mask))
        places = (place for key, place in self.table.keys(column, (self - others).mask) if key in theirs)
        return self._only(others.mask | bits.mask_of(places, self.mask.bit_length()))

    def _only(self, mask: int) -> "Rows":
        return Rows(self.table, self.mask & mask)
