"""Inserts and updates of whole sets of rows, from SQL that is built once. The ORM builds it for each row."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.backends.utils import CursorWrapper
from pydantic_core import to_json

from approvals.runtime import plans
from approvals.runtime.flights import Flight

Convert = Callable[[Any], object]

_MOST_ROWS = 32
# Spelt as the ORM spells it, since SQLite keeps the text and some queries search that.
_as_json = json.JSONEncoder(allow_nan=False, check_circular=False).encode
_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.FloatField)


def _uuid(value: UUID | str) -> str:
    return (value if isinstance(value, UUID) else UUID(value)).int.to_bytes(16).hex()


def _naive(value: datetime) -> str:
    return value.astimezone(UTC).isoformat(" ")[:-6]


# SQLite is given each row's values, and PostgreSQL one JSON array of them all.
_CONVERT: dict[str, dict[type, Convert | None]] = {
    "sqlite": {
        models.UUIDField: _uuid,
        models.DateTimeField: _naive,
        models.JSONField: _as_json,
        models.BinaryField: None,
    },
    "postgresql": {
        models.UUIDField: None,
        models.DateTimeField: None,
        models.JSONField: None,
        models.BinaryField: lambda value: "\\x" + value.hex(),
    },
}


@dataclass(frozen=True, eq=False)
class Statement:
    sql: str
    columns: list[str]
    read: Callable[[dict[str, Any]], Sequence[Any]]
    converters: list[tuple[int, Convert]]

    @functools.cached_property
    def plan(self) -> plans.Form:
        return plans.Form(self.sql, [plans.GIVEN] * self.sql.count("%s"))

    def values(self, rows: Sequence[models.Model]) -> list[list[Any]]:
        found = [list(self.read(row.__dict__)) for row in rows]
        for at, convert in self.converters:
            for values in found:
                if values[at] is not None:
                    values[at] = convert(values[at])
        return found


Work = Sequence[tuple[Statement, Sequence[models.Model]]]


@functools.cache
def inserting(model: type[models.Model]) -> Statement:
    table, fields = _table_of(model), [f for f in model._meta.concrete_fields if not f.db_returning]
    names = ", ".join(f'"{field.column}"' for field in fields)
    if connection.vendor == "sqlite":
        # A failure ends the transaction, so the statement needs no journal by which to undo itself alone.
        slots = ", ".join(["%s"] * len(fields))
        return _statement(f'INSERT OR FAIL INTO "{table}" ({names}) VALUES ({slots})', fields)
    source = f'SELECT {names} FROM json_populate_recordset(NULL::"{table}", %s)'
    return _statement(f'INSERT INTO "{table}" ({names}) {source}', fields)


@functools.cache
def updating(model: type[models.Model], names: tuple[str, ...], by: str) -> Statement:
    meta = model._meta
    known = {field.name: field for field in meta.concrete_fields} | {"pk": meta.pk}
    fields = [known[name] for name in names] or [f for f in meta.concrete_fields if not f.primary_key]
    table, key = _table_of(model), known[by].column
    if connection.vendor == "sqlite":
        changes = ", ".join(f'"{field.column}" = %s' for field in fields)
        which = f'WHERE "{key}" = %s'
    else:
        changes = ", ".join(f'"{field.column}" = given."{field.column}"' for field in fields)
        given = f'json_populate_recordset(NULL::"{table}", %s) AS given'
        # By an array and not only a join, for which the planner would read the whole of a young table.
        keys = f'"{table}"."{key}" = ANY(%s) AND "{table}"."{key}" = given."{key}"'
        which = f"FROM {given} WHERE {keys}"
    return _statement(f'UPDATE "{table}" SET {changes} {which}', [*fields, known[by]])


def run(work: Work, *, keep_plans: bool = False) -> None:
    """In order, and in few statements: each lets other threads run, and must then wait for them."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for statement, rows in work:
                _run_on_sqlite(cursor, statement.sql, statement.values(rows))
        else:
            cursor.execute(*_for_postgresql(cursor, work, keep_plans))


def begin(work: Work) -> Flight:
    """On PostgreSQL alone."""
    with connection.cursor() as cursor:
        return Flight(cursor, *_for_postgresql(cursor, work, keep_plans=True))


def array_of(keys: Iterable[object]) -> str:
    """As PostgreSQL writes an array. It takes the type of the column that it is compared with."""
    texts = (str(key).replace("\\", "\\\\").replace('"', '\\"') for key in keys)
    return '{"' + '","'.join(texts) + '"}'


def _run_on_sqlite(cursor: CursorWrapper, sql: str, rows: list[list[Any]]) -> None:
    if sql.startswith("UPDATE"):
        cursor.executemany(sql, rows)
        return
    for at in range(0, len(rows), _MOST_ROWS):
        some = rows[at : at + _MOST_ROWS]
        cursor.execute(
            sql + ("," + sql.rpartition("VALUES")[2]) * (len(some) - 1), list(chain.from_iterable(some))
        )


def _for_postgresql(cursor: CursorWrapper, work: Work, keep_plans: bool) -> tuple[str, list[Any]]:
    from approvals.runtime import literals  # The embedded deployment starts sooner without psycopg.

    given: list[Any] = []
    for statement, rows in work:
        values = statement.values(rows)
        given.append(
            literals.Json(to_json([dict(zip(statement.columns, each, strict=True)) for each in values]))
        )
        if statement.sql.startswith("UPDATE"):
            given.append(array_of(each[-1] for each in values))
    literals.teach(cursor)
    calls = plans.calls(cursor.db, [statement.plan for statement, _ in work]) if keep_plans else None
    return "; ".join([*plans.SETTINGS, *calls] if calls else [each.sql for each, _ in work]), given


def _table_of(model: type[models.Model]) -> str:
    if model.save is not models.Model.save:
        raise TypeError(f"{model.__name__} has a save() of its own, which must not be passed by.")
    return model._meta.db_table


def _statement(sql: str, fields: Sequence["models.Field[Any, Any]"]) -> Statement:
    converters = [(at, convert) for at, field in enumerate(fields) if (convert := _converter(field))]
    read = itemgetter(*(field.attname for field in fields))
    return Statement(sql, [str(field.column) for field in fields], read, converters)


def _converter(field: "models.Field[Any, Any]") -> Convert | None:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    for kind, convert in _CONVERT[connection.vendor].items():
        if isinstance(field, kind):
            return convert
    if isinstance(field, _PLAIN):
        return None
    raise TypeError(f"{field} is of a kind that only the ORM can store.")
