"""Queries that are compiled once, since compiling one takes ten times as long as running it.

This leans on Django's compiler, which isn't public. tests/runtime/test_lookups.py holds it against the ORM.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import (
    BooleanField,
    DateTimeField,
    Expression,
    F,
    Func,
    JSONField,
    Model,
    QuerySet,
    TextField,
    UUIDField,
)
from django.db.models.lookups import In
from pydantic_core import from_json

from approvals.runtime import batch, statements
from approvals.runtime.rows import assemble

Row = TypeVar("Row", bound=Model)
_ARRAY = 0  # In place of a number of keys.


class Lookup(Generic[Row]):
    """The rows with given values of the attributes `by`. A batch reads them once, and its requests share them.

    The query may join only along foreign keys, and can't read the clock.
    """

    def __init__(self, rows: Callable[[], QuerySet[Row]], *by: str, limit: int | None = None) -> None:
        self._rows, self._by, self._limit = rows, by, limit
        self._key_of = attrgetter(*(name.replace("__", ".") for name in by))
        self._compiled: dict[int, _Compiled] = {}
        self.models: Sequence[type[Model]] = ()

    def all(self, *values: object) -> list[Row]:
        if (shared := batch.here.batch) is None:
            return self._read(values)
        key = values if len(values) > 1 else values[0]
        if (rows := shared.found[self].get(key)) is not None:
            return rows
        if shared.wanted:
            read_ahead(shared)
            return self.all(*values)
        shared.keep(self, {key: (rows := self._read(values))})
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
        if not any(row is kept for kept in found.get(key, ())):
            found.pop(key, None)
            for former in [] if is_new else [key for key, kept in found.items() if row in kept]:
                del found[former]

    def _read(self, values: Sequence[object]) -> list[Row]:
        return _run([(self._form(len(values)), values)])[0]

    def _for_each_of(self, keys: list[object]) -> "_Query":
        if len(keys) == 1:
            return self._form(1), keys
        if connection.vendor == "postgresql":
            return self._form(_ARRAY), [statements.array_of(keys)]
        count = (
            2 ** (len(keys) - 1).bit_length()
        )  # Filled up to a power of two, so that few forms are compiled.
        return self._form(count), keys + keys[:1] * (count - len(keys))

    def _form(self, count: int) -> "_Compiled":
        if (compiled := self._compiled.get(count)) is None:
            compiled = self._compiled[count] = self._compile(count)
        return compiled

    def _compile(self, count: int) -> "_Compiled":
        rows = self._rows()
        fields = [rows.query.clone().resolve_ref(name).output_field for name in self._by]
        if count == len(fields):
            rows = rows.filter(**{name: _Slot(at, fields[at]) for at, name in enumerate(self._by)})
        else:
            assert self._limit is None, "A limit would be shared by all the keys."
            key, slots = F(self._by[0]), [_Slot(at, fields[0]) for at in range(count)]
            rows = rows.filter(_InArray(key, _Slot(0, TextField())) if count == _ARRAY else In(key, slots))
        compiled = _Compiled(rows[: self._limit])
        self.models = compiled.models
        return compiled


def read_ahead(shared: batch.Batch) -> None:
    if not shared.wanted:
        return
    wanted = {lookup: list(keys) for lookup, keys in shared.wanted.items()}
    shared.wanted.clear()
    results = _run([lookup._for_each_of(keys) for lookup, keys in wanted.items()])
    for (lookup, keys), rows in zip(wanted.items(), results, strict=True):
        found: batch.Found = {key: [] for key in keys}
        for row in rows:
            found[lookup._key_of(row)].append(row)
        shared.keep(lookup, found)


def _run(queries: Sequence["_Query"]) -> list[list[Any]]:
    """PostgreSQL gets them in one exchange."""
    database, results = connections[DEFAULT_DB_ALIAS], []
    with database.cursor() as cursor:
        if database.vendor == "postgresql" and len(queries) > 1:
            given = [param for form, values in queries for param in form.params(values, database)]
            cursor.execute("; ".join(form.sql for form, _ in queries), given)
            for form, _ in queries:
                results.append(form.rows(cursor.fetchall()))
                cursor.nextset()
        else:
            for form, values in queries:
                cursor.execute(form.sql, form.params(values, database))
                results.append(form.rows(cursor.fetchall()))
    return results


class _InArray(Func):
    template, arg_joiner, output_field = "%(expressions)s)", " = ANY(", BooleanField()


class _Slot(Expression):
    """Stands for a value in the query, and among its parameters."""

    def __init__(self, at: int, field: Any) -> None:
        super().__init__(field)
        self.at = at

    def as_sql(self, *_: Any, **__: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Compiled:
    def __init__(self, rows: QuerySet[Any]) -> None:
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self._params = compiler.as_sql()
        self._shape = _Shape(compiler.klass_info, compiler.select, compiler.annotation_col_map)
        self._converters = [
            (at, _converter(functions, column, compiler.connection))
            for at, (functions, column) in compiler.get_converters(
                [each[0] for each in compiler.select]
            ).items()
        ]
        self.models = self._shape.models()

    def params(self, values: Sequence[object], database: Any) -> list[Any]:
        return [
            p.output_field.get_db_prep_value(values[p.at], database) if isinstance(p, _Slot) else p
            for p in self._params
        ]

    def rows(self, result: Sequence[Sequence[Any]]) -> list[Any]:
        found = list(map(list, result))
        for at, convert in self._converters:
            for each in found:
                if each[at] is not None:
                    each[at] = convert(each[at])
        return list(map(self._shape.build, found))


_Query = tuple[_Compiled, Sequence[object]]


def _converter(functions: Sequence[Any], column: Any, database: object) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        for function in functions:
            value = function(value, column, database)
        return value

    def decode(value: Any) -> Any:
        try:
            return from_json(value)
        except (ValueError, TypeError):
            return convert(value)

    if isinstance(column.output_field, JSONField):
        return decode
    is_immutable = isinstance(column.output_field, UUIDField | DateTimeField | BooleanField)
    return functools.lru_cache(maxsize=64)(convert) if is_immutable else convert


class _Shape:
    """Where in a result a model's columns are, and those of the models that it joins."""

    def __init__(self, about: dict[str, Any], select: Sequence[Any], more: Mapping[str, int]) -> None:
        self._model: type[Model] = about["model"]
        self._columns = {select[at][0].target.attname: at for at in about["select_fields"]} | dict(more)
        self._pick = itemgetter(*self._columns.values(), 0)  # With one more, so that it always gives a tuple.
        self._key_at = self._columns[self._model._meta.pk.attname]
        self._joined = {
            each["field"].name: _Shape(each, select, {}) for each in about.get("related_klass_infos", ())
        }

    def models(self) -> list[type[Model]]:
        return [self._model, *(model for shape in self._joined.values() for model in shape.models())]

    def build(self, values: Sequence[Any]) -> Model | None:
        if values[self._key_at] is None:
            return None
        joined = {name: shape.build(values) for name, shape in self._joined.items()} if self._joined else {}
        return assemble(
            self._model, dict(zip(self._columns, self._pick(values), strict=False)), joined, stored=True
        )
