"""Which channel is sent to next, so that dead endpoints can take neither all workers nor all turns."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.accounts.actors import System
from approvals.accounts.everywhere import SERVER
from approvals.notify.models import Channel
from approvals.proposals.models import Event
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

_ANY = Prepared(lambda now: _due(now).only("id")[:1], TIME)


def take() -> Channel | None:
    """One query while nothing is due."""
    return _take(SERVER) if _next() else None


@writes
def _take(server: System) -> Channel | None:
    """In the server's turn, since the limits hold across workspaces. After a crash the lease runs out."""
    if channel := _next():
        lease = timedelta(seconds=settings.LEASE_SECONDS + settings.TARGET_TIMEOUT)
        channel.busy_until = timezone.now() + lease
        Channel.objects.filter(pk=channel.pk).update(busy_until=channel.busy_until)
    return channel


def _due(now: datetime) -> QuerySet[Channel]:
    news = Exists(Event.objects.filter(agent=OuterRef("agent"), position__gt=OuterRef("cursor")))
    return Channel.objects.filter(Q(agent=None) | news, due_at__lte=now)


def _next() -> Channel | None:
    if not _ANY.first(now := timezone.now()):
        return None
    due = _due(now)
    busy = list(Channel.objects.filter(busy_until__gt=now).values_list("origin", "tries"))
    most = max(1, settings.WORKER_THREADS // 2)
    if len(busy) >= most:
        return None
    if sum(tries > 0 for _, tries in busy) >= max(1, most // 2):
        due = due.filter(tries=0)
    # One call at a time to each host. All mail has the same origin.
    free = due.exclude(busy_until__gt=now).exclude(origin__in=[origin for origin, _ in busy])
    return free.order_by("tries", "due_at").first()
