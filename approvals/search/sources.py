"""The ways in which an index leads to entries.

A planner can't tell a rare value from a common one here, so each query is written to leave it one index.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol
from uuid import UUID

from django.db.models import F, Q, QuerySet, Value

from approvals.proposals.catalogue import marks
from approvals.proposals.catalogue.finding import Candidates
from approvals.runtime.sifting import sifted
from approvals.search.traits import Trait
from ledger.models import Entry

MOST_CANDIDATES = 1000  # Where there are more, reading in order meets a page of them as soon.

Numbers = QuerySet[Any, int]


@dataclass(frozen=True)
class Way:
    """A stretch of a log, and the direction in which it is read."""

    log_id: UUID
    indexes: range

    def cut(self, length: int) -> "Way":
        return Way(self.log_id, self.indexes[:length])

    def skip(self, length: int) -> "Way":
        return Way(self.log_id, self.indexes[length:])

    def along(self, rows: QuerySet[Entry], *, by_index: bool = True) -> Numbers:
        order = F("index") if by_index else F("index") + 0
        rows = rows.filter(index__range=sorted((self.indexes[0], self.indexes[-1])))
        rows = rows.order_by(order.asc() if self.indexes.step > 0 else order.desc())
        return rows.values_list("index", flat=True)


class Source(Protocol):
    @property
    def test(self) -> Q:
        """Whether an entry is one of its own."""

    def probe(self, way: Way, effort: int) -> Numbers:
        """A number from the row at which that effort runs out. There is none if it covers the whole way."""

    def reach(self, way: Way, effort: int, probed: int) -> int:
        """How much of the way it covers, where the probe found that number."""

    def find(self, way: Way, test: Q, effort: int) -> Numbers:
        """Its entries that pass the test, in order."""


Filters = list[list[Source]]  # An entry must come from one source in each list.


def everything(way: Way, test: Q) -> Numbers:
    return way.along(Entry.objects.filter(sifted(test), log=way.log_id))


@dataclass(frozen=True)
class Column:
    """Entries of one kind, actor or subject, which their index holds in order."""

    name: str
    value: str

    @property
    def test(self) -> Q:
        return Q(**{self.name: self.value})

    def probe(self, way: Way, effort: int) -> Numbers:
        return way.along(self._rows(way))[effort - 1 : effort]

    def reach(self, way: Way, effort: int, probed: int) -> int:
        return way.indexes.index(probed) + 1

    def find(self, way: Way, test: Q, effort: int) -> Numbers:
        return way.along(self._rows(way).filter(sifted(test & Q(log=way.log_id))))

    def _rows(self, way: Way) -> QuerySet[Entry]:
        # The index of subjects spans all logs.
        return Entry.objects.filter(self.test, Q() if self.name == "subject" else Q(log=way.log_id))


@dataclass(frozen=True)
class Subjects:
    """Entries about any of many subjects. With a `Column` each, the queries would grow as the square."""

    values: Sequence[str]

    @property
    def test(self) -> Q:
        return Q(subject__in=self.values)

    def probe(self, way: Way, effort: int) -> Numbers:
        return Entry.objects.filter(self.test).values_list(Value(0), flat=True)[effort - 1 : effort]

    def reach(self, way: Way, effort: int, probed: int) -> int:
        return effort

    def find(self, way: Way, test: Q, effort: int) -> Numbers:
        if len(way.indexes) <= effort:
            return everything(way, test)
        return way.along(Entry.objects.filter(self.test, sifted(test & Q(log=way.log_id))), by_index=False)


@dataclass(frozen=True)
class Proposals:
    """The entries of the proposals that have a trait.

    A proposal can get an entry at any time, so no index has them in order. For few proposals all are read and
    sorted. For many, the log is read in order, and each entry's proposal is looked up.
    """

    trait: Trait
    also: tuple[Trait, ...] = ()  # The search wants these too.
    among: QuerySet[Any, Any] | None = None  # A few subjects, where no other can have them all.

    @property
    def test(self) -> Q:
        return self.trait.test("subject")

    def probe(self, way: Way, effort: int) -> Numbers:
        most = max(1, effort // 4)  # Each has several entries.
        rows = self.trait.rows if self.among is None else self.trait.rows.none()
        return rows.values_list(Value(0), flat=True)[most : most + 1]

    def reach(self, way: Way, effort: int, probed: int) -> int:
        return effort

    def find(self, way: Way, test: Q, effort: int) -> Numbers:
        if len(way.indexes) <= effort:
            return everything(way, test)
        # Once for a proposal, and not for each of its entries.
        subjects = self.trait.rows.filter(sifted(*(each.test("about") for each in self.also))).values("about")
        rows = Entry.objects.filter(subject__in=subjects if self.among is None else self.among)
        return way.along(rows.filter(sifted(test & Q(log=way.log_id))), by_index=False)


def joined(filters: Filters) -> Filters:
    """Tells each source of proposals which traits the other filters demand of a proposal.

    No other source of those filters can match instead: an agent acts only on proposals of its own.
    """
    return _changing(
        filters, lambda s: replace(s, also=tuple(t for t in _traits(filters) if t is not s.trait))
    )


def narrowed(workspace_id: UUID, filters: Filters) -> Filters:
    """Traits that are each common may be rare together, which only the catalogue can tell."""
    known = [list(map(marks.of_term, trait.keys)) for trait in _traits(filters) if trait.keys]
    wanted = [choice for its in known for choice in zip(*its, strict=True)]
    if len(known) < 2 or not (candidates := Candidates(workspace_id, wanted)).is_usable:
        return filters
    found = list(islice(candidates.indexes(newest_first=True), MOST_CANDIDATES + 1))
    if len(found) > MOST_CANDIDATES:
        return filters
    return _changing(filters, lambda source: replace(source, among=candidates.subjects(found)))


def _traits(filters: Filters) -> list[Trait]:
    return [source.trait for sources in filters for source in sources if isinstance(source, Proposals)]


def _changing(filters: Filters, change: Callable[[Proposals], Proposals]) -> Filters:
    return [[change(s) if isinstance(s, Proposals) else s for s in sources] for sources in filters]
