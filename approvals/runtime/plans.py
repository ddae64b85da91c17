"""Has PostgreSQL keep the plans of lookups and batched writes, since planning one takes as long as running it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from approvals.runtime import connections

# A plan lasts until its tables are next analysed, however they grow. These all go by a key, so an index is safest.
SETTINGS = ("SET LOCAL plan_cache_mode = force_generic_plan", "SET LOCAL enable_seqscan = off")
GIVEN = object()

_kept: WeakKeyDictionary[Any, dict["Form", str]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Form:
    sql: str
    params: Sequence[Any]  # GIVEN for each that is given when it is run.


def calls(database: Any, forms: Sequence[Form]) -> list[str] | None:
    """For each, the statement that runs its plan with what is GIVEN. None where plans can't be kept."""
    if not connections.is_direct(database):
        return None
    kept = _kept.setdefault(database.connection, {})
    for form in forms:
        if form not in kept:
            with database.wrap_database_errors:
                kept[form] = _prepare(database.connection, f"foureyes_{len(kept)}", form)
    return [kept[form] for form in forms]


def _prepare(connection: Any, name: str, form: Form) -> str:
    """Constants are written out, or no partial index would be known to fit."""
    from psycopg import sql  # The embedded deployment starts sooner without it.

    numbers = iter(range(1, len(form.params) + 1))
    parts = tuple(
        f"${next(numbers)}" if each is GIVEN else sql.quote(each, connection) for each in form.params
    )
    connection.execute(f"PREPARE {name} AS {form.sql % parts}")
    return f"EXECUTE {name}({', '.join('%s' for each in form.params if each is GIVEN)})"
