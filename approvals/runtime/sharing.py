"""Lets the writes of several requests share one transaction, and so one wait for the disk."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, cast
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, DataError, IntegrityError, InterfaceError, OperationalError

from approvals.runtime import batch, lookups
from approvals.runtime.transaction import Asker, Rest, Result, writes

Write = Callable[[], Any]
_WORTH_SENDING = 3  # Requests. For fewer, another exchange costs more than it hides.


@dataclass(frozen=True)
class _Turn:
    workspace_id: UUID


class _Spoilt(Exception):
    """Nothing was committed."""

    def __init__(self, by: int | None) -> None:
        self.by = by


def together(workspace_id: UUID, work: Sequence[Write], preload: Callable[[], None]) -> list[Any]:
    """What each returned or raised, as if they had run in order. Each calls services, and may be run again.

    No savepoint is set. If a service fails half way, all is rolled back and that request is run by itself.
    """
    if not work:
        return []
    try:
        return _share(_Turn(workspace_id), work, preload)
    except _Spoilt as spoilt:
        at = spoilt.by
    except (IntegrityError, DataError):
        at = None
    except Exception as error:  # The commit may have gone through, so nothing is run again.
        return [error] * len(work)
    if at is None:
        return [_outcome(write) for write in work]
    before = together(workspace_id, work[:at], preload)
    return [*before, _outcome(work[at]), *together(workspace_id, work[at + 1 :], preload)]


def writes_as_batch(
    service: Callable[Concatenate[Asker, Rest], Result],
) -> Callable[Concatenate[Asker, Rest], Result]:
    """As `writes`, in a batch of its own, which takes fewer exchanges. So the service must be safe to run again."""
    write = writes(service)

    @functools.wraps(service)
    def alone(asker: Asker, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        work = functools.partial(write, asker, *args, **kwargs)
        if batch.here.batch:
            return work()
        (outcome,) = together(asker.workspace_id, [work], lambda: None)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(Result, outcome)

    return alone


@writes
def _share(turn: _Turn, work: Sequence[Write], preload: Callable[[], None]) -> list[Any]:
    outcomes = []
    with batch.opened(turn.workspace_id) as shared:
        preload()
        lookups.read_ahead(shared)
        for at, write in enumerate(work):
            outcomes.append(outcome := _outcome(write))
            if isinstance(outcome, OperationalError | InterfaceError):
                raise outcome
            if shared.is_spoilt or isinstance(outcome, DatabaseError):
                raise _Spoilt(at)
            if settings.SCALED and at + 1 == len(work) // 2 >= _WORTH_SENDING:
                _send(shared, ahead=True)  # PostgreSQL stores the first half while the second is judged.
        _send(shared)
    return outcomes


def _send(shared: batch.Batch, *, ahead: bool = False) -> None:
    try:
        shared.send(ahead=ahead)
    except (TypeError, ValueError, OverflowError) as error:  # One row's value can't be stored.
        raise _Spoilt(None) from error


def _outcome(write: Write) -> Any:
    try:
        return write()
    except Exception as error:
        return error
