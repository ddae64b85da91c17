from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from approvals.proposals.models import Decision, Proposal, Review
from approvals.proposals.states import State


@dataclass(frozen=True)
class Report:
    days: int | None
    approvals: int
    rubber_stamps: int
    changes_requested: int
    rejections: int
    p50: float | None
    p90: float | None
    waiting: int
    longest_wait_seconds: float | None

    @property
    def rubber_stamp_rate(self) -> float | None:
        return self.rubber_stamps / self.approvals if self.approvals else None

    def to_json(self) -> dict[str, Any]:
        return {
            "days": self.days,
            "approvals": self.approvals,
            "rubber_stamps": self.rubber_stamps,
            "rubber_stamp_rate": self.rubber_stamp_rate,
            "time_to_approve_seconds": {"p50": self.p50, "p90": self.p90},
            "changes_requested": self.changes_requested,
            "rejections": self.rejections,
            "waiting": self.waiting,
            "longest_wait_seconds": self.longest_wait_seconds,
        }


def gate_decisions(workspace_id: UUID, days: int | None) -> QuerySet[Decision]:
    decisions = Decision.objects.filter(workspace_id=workspace_id, review__purpose=Review.Purpose.GATE)
    return decisions.filter(created_at__gte=timezone.now() - timedelta(days=days)) if days else decisions


def make_report(workspace_id: UUID, days: int | None = None) -> Report:
    decisions = gate_decisions(workspace_id, days)
    counts = decisions.aggregate(
        approvals=Count("pk", filter=Q(choice=Decision.Choice.APPROVE)),
        rubber_stamps=Count("pk", filter=Q(rubber_stamp=True)),
        changes_requested=Count("pk", filter=Q(choice=Decision.Choice.REQUEST_CHANGES)),
        rejections=Count("pk", filter=Q(choice=Decision.Choice.REJECT)),
    )
    approvals = decisions.filter(choice=Decision.Choice.APPROVE)
    queue = Proposal.objects.filter(workspace_id=workspace_id, state=State.PENDING).aggregate(
        waiting=Count("pk"), oldest=Min("state_since")
    )
    return Report(
        days=days,
        **counts,
        p50=_percentile(approvals, counts["approvals"], 0.5),
        p90=_percentile(approvals, counts["approvals"], 0.9),
        waiting=queue["waiting"],
        longest_wait_seconds=queue["oldest"] and round((timezone.now() - queue["oldest"]).total_seconds(), 3),
    )


def _percentile(approvals: QuerySet[Decision], count: int, share: float) -> float | None:
    """Interpolates between the two nearest waits, as spreadsheets do."""
    below, fraction = divmod(max(count - 1, 0) * share, 1)
    nearest = list(
        approvals.order_by("waited_ms").values_list("waited_ms", flat=True)[int(below) : int(below) + 2]
    )
    return round((nearest[0] + (nearest[-1] - nearest[0]) * fraction) / 1000, 3) if nearest else None
