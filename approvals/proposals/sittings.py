"""A sitting is one person's decisions without a break."""

from datetime import datetime, timedelta

from approvals.accounts.models import Member, Workspace
from approvals.runtime import outbox, rows


def length(member: Member, workspace: Workspace, now: datetime) -> int:
    rested = member.decided_at is None or now - member.decided_at >= timedelta(
        minutes=workspace.break_minutes
    )
    return 0 if rested else member.sitting_length


def is_long(member: Member, workspace: Workspace, now: datetime) -> bool:
    return length(member, workspace, now) >= workspace.long_sitting


def advance(member: Member, now: datetime, *, counts: bool) -> int:
    """Inside the write of a decision. Returns its position. One that doesn't count leaves the sitting as it is."""
    member.reread("sitting_length", "decided_at")
    position = length(member, member.workspace, now) + 1
    if counts:
        member.sitting_length, member.decided_at = position, now
        rows.update(member, "sitting_length", "decided_at")
        if position == member.workspace.long_sitting:
            outbox.publish(member.workspace_id, "reviewer.unavailable", member_id=str(member.id))
    return position
