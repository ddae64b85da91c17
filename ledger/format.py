"""The bytes of an entry, and how it names content that can be erased. Imports no Django."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import rfc8785

VERSION = 1
FIELDS = {"v", "index", "time", "kind", "actor", "subject", "data"}
SALT_BYTES = 16
_REFERENCE = re.compile(r"salted-sha256:[0-9a-f]{64}")


class BadEntry(ValueError):
    pass


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def encode(
    *, index: int, time: datetime, kind: str, actor: str, subject: str, data: Mapping[str, Any]
) -> bytes:
    return rfc8785.dumps(
        {
            "v": VERSION,
            "index": index,
            "time": format_time(time),
            "kind": kind,
            "actor": actor,
            "subject": subject,
            "data": data,
        }
    )


def decode(raw: bytes) -> dict[str, Any]:
    """The entry's fields, provided that these are exactly the bytes that `encode` would write."""
    try:
        entry = json.loads(raw)
        canonical = rfc8785.dumps(entry)
    except (ValueError, RecursionError) as error:
        raise BadEntry("it is not valid JSON") from error
    if not isinstance(entry, dict) or entry.keys() != FIELDS:
        raise BadEntry("it lacks an entry's fields")
    if entry["v"] != VERSION:
        raise BadEntry(f"its format version, {entry['v']!r}, is not known")
    if canonical != raw:
        raise BadEntry("it is not canonical JSON")
    return entry


def reference(salt: bytes, content: bytes) -> str:
    """Salted, so that once the content and salt are erased nobody can confirm a guess at it."""
    return "salted-sha256:" + hashlib.sha256(salt + content).hexdigest()


def references(data: object) -> Iterator[str]:
    if isinstance(data, str) and _REFERENCE.fullmatch(data):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from references(item)
