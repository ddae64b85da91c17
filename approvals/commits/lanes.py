"""One action at a time on a lane, such as a branch. A lease holds only the lane that it is using."""

import time

from django.conf import settings
from django.utils import timezone

from approvals.commits.leases import Held
from approvals.commits.models import Lease
from approvals.connectors.errors import Unavailable
from approvals.proposals.models import Action
from approvals.runtime.transaction import release_connection, writes


@writes
def read(held: Held, action: Action) -> None:
    """Let go of the last lane, so that a slow answer from this one holds up no other."""
    held.check()
    held.row().update(lane=action.lane, position=action.position, writing=False)


def enter(held: Held, action: Action) -> None:
    """Nothing new starts on a lane that a lease names, so this waits for one action at most."""
    if (own := held.lease()) and (own.lane, own.position, own.writing) == (
        action.lane,
        action.position,
        True,
    ):
        return
    deadline = time.monotonic() + settings.TARGET_TIMEOUT
    while ahead := _claim(held, action):
        if ahead.holder is None:
            rest = (ahead.until - timezone.now()).total_seconds()
            raise Unavailable("The target has asked Foureyes to wait.", retry_after=rest)
        if time.monotonic() > deadline:
            raise Unavailable("The target is busy with another proposal.")
        release_connection()
        time.sleep(0.1)


@writes
def _claim(held: Held, action: Action) -> Lease | None:
    held.check()
    others = Lease.objects.filter(lane=action.lane, writing=True, until__gt=timezone.now())
    ahead = others.exclude(proposal=held.proposal).first() if action.lane else None
    held.row().update(lane=action.lane, position=action.position, writing=ahead is None)
    return ahead
