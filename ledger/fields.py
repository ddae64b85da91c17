from typing import Any

from django.db import models


class BytesField(models.BinaryField):
    """Always bytes. SQLite hands back text where someone has edited the column as text."""

    def from_db_value(self, value: Any, *_: object) -> bytes | None:
        if value is None or isinstance(value, bytes):
            return value
        return bytes(value) if isinstance(value, memoryview) else str(value).encode()


class ReferenceField(models.CharField):
    """PostgreSQL compares it byte by byte. Spelt `varchar`, it would also get a second index from Django, for LIKE."""

    def db_type(self, connection: Any) -> str | None:
        if connection.vendor == "postgresql":
            return f'character varying({self.max_length}) COLLATE "C"'
        return super().db_type(connection)

    def cast_db_type(self, connection: Any) -> str | None:
        return super().db_type(connection)
