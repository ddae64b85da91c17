"""Statements that PostgreSQL runs while this thread goes on. Nothing else may use the connection until they land."""

import select
from typing import Any


class Flight:
    def __init__(self, cursor: Any, sql: str, params: list[Any]) -> None:
        self._database, self._link = cursor.db, cursor.db.connection.pgconn
        with self._database.wrap_database_errors:
            self._link.send_query(cursor.mogrify(sql, params).encode())
            while self._link.flush():
                self._wait(select.POLLIN | select.POLLOUT)

    def land(self) -> None:
        """Raises what running them in the usual way would have."""
        from psycopg import OperationalError, errors, pq  # The embedded deployment starts sooner without it.

        with self._database.wrap_database_errors:
            failed = [
                result for result in iter(self._next, None) if result.status != pq.ExecStatus.COMMAND_OK
            ]
            if failed:
                state = failed[0].error_field(pq.DiagnosticField.SQLSTATE) or b""
                try:
                    kind = errors.lookup(state.decode())
                except KeyError:
                    kind = OperationalError
                raise kind(failed[0].error_message.decode(errors="replace"))

    def _next(self) -> Any:
        while self._link.is_busy():
            self._wait(select.POLLIN)
        return self._link.get_result()

    def _wait(self, events: int) -> None:
        poll = select.poll()
        poll.register(self._link.socket, events)
        poll.poll()
        self._link.consume_input()
