"""JSON by pydantic's compiled code, which is several times as fast. Python's own has the last word on oddities."""

import json
from typing import Any

from pydantic_core import from_json, to_json

_strictly = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dumps(value: object) -> bytes:
    """Compact UTF-8, with keys in their own order."""
    try:
        raw = to_json(value)
        if b"NaN" not in raw and b"Infinity" not in raw:
            return raw
    except ValueError:
        pass
    return _strictly(value).encode()


def loads(raw: bytes | str) -> Any:
    try:
        return from_json(raw)
    except (ValueError, TypeError):
        return json.loads(raw)
