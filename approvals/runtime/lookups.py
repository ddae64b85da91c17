"""Rows by their keys, which the requests of a batch read together and share."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import (
    BooleanField,
    F,
    Func,
    Model,
    QuerySet,
    TextField,
)
from django.db.models.lookups import In

from approvals.runtime import batch, statements
from approvals.runtime.prepared import Compiled, Query, Slot, run

Row = TypeVar("Row", bound=Model)
_ARRAY = 0  # In place of a number of keys.
_MOST_KEYS = 512


class Lookup(Generic[Row]):
    """The rows with given values of the attributes `by`. A batch reads them once, and its requests share them.

    The query may join only along foreign keys, and can't read the clock.
    """

    def __init__(self, rows: Callable[[], QuerySet[Row]], *by: str, limit: int | None = None) -> None:
        self._rows, self._by, self._limit = rows, by, limit
        self._key_of = attrgetter(*(name.replace("__", ".") for name in by))
        self._compiled: dict[int, Compiled] = {}
        self.models: Sequence[type[Model]] = ()

    def all(self, *values: object) -> list[Row]:
        if (shared := batch.here.batch) is None:
            return _read_alone([(self._form(len(values)), values)])[0]
        key = values if len(values) > 1 else values[0]
        if (rows := shared.found[self].get(key)) is not None:
            return rows
        if shared.wanted:
            read_ahead(shared)
            return self.all(*values)
        (rows,) = _read_for(shared, [(self._form(len(values)), values)])
        shared.keep(self, {key: rows})
        return rows

    def first(self, *values: object) -> Row | None:
        return next(iter(self.all(*values)), None)

    def one(self, *values: object) -> Row:
        (row,) = self.all(*values)
        return row

    def preload(self, values: Iterable[object]) -> None:
        """What the requests of a batch will each ask, to be read with its next lookup. For one attribute."""
        shared = batch.here.batch
        assert shared, "Only a batch keeps what it has read."
        assert len(self._by) == 1
        known = shared.found[self]
        if wanted := dict.fromkeys(value for value in values if not known or value not in known):
            shared.wanted[self].update(wanted)

    def forget(self, found: batch.Found, row: Model, *, is_new: bool) -> None:
        """What writing this row may have outdated. The very object that was read is up to date."""
        if type(row) is not self.models[0] or (row.pk is None and not is_new):
            if not is_new:
                found.clear()
            return
        key = self._key_of(row)
        if id(row) not in map(id, found.get(key, ())):
            found.pop(key, None)
            for former in [] if is_new else [key for key, kept in found.items() if row in kept]:
                del found[former]

    def _for_each_of(self, keys: list[object]) -> Query:
        if len(keys) == 1:
            return self._form(1), keys
        if connection.vendor == "postgresql":
            return self._form(_ARRAY), [statements.array_of(keys)]
        count = (
            2 ** (len(keys) - 1).bit_length()
        )  # Filled up to a power of two, so that few forms are compiled.
        return self._form(count), keys + keys[:1] * (count - len(keys))

    def _form(self, count: int) -> Compiled:
        if (compiled := self._compiled.get(count)) is None:
            compiled = self._compiled[count] = self._compile(count)
        return compiled

    def _compile(self, count: int) -> Compiled:
        rows = self._rows()
        fields = [rows.query.clone().resolve_ref(name).output_field for name in self._by]
        if count == len(fields):
            rows = rows.filter(**{name: Slot(at, fields[at]) for at, name in enumerate(self._by)})
        else:
            assert self._limit is None, "A limit would be shared by all the keys."
            key, slots = F(self._by[0]), [Slot(at, fields[0]) for at in range(count)]
            rows = rows.filter(_InArray(key, Slot(0, TextField())) if count == _ARRAY else In(key, slots))
        compiled = Compiled(rows[: self._limit])
        self.models = compiled.models
        return compiled


def read_now(keys: Iterable[object], *lookups: Lookup[Any]) -> list[list[Any]]:
    """Each one's rows for all of these keys, in one exchange, and never from what a batch has kept."""
    given, found = list(dict.fromkeys(keys)), [list[Any]() for _ in lookups]
    for at in range(0, len(given), _MOST_KEYS):
        results = _read_alone([lookup._for_each_of(given[at : at + _MOST_KEYS]) for lookup in lookups])
        for rows, more in zip(found, results, strict=True):
            rows += more
    return found


def read_ahead(shared: batch.Batch) -> None:
    if not shared.wanted:
        return
    wanted = {lookup: list(keys) for lookup, keys in shared.wanted.items()}
    shared.wanted.clear()
    results = _read_for(shared, [lookup._for_each_of(keys) for lookup, keys in wanted.items()])
    for (lookup, keys), rows in zip(wanted.items(), results, strict=True):
        found: batch.Found = {key: [] for key in keys}
        for row in rows:
            found[lookup._key_of(row)].append(row)
        shared.keep(lookup, found)


def _read_alone(queries: Sequence[Query]) -> list[list[Any]]:
    """Within a transaction, what kept plans need would bear on its other queries too."""
    return run(queries, keep_plans=not connection.in_atomic_block)


def _read_for(shared: batch.Batch, queries: Sequence[Query]) -> list[list[Any]]:
    shared.send()  # Making a plan needs the connection too.
    return run(queries, keep_plans=True)


class _InArray(Func):
    template, arg_joiner, output_field = "%(expressions)s)", " = ANY(", BooleanField()
