"""Keeps an answer back while a proposal is in progress. That holds neither a thread nor a database connection."""

import asyncio
import contextvars
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from uuid import UUID

from django.db import Error
from django.http import HttpResponseBase

from approvals.api.routes import Answer, Hold
from approvals.proposals.models import Proposal
from approvals.proposals.states import State, is_in_progress
from approvals.runtime import live
from approvals.runtime.lookups import Lookup
from approvals.runtime.threads import off_loop

RECHECK_SECONDS = 5  # In case a signal was lost.
_AT_ONCE = 250

_STATES = Lookup(lambda: Proposal.objects.only("state", "agent_run"), "id")
_held: Counter[UUID] = Counter()
_sweeper: asyncio.Task[None] | None = None


async def answer_after(hold: Hold, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    deadline = time.monotonic() + hold.seconds

    def respond_if_ended() -> HttpResponseBase | None:
        row = _STATES.first(hold.proposal_id)
        return None if row and is_in_progress(row.state, row.agent_run) else respond()

    with live.listen(hold.subject) as listener, _swept(hold.proposal_id):
        while True:  # The first look is for what happened before anyone listened.
            left = deadline - time.monotonic()
            response = await off_loop(respond if left <= 0 or live.closing() else respond_if_ended)
            if response and (
                not (isinstance(response, Answer) and response.hold) or left <= 0 or live.closing()
            ):
                return response
            del response  # Thousands may wait.
            if not live.closing():
                await listener.changed(deadline - time.monotonic())


@contextmanager
def _swept(proposal_id: UUID) -> Iterator[None]:
    global _sweeper
    if not _held:
        _sweeper = asyncio.create_task(_sweep(), context=contextvars.Context())
    _held[proposal_id] += 1
    try:
        yield
    finally:
        _held[proposal_id] -= 1
        if not _held[proposal_id]:
            del _held[proposal_id]
        if not _held and _sweeper:
            _sweeper.cancel()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(RECHECK_SECONDS)
        ids = list(_held)
        for at in range(0, len(ids), _AT_ONCE):
            with suppress(Error):
                live.notify(await off_loop(partial(_ended, ids[at : at + _AT_ONCE])))


def _ended(ids: list[UUID]) -> list[str]:
    rows = Proposal.objects.filter(pk__in=ids).exclude(state=State.PENDING).only("state", "agent_run")
    return [row.subject for row in rows if not is_in_progress(row.state, row.agent_run)]
