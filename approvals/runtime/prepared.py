"""Queries that are compiled once, since compiling one takes ten times as long as running it.

This leans on Django's compiler, which isn't public. tests/runtime/test_lookups.py holds it against the ORM.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import (
    BooleanField,
    DateTimeField,
    Expression,
    Field,
    JSONField,
    Model,
    QuerySet,
    TextField,
    UUIDField,
)
from pydantic_core import from_json

from approvals.runtime import plans
from approvals.runtime.rows import assemble

Row = TypeVar("Row", bound=Model)
TIME: "Field[Any, Any]" = DateTimeField()
ID: "Field[Any, Any]" = UUIDField()
TEXT: "Field[Any, Any]" = TextField()


class Prepared(Generic[Row]):
    """`rows` is called once, with a stand-in for each value, so it can only put them in filters. Nothing is kept."""

    def __init__(self, rows: Callable[..., QuerySet[Row]], *kinds: "Field[Any, Any]") -> None:
        self._rows, self._kinds = rows, kinds

    def all(self, *values: object) -> list[Row]:
        return run([(self._compiled, values)])[0]

    def first(self, *values: object) -> Row | None:
        return next(iter(self.all(*values)), None)

    @functools.cached_property
    def _compiled(self) -> "Compiled":
        return Compiled(self._rows(*(Slot(at, kind) for at, kind in enumerate(self._kinds))))


def run(queries: Sequence["Query"], *, keep_plans: bool = False) -> list[list[Any]]:
    """PostgreSQL gets them in one exchange."""
    database, results = connections[DEFAULT_DB_ALIAS], []
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            for form, values in queries:
                cursor.execute(form.sql, form.params(values, database))
                results.append(form.rows(cursor.fetchall()))
            return results
        calls = plans.calls(database, [form.plan for form, _ in queries]) if keep_plans else None
        given = [p for form, values in queries for p in form.params(values, database, constants=not calls)]
        sent = [*plans.SETTINGS, *calls] if calls else [form.sql for form, _ in queries]
        cursor.execute("; ".join(sent), given)
        for _ in range(len(sent) - len(queries)):
            cursor.nextset()
        for form, _ in queries:
            results.append(form.rows(cursor.fetchall()))
            cursor.nextset()
    return results


class Slot(Expression):
    """Stands for a value in the query, and among its parameters."""

    def __init__(self, at: int, field: Any) -> None:
        super().__init__(field)
        self.at = at

    def as_sql(self, *_: Any, **__: Any) -> tuple[str, Any]:
        return "%s", [self]


class Compiled:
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
        self.plan = plans.Form(self.sql, [plans.GIVEN if isinstance(p, Slot) else p for p in self._params])

    def params(self, values: Sequence[object], database: Any, *, constants: bool = True) -> list[Any]:
        return [
            p.output_field.get_db_prep_value(values[p.at], database) if isinstance(p, Slot) else p
            for p in self._params
            if constants or isinstance(p, Slot)
        ]

    def rows(self, result: Sequence[Sequence[Any]]) -> list[Any]:
        found = list(map(list, result))
        for at, convert in self._converters:
            for each in found:
                if each[at] is not None:
                    each[at] = convert(each[at])
        return list(map(self._shape.build, found))


Query = tuple[Compiled, Sequence[object]]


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
