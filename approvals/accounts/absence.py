"""Who is away. Until they are back they are given nothing, and what they hold goes to others."""

import functools
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.accounts.actors import Actor, System, record
from approvals.accounts.models import Member, Role
from approvals.runtime import outbox, workers
from approvals.runtime.errors import Problem
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

LONGEST = timedelta(days=366)
_BACK = Prepared(lambda now: Member.objects.filter(away_until__lte=now)[:1], TIME)


@writes
def set_away(by: Member, member: Member, until: datetime | None) -> None:
    if by.pk != member.pk:
        by.require(Role.MANAGER, Role.ADMIN)
    if until and not timedelta(0) < until - timezone.now() <= LONGEST:
        raise Problem(
            "invalid_request", "The first day back must be after today, and within a year.", field="back"
        )
    Member.objects.filter(pk=member.pk).update(away_until=until)
    if until:
        record(by, "person.away", member.actor)
        outbox.publish(member.workspace_id, "reviewer.unavailable", member_id=str(member.id))
    else:
        _note_return(by, member)


def next_job() -> workers.Job | None:
    member = _BACK.first(timezone.now())
    return functools.partial(_end, member) if member else None


@writes
def _end(member: Member) -> None:
    if Member.objects.filter(pk=member.pk, away_until__lte=timezone.now()).update(away_until=None):
        _note_return(System(member.workspace_id), member)


def _note_return(by: Actor, member: Member) -> None:
    record(by, "person.back", member.actor)
    outbox.publish(member.workspace_id, "reviewer.back", workspace=str(member.workspace_id))
