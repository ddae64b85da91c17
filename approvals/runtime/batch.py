"""What a thread keeps while it serves several requests together: rows that it has read, and rows to write.

Services needn't know of it. Any other statement first sends what is held back, and any other write makes it
forget what it has read.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol
from uuid import UUID

from django.db import Error, InterfaceError, OperationalError, connection
from django.db.models import Model

from approvals.runtime import plans, statements
from approvals.runtime.flights import Flight
from approvals.runtime.statements import Statement

Found = dict[object, list[Any]]


class Reader(Protocol):
    models: Sequence[type[Model]]  # Its own, then those that it joins.

    def forget(self, found: Found, row: Model, *, is_new: bool) -> None: ...


class Batch:
    def __init__(self, workspace_id: UUID | None) -> None:
        self.workspace_id = workspace_id  # Whose turn it holds. With none, it holds back no write.
        self.changes = 0
        self.is_spoilt = False  # Something was left half done, so none of it may be committed.
        self.outage: Exception | None = None  # Even if whoever met it has caught it.
        self._new: dict[int, Model] = {}
        self._changed: dict[tuple[int, Statement], Model] = {}
        self.found: dict[Reader, Found] = defaultdict(dict)
        self.wanted: dict[Any, dict[object, None]] = defaultdict(dict)  # For each lookup, keys to read ahead.
        self._readers: dict[type[Model], set[Reader]] = defaultdict(set)
        self._listers: dict[type[Model], set[Reader]] = defaultdict(set)  # Those that a new row may join.
        self._is_sending = False
        self._flight: Flight | None = None

    def keep(self, reader: Reader, found: Found) -> None:
        self.found[reader].update(found)
        self._listers[reader.models[0]].add(reader)
        for model in reader.models:
            self._readers[model].add(reader)

    def insert(self, row: Model) -> None:
        self._new[id(row)] = row
        self.changes += 1
        for reader in self._listers.get(type(row), ()):
            reader.forget(self.found[reader], row, is_new=True)

    def update(self, row: Model, statement: Statement) -> None:
        if not (is_new := id(row) in self._new):
            self._changed[id(row), statement] = row
        self.changes += 1
        for reader in self._readers.get(type(row), ()):
            reader.forget(self.found[reader], row, is_new=is_new)

    def send(self, *, ahead: bool = False) -> None:
        """`ahead`, it doesn't wait for PostgreSQL. A failure then shows at the next statement."""
        if self._is_sending or not (self._flight or self._new or self._changed):
            return
        work: dict[Statement, list[Model]] = defaultdict(list)
        for row in self._new.values():  # Foreign keys are checked at the commit, so any order will do.
            work[statements.inserting(type(row))].append(row)
        for (_, statement), row in self._changed.items():
            work[statement].append(row)
        self._new, self._changed, self._is_sending = {}, {}, True
        try:
            self.land()
            if work and ahead:
                self._flight = statements.begin(list(work.items()))
            elif work:
                statements.run(list(work.items()), keep_plans=True)
        except BaseException:
            self.is_spoilt = True
            raise
        finally:
            self._is_sending = False

    def land(self) -> None:
        if flight := self._flight:
            self._flight = None
            flight.land()

    def before_statement(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        self.send()
        if not (self._is_sending or sql.startswith(("SELECT", plans.SETTINGS[0]))):
            self.changes += 1
            self.found.clear()
            self._readers.clear()
            self._listers.clear()
        try:
            return execute(sql, *rest)
        except (OperationalError, InterfaceError) as error:
            self.outage = error
            raise


class _Here(threading.local):
    batch: Batch | None = None


here = _Here()


@contextmanager
def opened(workspace_id: UUID | None = None) -> Iterator[Batch]:
    """With a workspace, inside the transaction that has its turn. Without, for requests that have all arrived."""
    assert here.batch is None, "Batches don't nest."
    here.batch = batch = Batch(workspace_id)
    try:
        with connection.execute_wrapper(batch.before_statement):
            yield batch
            batch.send()
    finally:
        here.batch = None
        with suppress(Error):  # Another error is on its way, and the rollback needs the connection.
            batch.land()
