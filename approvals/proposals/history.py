"""The queue's history, which only grows. Each way of reading it starts from an index that ends the search early."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.proposals.catalogue.finding import Candidates
from approvals.proposals.models import Proposal, Revision
from approvals.runtime.sifting import sifted

MOST_CANDIDATES = 5000  # Where there are more, reading in order meets a page of them as soon.


@dataclass(frozen=True)
class History:
    workspace_id: UUID
    narrow: Callable[
        [QuerySet[Proposal]], QuerySet[Proposal]
    ]  # To those that have ended, and pass the filters.
    marks: Collection[int]  # Of the filters.
    order: list[str]

    def __getitem__(self, part: slice) -> list[Proposal]:
        if self.marks and (found := self._by_catalogue(part)) is not None:
            return found
        own = self.narrow(Proposal.objects.filter(workspace=self.workspace_id))
        if self._is_by_time:
            return list(self._rows(Q(pk__in=own.order_by(*self.order, "pk").values("pk")[part])))
        # Most have no size and no risk, and so are in the order of time. An index of revisions holds the rest.
        first = self.order[0].replace("current__", "")
        column, is_own = first.lstrip("-"), own.filter(pk=OuterRef("proposal"), current=OuterRef("pk"))
        plain = (
            own.filter(**{f"current__{column}": 0}).order_by("state_since", "pk").values_list("pk", flat=True)
        )
        revisions = Revision.objects.filter(sifted(Q(Exists(is_own))), **{f"{column}__gt": 0})
        others = revisions.values_list("proposal", flat=True)
        others = others.order_by(first, "proposal__state_since", "proposal_id")
        # Read apart, since PostgreSQL would try each proposal against an OR of the two.
        return list(self._rows(Q(pk__in=[*plain[: part.stop], *others[: part.stop]]))[part])

    @property
    def _is_by_time(self) -> bool:
        return self.order[0].endswith("state_since")

    def _by_catalogue(self, part: slice) -> list[Proposal] | None:
        """None where it would not help."""
        candidates = Candidates(self.workspace_id, [[mark] for mark in self.marks])
        newest_first = self.order[0].startswith("-")
        if not candidates.is_usable:
            return None
        stream, indexes = candidates.indexes(newest_first=newest_first), list[int]()
        # They come in the order of time. For any other, all must be read.
        size = 2 * part.stop if self._is_by_time else MOST_CANDIDATES
        while size <= MOST_CANDIDATES:
            indexes += islice(stream, size - len(indexes))
            is_all = len(indexes) < size
            if not (is_all or self._is_by_time):
                break
            which = candidates.among(indexes, with_latest=is_all or newest_first)
            found = list(self.narrow(self._rows(which))[part])
            if is_all or len(found) == part.stop - (part.start or 0):
                return found
            size *= 4
        return None

    def _rows(self, which: Q) -> QuerySet[Proposal]:
        return Proposal.objects.filter(which).select_related("current", "agent").order_by(*self.order, "pk")
