"""Puts a period together from its packed days. What is missing or out of date there is read from the tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from approvals.fatigue import changes, loading, rolling
from approvals.fatigue.backlog import Backlog
from approvals.fatigue.changes import Changes
from approvals.fatigue.history import DECISIONS, SOURCES, History
from approvals.fatigue.loading import Wait
from approvals.fatigue.models import PackedDay, Rollup
from approvals.fatigue.periods import Period
from approvals.fatigue.records import ARRIVALS, DECIDED, ENDED, Arrivals, Block, Layout, Names
from approvals.fatigue.rows import Rows, Table
from approvals.fatigue.viewpoint import Viewpoint
from approvals.runtime import binary

Part = PackedDay.Part


@dataclass(frozen=True)
class Reader:
    viewpoint: Viewpoint
    zone: ZoneInfo

    def history(self, period: Period, sources: Collection[str] = SOURCES) -> History:
        """Those of its parts that aren't among `sources` may be left empty."""
        viewpoint, person = self.viewpoint, self.viewpoint.person
        wanted = [Part.DECISIONS] if set(DECISIONS) & set(sources) else []
        wanted += [part for part in (Part.ENDED, Part.ARRIVALS) if part in sources and not person]
        days = range(period.first.toordinal(), period.last.toordinal() + 1)
        stored = self._sound(self._days.filter(part__in=wanted, day__range=(days[0], days[-1])))

        def table(part: str, layout: Layout) -> Rows:
            blocks = stored[part]
            if part in wanted:
                gaps = list(self._gaps(days, blocks))
                blocks = sorted(
                    [*blocks, *(self._read(part, gap, period) for gap in gaps)], key=lambda b: b.day
                )
                blocks += [self._late_arrivals(period, stored[part])] if part == Part.ARRIVALS else []
            return Table(layout, blocks, self._names, viewpoint.name_of, partial(self._ids, part)).rows

        decided = table(Part.DECISIONS, DECIDED)
        decided = decided.having("reviewer", person.username) if person else decided
        return History(
            period,
            gate=decided.having("source", "gate", *(["waiting"] if viewpoint.reader_reviews else [])),
            drills=decided.having("source", "drills"),
            blind=decided.having("source", "blind"),
            ended=table(Part.ENDED, ENDED).where(revised=False),
            arrivals=table(Part.ARRIVALS, ARRIVALS),
        )

    def backlogs(self, periods: Sequence[Period]) -> list[Backlog]:
        """At the end of each period, or now if that is sooner."""
        now = timezone.now()
        times = {period.last.toordinal(): min(period.end, now) for period in periods}
        if self.viewpoint.person:
            return [Backlog(at, []) for at in times.values()]
        since: dict[int, list[int]] = {day: [] for day in times if day < self._first_day}
        for block in self._sound(self._days.filter(part=Part.BACKLOG, day__in=times))[Part.BACKLOG]:
            since[block.day] = [each for (each,) in rolling.SINCE.iter_unpack(block.planes)]
        left = [at for day, at in times.items() if day not in since]
        waits = loading.waits(self.viewpoint.workspace.id, min(left), max(left)) if left else []
        return [
            Backlog(at, [*(since[day] if day in since else _since(waits, at)), *_since(self._drills, at)])
            for day, at in times.items()
        ]

    def waiting(self, period: Period) -> list[Wait]:
        """The reviews of its backlog."""
        at = min(period.end, timezone.now())
        return loading.open_at([*loading.waits(self.viewpoint.workspace.id, at, at), *self._drills], at)

    @cached_property
    def _head(self) -> Rollup | None:
        return Rollup.objects.filter(
            pk=self.viewpoint.workspace.id, basis=rolling.basis_of(self.zone)
        ).first()

    @cached_property
    def _changes(self) -> Changes:
        return changes.between(self._head.pk, self.zone, self._head.through) if self._head else Changes()

    @cached_property
    def _names(self) -> Names:
        return Names(self._head.names if self._head else {})

    @cached_property
    def _first_day(self) -> int:
        return min(self._head.first_day, self._changes.first_day) if self._head else 0

    @cached_property
    def _drills(self) -> list[Wait]:
        return loading.waiting_drills(self.viewpoint.workspace.id) if self.viewpoint.reader_reviews else []

    @property
    def _days(self) -> QuerySet[PackedDay]:
        return self._head.days.all() if self._head else PackedDay.objects.none()

    def _sound(self, rows: QuerySet[PackedDay]) -> dict[str, list[Block]]:
        """A block that is newer than the head may use names, and count arrivals, that the head doesn't."""
        found: dict[str, list[Block]] = defaultdict(list)
        rows = rows.filter(version__lte=self._head.version if self._head else 0)
        for part, day, planes, links in binary.values_of(rows, "part", "day", "planes", "links"):
            if (part, day) not in self._changes.stale:
                found[part].append(Block(day, bytes(planes), bytes(links)))
        return found

    def _gaps(self, days: range, blocks: Iterable[Block]) -> Iterator[Period]:
        start = max(days.start, self._first_day)
        for stop in (*sorted(block.day for block in blocks), days.stop):
            if start < stop:
                yield Period(date.fromordinal(start), date.fromordinal(stop - 1), self.zone)
            start = stop + 1

    def _read(self, part: str, gap: Period, whole: Period) -> Block:
        viewpoint, names = self.viewpoint, self._names
        if part == Part.DECISIONS:
            return DECIDED.pack(
                gap.first, list(loading.decisions(viewpoint.decisions(gap), self.zone)), names
            )
        if part == Part.ENDED:
            return ENDED.pack(gap.first, list(loading.ended(viewpoint.workspace.id, gap)), names)
        return ARRIVALS.pack(
            gap.first, loading.arrivals(viewpoint.proposals(gap), gap.cut(whole.step)), names
        )

    def _late_arrivals(self, period: Period, stored: Iterable[Block]) -> Block:
        days = {block.day for block in stored}
        rows = [row for row in self._changes.arrivals if row.day.toordinal() in days]
        rows += [
            Arrivals(drill.since.astimezone(self.zone).date(), drill.agent.hex, False, 1, drill=True)
            for drill in self._drills
            if period.start <= drill.since < period.end
        ]
        return ARRIVALS.pack(period.first, rows, self._names)

    def _ids(self, part: str, days: Collection[int]) -> dict[int, bytes]:
        rows = self._days.filter(part=part, day__in=days, rollup__basis=rolling.basis_of(self.zone))
        return {day: bytes(ids) for day, ids in rows.values_list("day", "ids")}


def _since(waits: Sequence[Wait], at: datetime) -> list[int]:
    return [loading.microseconds(wait.since) for wait in loading.open_at(waits, at)]
