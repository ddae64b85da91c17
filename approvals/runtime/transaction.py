"""The one way to write.

A workspace has one writer at a time on both deployments. Its ledger would order them anyway, and
taking that turn first means that a service reads nothing stale and that no two locks can cross.
"""

import fcntl
import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Concatenate, ParamSpec, Protocol, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import (
    DEFAULT_DB_ALIAS,
    DatabaseError,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from approvals.runtime import batch


class InWorkspace(Protocol):
    @property
    def workspace_id(self) -> UUID: ...


Asker = TypeVar("Asker", bound=InWorkspace)
Result = TypeVar("Result")
Rest = ParamSpec("Rest")

# SQLite's own writers starve each other, so this process's threads queue here instead.
_sqlite_turn = threading.RLock()
_OUTAGE_SECONDS = 120
# PostgreSQL ends a write whose process is silent for this long. Frozen or cut off, it would keep its turn.
SILENCE_SECONDS = 30
_TAKE_TURN = "SELECT set_config('idle_in_transaction_session_timeout', %s, true), pg_advisory_xact_lock(%s)"
_TRY_SET_UP = (
    "SELECT set_config('idle_in_transaction_session_timeout', '0', true), pg_try_advisory_xact_lock(%s)"
)
_SET_UP_LOCK = 0x4F55_5245_5945


def writes(
    service: Callable[Concatenate[Asker, Rest], Result],
) -> Callable[Concatenate[Asker, Rest], Result]:
    """Run a service in one durable transaction, as the only writer in its first argument's workspace.

    Rows loaded before the call may be outdated, so the service reloads what it checks. It makes no
    network call.
    """

    @functools.wraps(service)
    def write(asker: Asker, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        if (shared := batch.here.batch) and shared.workspace_id == asker.workspace_id:
            changes = shared.changes
            try:
                return service(asker, *args, **kwargs)
            except BaseException as error:
                shared.is_spoilt |= shared.changes != changes or isinstance(error, DatabaseError)
                raise
        turn: AbstractContextManager[object] = nullcontext() if settings.SCALED else _sqlite_turn
        with turn, transaction.atomic():
            if settings.SCALED:
                key = int.from_bytes(asker.workspace_id.bytes[:8], signed=True)
                with connection.cursor() as cursor:
                    cursor.execute(_TAKE_TURN, [f"{SILENCE_SECONDS}s", key])
            return service(asker, *args, **kwargs)

    return write


def persistently(write: Callable[Rest, Result], *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
    """Outlasts a restart of the database, for what can't be learnt again. The write must be safe to repeat."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return write(*args, **kwargs)
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                raise
            release_connection()
            time.sleep(0.5)


def release_connection() -> None:
    """Hand this thread's connection back to the pool, ahead of a long wait."""
    if settings.SCALED and not connection.in_atomic_block:
        connection.close()


@contextmanager
def setting_up() -> Iterator[None]:
    """Keeps processes that start together from migrating at once."""
    if not settings.SCALED:
        with (settings.DATA_DIR / "set-up.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    # In a transaction on a connection of its own, since a pooler would lose track of a session's lock.
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder, holder.cursor() as cursor:
        holder.set_autocommit(False)
        try:
            # Waiting inside a transaction could use up a pooler's connections, of which the holder needs two.
            while not cursor.execute(_TRY_SET_UP, [_SET_UP_LOCK]).fetchone()[1]:
                holder.rollback()
                time.sleep(0.05)
            yield
        finally:
            with suppress(DatabaseError, InterfaceError):  # If it was lost, so was the lock.
                holder.rollback()
