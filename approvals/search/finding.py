"""Finds entries in the order of the log, a page at a time."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from django.db.models import Q, Subquery

from approvals.accounts.models import Workspace
from approvals.search import filters, spans
from approvals.search.sources import Numbers, Source, Way, everything, joined, narrowed
from ledger.models import Entry, Log

FIRST_EFFORT, MOST_EFFORT = 4000, 256_000  # Rows that one step may read of an index.
BATCH = 500


@dataclass(frozen=True)
class Page:
    entries: list[Entry]  # Newest first.
    newer: int | None  # The cursors, where there is more that way.
    older: int | None


class Search:
    """Of the log as it is now: what is appended later is left out."""

    def __init__(self, workspace: Workspace, given: Mapping[str, Any], hidden: Collection[str] = ()) -> None:
        """Raises Problem for a filter that makes no sense. Entries about `hidden` subjects are left out."""
        self.workspace, self.log = workspace, Log.objects.get(id=workspace.id)
        typed = filters.clean(given)
        sources, (since, until) = filters.sources_of(workspace, typed), filters.period_of(typed)
        self._filters = narrowed(workspace.id, joined(sources))
        period = (Q(time__gte=since) if since else Q()) & (Q(time__lt=until) if until else Q())
        tests = (reduce(operator.or_, (source.test for source in each)) for each in self._filters)
        self._test = reduce(operator.and_, tests, period & (~Q(subject__in=hidden) if hidden else Q()))
        self._span = spans.around(self.log, since, until)

    def page(self, size: int, *, before: int | None = None, after: int | None = None) -> Page:
        if after is not None:
            found = self._find(self._above(after), size + 1)
            if len(found) > size:
                found = found[size - 1 :: -1]
                has_older = self._find(self._below(found[-1]), 1)
                return Page(self._load(found), found[0], found[-1] if has_older else None)
            before = None  # The newest page is always a full one.
        found = self._find(self._below(self._span.stop if before is None else before), size + 1)
        top = found[0] if found else (before or 0) - 1
        has_newer = before is not None and self._find(self._above(top), 1)
        older = found[size - 1] if len(found) > size else None
        return Page(self._load(found[:size]), top if has_newer else None, older)

    def batches(self, *, newest_first: bool = False, limit: int | None = None) -> Iterator[list[Entry]]:
        """Holds no cursor or transaction between two, so any thread may ask for the next."""
        left = self._span[::-1] if newest_first else self._span
        wanted = len(left) if limit is None else limit
        while found := self._find(left, min(BATCH, wanted)):
            yield self._load(found)
            if len(found) < BATCH:
                return
            left, wanted = left[left.index(found[-1]) + 1 :], wanted - len(found)

    def _above(self, index: int) -> range:
        return range(max(index + 1, self._span.start), self._span.stop)

    def _below(self, index: int) -> range:
        return range(self._span.start, min(index, self._span.stop))[::-1]

    def _find(self, indexes: range, limit: int) -> list[int]:
        """Each step follows the filter that gets furthest for the effort, and tests the others as it goes."""
        way, effort, found = Way(self.log.id, indexes), FIRST_EFFORT, list[int]()
        while way.indexes and len(found) < limit:
            reach, sources = self._furthest(way, effort)
            step, wanted = way.cut(reach), limit - len(found)
            queries = [each.find(step, self._test, effort) for each in sources] or [
                everything(step, self._test)
            ]
            hits = self._in_any([query[:wanted] for query in queries])
            found += sorted(hits, reverse=indexes.step < 0)[:wanted]
            way, effort = way.skip(reach), min(4 * effort, MOST_EFFORT)
        return found

    def _furthest(self, way: Way, effort: int) -> tuple[int, list[Source]]:
        """With no sources, where reading the log itself gets as far."""
        whole = len(way.indexes)
        best: tuple[int, list[Source]] = (min(effort, whole), [])
        if not self._filters or whole <= effort:
            return best
        probes = [Subquery(source.probe(way, effort)) for sources in self._filters for source in sources]
        answers = iter(Log.objects.values_list(*probes).get(id=self.log.id))
        for sources in self._filters:
            ends = [(source, next(answers)) for source in sources]
            reach = min(whole if end is None else source.reach(way, effort, end) for source, end in ends)
            best = (reach, sources) if reach > best[0] else best
        return best

    def _in_any(self, queries: Sequence[Numbers]) -> set[int]:
        if len(queries) == 1:
            return set(queries[0])
        # SQLite takes no limit within a union, except in a subquery.
        first, *rest = (self.log.entries.filter(index__in=q).values_list("index", flat=True) for q in queries)
        return set(first.union(*rest, all=True))

    def _load(self, indexes: list[int]) -> list[Entry]:
        rows = {entry.index: entry for entry in self.log.entries.filter(index__in=indexes).defer("hashes")}
        return [rows[index] for index in indexes]
