"""Reads large values. By default PostgreSQL sends bytes as hex digits, which takes more than twice as long."""

from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet


def values_of(rows: QuerySet[Any], *columns: str) -> list[tuple[Any, ...]]:
    """As `values_list`, for columns of text, whole numbers and bytes."""
    values = rows.values_list(*columns)
    if connection.vendor != "postgresql":
        return list(values)
    import psycopg  # The embedded deployment starts sooner without it.

    try:
        query = values.query.sql_with_params()
    except EmptyResultSet:
        return []
    connection.ensure_connection()
    own = psycopg.Cursor(connection.connection)  # Django's has no binary format.
    own.format = psycopg.pq.Format.BINARY
    with connection.wrap_database_errors, connection.make_cursor(own) as cursor:  # type: ignore[arg-type]
        cursor.execute(*query)
        return list(cursor.fetchall())
