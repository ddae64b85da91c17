"""The rows behind each figure, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from approvals.accounts.models import Standing
from approvals.policy.ladder import CANARY, PROPOSE, TRUSTED
from approvals.trust import assessing
from approvals.trust.models import Dispute, Evidence
from approvals.trust.scorecard.savings import Savings

FRESH_WITHIN = timedelta(days=30)
_HEIGHTS = {PROPOSE: 0, CANARY: 1, TRUSTED: 2}


@dataclass(frozen=True)
class Line:
    """A standing, and the time that a figure takes from it."""

    standing: Standing
    at: datetime | None


@dataclass(frozen=True)
class Scorecard:
    workspace_id: UUID
    start: datetime | None  # None for all time.
    end: datetime
    now: datetime = field(default_factory=timezone.now)

    @cached_property
    def histories(self) -> list[list[Standing]]:
        """Of each agent in each lane, oldest first. A lane sees a few standings a year, so all are read."""
        found = defaultdict(list)
        rows = Standing.objects.filter(workspace=self.workspace_id).select_related("agent")
        for standing in rows.order_by("entry"):
            found[standing.agent_id, standing.lane].append(standing)
        return list(found.values())

    @cached_property
    def promotions(self) -> list[Line]:
        return [
            Line(standing, standing.created_at)
            for history in self.histories
            for before, standing in zip([None, *history], history, strict=False)
            if self._is_within(standing.created_at) and _is_promotion(before, standing)
        ]

    @property
    def backed(self) -> list[Line]:
        return [
            line for line in self.promotions if line.standing.is_backed and not line.standing.is_exception
        ]

    @property
    def sandboxed(self) -> list[Line]:
        return [
            line for line in self.backed if 2 * line.standing.checked_reviews > line.standing.clean_reviews
        ]

    @cached_property
    def in_force(self) -> list[Line]:
        """Those that waive reviews, each with the time of its latest clean review."""
        clean = Evidence.objects.filter(
            agent=OuterRef("agent"),
            lane=OuterRef("lane"),
            basis=OuterRef("basis"),
            is_fault=False,
            set_aside=False,
        )
        standings = Standing.objects.filter(workspace=self.workspace_id, ended_at=None)
        at = Subquery(clean.order_by("-created_at").values("created_at")[:1])
        latest = dict(standings.annotate(at=at).values_list("id", "at"))
        return [
            Line(last, latest.get(last.id))
            for *_, last in self.histories
            if self._stands(last) and last.rung != PROPOSE
        ]

    @property
    def fresh(self) -> list[Line]:
        return [line for line in self.in_force if line.at and self.now - line.at <= FRESH_WITHIN]

    @cached_property
    def due(self) -> list[Line]:
        """Each with the time at which it ends, or ended."""
        lanes, found = assessing.lanes_of(self.workspace_id), []
        for *_, last in self.histories:
            lane = lanes[last.lane].lane if last.lane in lanes else None
            if lane is None or last.is_exception or last.agent.retired:
                continue
            if last.ending in (Standing.Ending.LAPSED, Standing.Ending.CHANGED):
                found.append(Line(last, last.ended_at))
            elif not last.ending and last.expires_at - self.now < min(
                assessing.RENEWS_WITHIN, lane.lasts / 2
            ):
                found.append(Line(last, last.expires_at))
        return found

    @property
    def overdue(self) -> list[Line]:
        return [line for line in self.due if not self._stands(line.standing)]

    @property
    def recertified(self) -> list[Line]:
        every = (standing for history in self.histories for standing in history)
        return [Line(s, s.created_at) for s in every if s.recertifies and self._is_within(s.created_at)]

    @property
    def disputes(self) -> list[Line]:
        return [Line(each.standing, each.created_at) for each in self._disputes if each.decided_at is None]

    @property
    def overrides(self) -> list[Line]:
        """Each since the first of an unbroken run, so that extending one doesn't make it young again."""
        found = []
        for *earlier, last in self.histories:
            if last.is_exception and self._stands(last):
                first = last
                for before in reversed(earlier):
                    if not (
                        before.is_exception
                        and (before.ending == Standing.Ending.REPLACED or first.restores_id)
                    ):
                        break
                    first = before
                found.append(Line(last, first.created_at))
        return found

    @cached_property
    def savings(self) -> Savings:
        agents = {history[0].agent_id for history in self.histories}
        excused = {id for dispute in self._disputes for id in dispute.excused}
        return Savings(self.workspace_id, self.start, self.end, agents, excused)

    @cached_property
    def _disputes(self) -> list[Dispute]:
        return list(
            Dispute.objects.filter(standing__workspace=self.workspace_id).select_related("standing__agent")
        )

    def _stands(self, standing: Standing) -> bool:
        return standing.ended_at is None and standing.expires_at > self.now

    def _is_within(self, time: datetime) -> bool:
        return (self.start is None or self.start <= time) and time < self.end


def _is_promotion(before: Standing | None, standing: Standing) -> bool:
    if standing.restores_id:
        return False
    if before is None or not (before.ending == Standing.Ending.REPLACED or standing.recertifies):
        return standing.rung != PROPOSE
    earns_it_now = before.is_exception and not standing.is_exception
    return earns_it_now or _HEIGHTS[standing.rung] > _HEIGHTS[before.rung]
