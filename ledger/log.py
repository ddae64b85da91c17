"""Writing to a log. Callers hold the transaction, so an entry commits with the change that it records."""

import json
import secrets
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db import connection
from django.utils import timezone

from ledger import format
from ledger.models import Content, Entry, Log


def open_log(log_id: UUID) -> None:
    Log.objects.create(id=log_id)


def append(log_id: UUID, *, kind: str, actor: str, subject: str, data: Mapping[str, Any]) -> Entry:
    if not connection.in_atomic_block:
        raise RuntimeError("A ledger entry must share a transaction with the change that it records.")
    frontier = Log.objects.select_for_update().get(id=log_id).frontier()
    index, time = frontier.size, timezone.now()
    raw = format.encode(index=index, time=time, kind=kind, actor=actor, subject=subject, data=data)
    hashes = b"".join(frontier.append(raw))
    Log.objects.filter(id=log_id).update(size=frontier.size, peaks=b"".join(frontier.peaks))
    return Entry.objects.create(
        log_id=log_id, index=index, raw=raw, hashes=hashes, time=time, kind=kind, actor=actor, subject=subject
    )


def keep(log_id: UUID, value: object) -> Content:
    """Store a JSON value outside the log. An entry names it by its `reference`."""
    raw = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    salt = secrets.token_bytes(format.SALT_BYTES)
    return Content.objects.create(reference=format.reference(salt, raw), log_id=log_id, salt=salt, raw=raw)
