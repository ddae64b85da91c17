"""Gives PostgreSQL a large JSON value between dollar signs, which is quicker for both sides than escaping it."""

from typing import Any, NamedTuple

from psycopg.adapt import Dumper


class Json(NamedTuple):
    raw: bytes


class _JsonDumper(Dumper):
    def dump(self, obj: Json) -> bytes:
        return obj.raw

    def quote(self, obj: Json) -> bytes:
        """JSON has a dollar sign only within a text, where it can be spelt another way."""
        return b"$$%s$$" % obj.raw.replace(b"$", b"\\u0024")


def teach(cursor: Any) -> None:
    cursor.adapters.register_dumper(Json, _JsonDumper)
