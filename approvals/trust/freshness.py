"""The evidence that is still fresh. A busy lane has thousands of pieces, so they are read again only once changed."""

import functools
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Max, Min, Q, Sum

from approvals.policy import ladder
from approvals.policy.ladder import Item
from approvals.trust.models import Evidence

_COLUMNS = ("created_at", "proposal_id", "digest", "basis", "is_fault", "checked", "entry")


class Outline(NamedTuple):
    """Of one agent's evidence in one lane. It changes whenever a piece comes, goes or is set aside."""

    agent: UUID
    lane: str
    first: datetime
    last: datetime
    pieces: int
    checked: int
    entries: int


def outlines(agent_ids: Collection[UUID], now: datetime) -> dict[tuple[UUID, str], Outline]:
    fresh = Evidence.objects.filter(
        agent__in=agent_ids, set_aside=False, created_at__gt=now - ladder.FRESH_FOR
    )
    rows = fresh.values_list("agent", "lane").annotate(
        first=Min("created_at"),
        last=Max("created_at"),
        pieces=Count("*"),
        passed=Count("entry", filter=Q(checked=True)),
        entries=Sum("entry"),
    )
    return {row[:2]: Outline(*row) for row in rows}


@functools.lru_cache(maxsize=256)
def _latest(agent: UUID, lane: str) -> dict[Outline, list[Item]]:
    return {}


def items_of(outline: Outline) -> list[Item]:
    """Distinct, and oldest first. The list is shared, and must not be changed."""
    kept = _latest(outline.agent, outline.lane)
    if (items := kept.get(outline)) is None:
        rows = Evidence.objects.filter(
            agent=outline.agent, lane=outline.lane, set_aside=False, created_at__gte=outline.first
        )
        found = [Item(*row) for row in rows.values_list(*_COLUMNS)]
        items = ladder.distinct(found)
        kept.clear()
        if sum(item.entry for item in found) == outline.entries:  # Else it changed between the two reads.
            kept[outline] = items
    return items
