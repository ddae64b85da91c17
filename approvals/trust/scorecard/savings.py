"""The reviews that standings waived, and the faults that got through with them."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, Q, QuerySet, Value, When

from approvals.proposals.models import Proposal
from approvals.runtime.sifting import sifted
from approvals.trust import assessing
from approvals.trust.assessing import CatchRate
from approvals.trust.models import Tally
from approvals.trust.scorecard import tallying

FEWEST_SAMPLED = 20
_Z = 1.959964

_AT_TRUSTED = Q(is_trusted=True)
_FAULTY = (Q(found_blind=True) | Q(had_incident=True) | Q(was_undone=True)) & Q(is_excused=False)
_SAMPLED = _AT_TRUSTED & Q(was_read=True)
PARTS = {
    "saved": Q(),
    "found": _FAULTY,
    "trusted": _AT_TRUSTED,
    "trusted_found": _AT_TRUSTED & _FAULTY,
    "sampled": _SAMPLED,
    "sampled_faults": _SAMPLED & Q(found_blind=True, is_excused=False),
}


@dataclass(frozen=True)
class Estimate:
    """Of the trusted work, how much would show a fault if all of it were reviewed blind."""

    likely: int
    low: int
    high: int
    allowing_for_misses: int  # The high end, scaled up for the faults that reviewers miss.


@dataclass(frozen=True)
class Savings:
    workspace_id: UUID
    start: datetime | None
    end: datetime
    agents: set[UUID]  # That ever had a standing.
    excused: set[str]  # Proposals, by a dispute.

    def rows(self, part: str) -> QuerySet[Proposal]:
        """What landed on a standing's word alone."""
        if self._tally is None or part == "saved":
            rows = Proposal.objects.filter(self._period, workspace=self.workspace_id, agent__in=self.agents)
        else:
            noted = self._noted(self._tally).filter(PARTS[part]).values("proposal")
            rows = self._among(noted.union(self._unsettled(self._tally), all=True))
        return self._marked(rows).filter(PARTS[part])

    @cached_property
    def counts(self) -> dict[str, int]:
        parts: list[QuerySet[Any]] = [self.rows("saved")]
        if tally := self._tally:
            parts = [self._noted(tally), self._marked(self._among(self._unsettled(tally)))]
        sums = [
            rows.aggregate(**{name: Count("pk", filter=q or None) for name, q in PARTS.items()})
            for rows in parts
        ]
        return {name: sum(each[name] for each in sums) for name in PARTS}

    @cached_property
    def _tally(self) -> Tally | None:
        return Tally.objects.filter(pk=self.workspace_id).first()

    @property
    def _period(self) -> Q:
        return Q(created_at__lt=self.end) & (Q(created_at__gte=self.start) if self.start else Q())

    def _unsettled(self, tally: Tally) -> QuerySet[Any, Any]:
        """The ids of those that the tally can't answer for."""
        excused = Proposal.objects.filter(pk__in=self.excused).values("pk")
        return tallying.touched(self.workspace_id, tally.through).union(excused, all=True)

    def _noted(self, tally: Tally) -> QuerySet[Any]:
        rows = tally.waived.filter(self._period).exclude(proposal__in=self._unsettled(tally))
        return rows.alias(is_excused=Value(False))

    def _among(self, ids: QuerySet[Any, Any]) -> QuerySet[Proposal]:
        return Proposal.objects.filter(sifted(self._period, workspace=self.workspace_id), pk__in=ids)

    def _marked(self, rows: QuerySet[Proposal]) -> QuerySet[Proposal]:
        is_excused = Case(When(pk__in=self.excused, then=True), default=False)
        return tallying.waived(rows).annotate(is_excused=is_excused)

    @cached_property
    def catch(self) -> CatchRate:
        return assessing.catch_rate(self.workspace_id)

    @property
    def estimate(self) -> Estimate | None:
        """A canary's work has no sample of its own, so it is left out. No figure is below what was found."""
        total, found, size, faults = (
            self.counts[name] for name in ("trusted", "trusted_found", "sampled", "sampled_faults")
        )
        if size < FEWEST_SAMPLED:
            return None
        # Wilson's 95% interval, for the work that the sample didn't reach.
        middle, scale = faults + _Z**2 / 2, size + _Z**2
        reach = _Z * math.sqrt(faults * (1 - faults / size) + _Z**2 / 4)
        likely, low, high = (
            max(found, faults + share * (total - size))
            for share in (faults / size, (middle - reach) / scale, (middle + reach) / scale)
        )
        unseen = (middle + reach) / scale * total / self.catch.rate
        return Estimate(
            round(likely), math.floor(low), math.ceil(high), min(total, math.ceil(max(high, unseen)))
        )
