"""Where in the ledger the proposals with some marks ended."""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import reduce
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.proposals.catalogue import building, marks
from approvals.proposals.catalogue.models import STRETCH, Catalogue, Posting
from approvals.proposals.models import Proposal
from approvals.proposals.states import State
from approvals.proposals.subjects import Subject, proposals_in
from ledger.models import Entry


class Candidates:
    def __init__(self, workspace_id: UUID, wanted: Collection[Collection[int]]) -> None:
        """A proposal must have one mark of each of the `wanted`."""
        self._workspace_id, self._wanted = workspace_id, wanted
        self._entries = Entry.objects.filter(log=workspace_id)
        self._through = (
            Catalogue.objects.filter(pk=workspace_id).values_list("through", flat=True).first() or 0
        )
        self._stretches: dict[int, dict[int, bytes]] = defaultdict(dict)
        every = {mark for choice in wanted for mark in choice}
        postings = Posting.objects.filter(catalogue=workspace_id, mark__in=every)
        for stretch, mark, bits in postings.values_list("stretch", "mark", "bits") if self._through else ():
            self._stretches[stretch][mark] = bytes(bits)

    @property
    def is_usable(self) -> bool:
        """Not while the catalogue is far behind."""
        return bool(self._through) and not self._entries.filter(index=self._through + STRETCH).exists()

    def indexes(self, *, newest_first: bool) -> Iterator[int]:
        for number in sorted(self._stretches, reverse=newest_first):
            postings, bits = self._stretches[number], -1
            # A set, since a value's two marks mostly have the same postings.
            choices = {
                tuple(postings[mark] for mark in choice if mark in postings) for choice in self._wanted
            }
            for packed in sorted(choices, key=lambda its: sum(map(len, its))):  # The shortest rules out most.
                if not (bits := bits & reduce(operator.or_, map(marks.unpack, packed), 0)):
                    break
            while bits:
                place = (bits if newest_first else bits & -bits).bit_length() - 1
                bits ^= 1 << place
                yield number * STRETCH + place

    def among(self, indexes: Collection[int], *, with_latest: bool) -> Q:
        """The proposals that ended there and, `with_latest`, all that the catalogue has yet to reach."""
        ids = proposals_in(self._entries.filter(index__in=indexes))
        return Q(pk__in=ids.union(proposals_in(self._latest), all=True) if with_latest else ids)

    def subjects(self, indexes: Collection[int]) -> QuerySet[Any, Any]:
        """Of the proposals that ended there, and of all that it can't speak for, as a subquery."""
        states = [state for state in State if state not in building.AT_REST]
        unfinished = Proposal.objects.filter(workspace=self._workspace_id, state__in=states)
        ended = self._entries.filter(index__in=indexes).values("subject")
        return self._latest.values("subject").union(ended, unfinished.values(its=Subject("id")), all=True)

    @property
    def _latest(self) -> QuerySet[Entry]:
        return self._entries.filter(kind__in=building.ENDINGS, index__gte=self._through)
