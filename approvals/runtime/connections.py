"""Tunes each new connection to the database."""

import threading
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from django.db.backends.sqlite3.base import SQLiteCursorWrapper

_direct: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


class _Thread(threading.local):
    writes_batches = False


_thread = _Thread()


def only_for_batches() -> None:
    """For a thread that has no connection yet."""
    _thread.writes_batches = True


def tune(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.create_cursor = partial(_cursor, connection)
        if _thread.writes_batches:
            # Or what would undo a statement of many rows spills into a file. Other threads may sort, or VACUUM.
            connection.connection.execute("PRAGMA temp_store=MEMORY")
    elif (own := connection.connection) not in _direct:  # The pool hands each out again and again.
        # On large tables the JIT spends up to seconds on a query that runs in a millisecond. A pooler would
        # refuse this as an option at start-up.
        process, _jit = own.execute("SELECT pg_backend_pid(), set_config('jit', 'off', false)").fetchone()
        _direct[own] = process == own.info.backend_pid  # A pooler gives its clients numbers of its own.
        if not _direct[own]:
            connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def is_direct(connection: Any) -> bool:
    """False behind a pooler, which may send the next transaction to another of PostgreSQL's processes."""
    return _direct.get(connection.connection, False)


def _cursor(connection: Any, name: str | None = None) -> Any:
    return connection.connection.cursor(factory=_Cursor)


class _Cursor(SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Django's regular expression takes longer than SQLite does to run most queries."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)
