"""Quicker than `save()`, for the rows that every tool call writes. In a batch they are sent together.

A row is read when it is sent, so it must not be changed meanwhile unless that is to be stored too. A number
that the database gives it is not read back.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Field, ForeignKey, Model, OneToOneField
from django.db.models.base import ModelState

from approvals.runtime import batch, statements

Row = TypeVar("Row", bound=Model)


def assemble(model: type[Row], values: dict[str, Any], joined: dict[str, Any], *, stored: bool) -> Row:
    """Without the constructor, which takes ten times as long to check what is known here."""
    row, state = model.__new__(model), ModelState()
    state.adding, state.db, state.fields_cache = not stored, DEFAULT_DB_ALIAS, joined
    row.__dict__ = values
    row._state = state
    return row


def new(model: type[Row], **given: Any) -> Row:
    """As `model(**given)`."""
    plain, makers, keys, backs = _fields(model)
    joined = {}
    for name, column, key in keys:
        if name in given:
            joined[name] = other = given.pop(name)
            given[column] = other and other.__dict__[key]
    values = plain | given
    if len(values) != len(plain):
        raise TypeError(f"{model.__name__} has no field {min(values.keys() - plain.keys())}.")
    for name, make in makers:
        if name not in given:
            values[name] = make()
    row = assemble(model, values, joined, stored=False)
    for name, back in backs:
        if other := joined.get(name):
            other._state.fields_cache[back] = row
    return row


def link(row: Model, **others: Model) -> None:
    """As assigning each to its foreign key, for one that has no way back."""
    for name, other in others.items():
        row._state.fields_cache[name], row.__dict__[f"{name}_id"] = other, other.pk


def create(model: type[Row], **values: Any) -> Row:
    return insert(new(model, **values))


def insert(row: Row) -> Row:
    row._state.adding = False
    row._state.db = DEFAULT_DB_ALIAS
    if (shared := batch.here.batch) and shared.workspace_id:
        shared.insert(row)
    else:
        statements.run([(statements.inserting(type(row)), [row])])
    return row


def update(row: Model, *fields: str, by: str = "pk") -> None:
    """These fields or all of them, in each stored row that has the same `by`."""
    statement = statements.updating(type(row), fields, by)
    if (shared := batch.here.batch) and shared.workspace_id:
        shared.update(row, statement)
    else:
        statements.run([(statement, [row])])


def save(row: Model, *fields: str) -> None:
    """A new row is stored whole. Of another, these fields or all of them."""
    if type(row).save is not Model.save:
        row.save()
    elif row._state.adding:
        insert(row)
    else:
        update(row, *fields)


class _Fields(NamedTuple):
    plain: dict[str, object]  # Every column, with its default unless that has to be made.
    makers: list[tuple[str, Callable[[], object]]]
    keys: list[tuple[str, str, str]]  # Each foreign key, its column, and the column that it refers to.
    backs: list[tuple[str, str]]  # Each one-to-one key, and the name that the other row has for this one.


@functools.cache
def _fields(model: type[Model]) -> _Fields:
    fields = model._meta.concrete_fields
    return _Fields(
        {field.attname: None if _is_made(field) else field.get_default() for field in fields},
        [(field.attname, field.default) for field in fields if _is_made(field)],
        [(f.name, f.attname, f.target_field.attname) for f in fields if isinstance(f, ForeignKey)],
        [(f.name, f.remote_field.cache_name) for f in fields if isinstance(f, OneToOneField)],
    )


def _is_made(field: "Field[Any, Any]") -> bool:
    return field.has_default() and callable(field.default)
