"""The ways in which an index leads to entries.

A planner can't tell a rare value from a common one here, so each query is written to leave it one index.
"""

from dataclasses import dataclass, replace
from typing import Protocol
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from approvals.proposals.models import Term
from approvals.runtime.sifting import sifted
from ledger.models import Entry


@dataclass(frozen=True)
class Way:
    """A stretch of a log, and the direction in which it is read."""

    log_id: UUID
    indexes: range

    def cut(self, length: int) -> "Way":
        return Way(self.log_id, self.indexes[:length])

    def skip(self, length: int) -> "Way":
        return Way(self.log_id, self.indexes[length:])

    def first(self, rows: QuerySet[Entry], limit: int, *, by_index: bool = True) -> list[int]:
        order = F("index") if by_index else F("index") + 0
        rows = rows.filter(index__range=sorted((self.indexes[0], self.indexes[-1])))
        rows = rows.order_by(order.asc() if self.indexes.step > 0 else order.desc())
        return list(rows.values_list("index", flat=True)[:limit])


class Source(Protocol):
    @property
    def test(self) -> Q:
        """Whether an entry is one of its own."""

    def reach(self, way: Way, effort: int) -> int:
        """How much of the way it covers by reading about that many rows."""

    def find(self, way: Way, test: Q, limit: int, effort: int) -> list[int]:
        """The first of its entries that pass the test."""


class Everything:
    test = Q()

    def reach(self, way: Way, effort: int) -> int:
        return min(effort, len(way.indexes))

    def find(self, way: Way, test: Q, limit: int, effort: int) -> list[int]:
        return way.first(Entry.objects.filter(sifted(test), log=way.log_id), limit)


@dataclass(frozen=True)
class Column:
    """Entries of one kind, actor or subject, which their index holds in order."""

    name: str
    value: str

    @property
    def test(self) -> Q:
        return Q(**{self.name: self.value})

    def reach(self, way: Way, effort: int) -> int:
        found = way.first(self._rows(way), effort)
        return way.indexes.index(found[-1]) + 1 if len(found) == effort else len(way.indexes)

    def find(self, way: Way, test: Q, limit: int, effort: int) -> list[int]:
        return way.first(self._rows(way).filter(sifted(test & Q(log=way.log_id))), limit)

    def _rows(self, way: Way) -> QuerySet[Entry]:
        # The index of subjects spans all logs.
        return Entry.objects.filter(self.test, Q() if self.name == "subject" else Q(log=way.log_id))


@dataclass(frozen=True)
class Proposals:
    """The entries of the proposals that have one of these terms.

    A proposal can get an entry at any time, so no index has them in order. For few proposals all are read and
    sorted. For many, the log is read in order, and each entry's proposal is looked up.
    """

    keys: tuple[int, ...]
    also: tuple[tuple[int, ...], ...] = ()  # The search wants one of each of these too.

    @property
    def test(self) -> Q:
        return Q(Exists(self._terms.filter(subject=OuterRef("subject"))))

    def reach(self, way: Way, effort: int) -> int:
        return len(way.indexes) if self._are_few(effort) else Everything().reach(way, effort)

    def find(self, way: Way, test: Q, limit: int, effort: int) -> list[int]:
        if len(way.indexes) <= effort:
            return Everything().find(way, test, limit, effort)
        terms = self._terms
        for keys in self.also:  # Once for a proposal, and not for each of its entries.
            terms = terms.filter(sifted(Proposals(keys).test))
        rows = Entry.objects.filter(subject__in=terms.values("subject"))
        return way.first(rows.filter(sifted(test & Q(log=way.log_id))), limit, by_index=False)

    @property
    def _terms(self) -> QuerySet[Term]:
        return Term.objects.filter(key__in=self.keys)

    def _are_few(self, effort: int) -> bool:
        most = max(1, effort // 4)  # Each has several entries.
        return len(self._terms.values_list("key", flat=True)[: most + 1]) <= most


def joined(filters: list[list[Source]]) -> list[list[Source]]:
    """Tells each source of proposals which terms the other filters demand of a proposal."""
    demanded = [
        first.keys
        for first, *rest in filters
        # What is about a target or a task is about no proposal, but what an agent did may be.
        if isinstance(first, Proposals) and all(isinstance(s, Column) and s.name == "subject" for s in rest)
    ]
    return [
        [
            replace(s, also=tuple(keys for keys in demanded if keys != s.keys))
            if isinstance(s, Proposals)
            else s
            for s in sources
        ]
        for sources in filters
    ]
