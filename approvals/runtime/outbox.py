"""Events, by which a lower floor reaches a higher one without calling it."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from approvals.runtime import context, workers
from approvals.runtime.errors import TryLater
from approvals.runtime.models import Delivery
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

Handler = Callable[..., object]
MAX_TRIES = 10

logger = logging.getLogger(__name__)
_handlers: dict[str, dict[str, Handler]] = defaultdict(dict)
_immediate: dict[str, list[Handler]] = defaultdict(list)
_conditions: dict[tuple[str, str], Callable[[UUID], bool]] = {}
_NEXT = Prepared(lambda now: _due(now).order_by("due_at")[:10], TIME)


def subscribe(
    event: str, name: str, handler: Handler, *, only_if: Callable[[UUID], bool] | None = None
) -> None:
    """The handler runs after the commit, at least once. Stored deliveries know it by `name`.

    `only_if` is asked of the workspace, and spares a common event its delivery where that would do nothing.
    """
    _handlers[event][name] = handler
    if only_if:
        _conditions[event, name] = only_if


def subscribe_at_once(event: str, handler: Handler) -> None:
    """For what must not wait, such as a demotion. The handler runs inside the transaction, and can fail it."""
    if handler not in _immediate[event]:
        _immediate[event].append(handler)


def at_once(event: str, *about: object) -> None:
    for handler in _immediate[event]:
        handler(*about)


def publish(workspace_id: UUID, event: str, *, lane: str = "", **payload: str) -> None:
    for name in _handlers[event]:
        if (only_if := _conditions.get((event, name))) and not only_if(workspace_id):
            continue
        Delivery.objects.create(
            workspace_id=workspace_id, event=event, handler=name, payload=payload, lane=lane
        )
        workers.wake_on_commit()


def next_job() -> workers.Job | None:
    for delivery in _NEXT.all(timezone.now()):
        if _take(delivery):
            return functools.partial(_deliver, delivery)
    return None


def release_all() -> None:
    """For when no other process can be at work: whatever was under way is due again."""
    Delivery.objects.filter(busy_until__isnull=False).update(busy_until=None, due_at=timezone.now())


def _due(now: datetime) -> QuerySet[Delivery]:
    busy = Delivery.objects.filter(busy_until__gt=now).exclude(lane="").values("lane")
    return Delivery.objects.filter(due_at__lte=now).exclude(lane__in=busy)


@writes
def _take(delivery: Delivery) -> bool:
    # The next try is booked now, so a crash needs no cleaning up.
    now = timezone.now()
    return bool(
        _due(now)
        .filter(pk=delivery.pk, tries=delivery.tries)
        .update(
            due_at=now + timedelta(seconds=settings.LEASE_SECONDS * 2**delivery.tries),
            busy_until=now + timedelta(seconds=2 * settings.TARGET_TIMEOUT),
            tries=delivery.tries + 1,
        )
    )


def _deliver(delivery: Delivery) -> None:
    if proposal_id := delivery.payload.get("proposal_id"):
        context.note(proposal_id=proposal_id)
    try:
        _handlers[delivery.event][delivery.handler](**delivery.payload)
    except Exception as error:
        fault = not isinstance(error, TryLater)
        logger.warning("%s failed on %s: %s", delivery.handler, delivery.event, error, exc_info=fault)
        if delivery.tries + 1 < MAX_TRIES:
            _rest(delivery, getattr(error, "retry_after", None) or 0)
            return
    _finish(delivery)


@writes
def _rest(delivery: Delivery, seconds: float) -> None:
    Delivery.objects.filter(pk=delivery.pk).update(busy_until=timezone.now() + timedelta(seconds=seconds))


@writes
def _finish(delivery: Delivery) -> None:
    Delivery.objects.filter(pk=delivery.pk).delete()
