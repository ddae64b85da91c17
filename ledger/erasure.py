"""Erases content that entries name. The entries, and so every proof, stay as they are."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from ledger import log, quick_json
from ledger.models import Content, Entry

KIND = "content.erased"


def erase(log_id: UUID, stand_ins: Mapping[str, object], *, actor: str, subject: str, **data: Any) -> Entry:
    """Each content, by its reference, loses its salt, and holds its stand-in from now on.

    The entry names both, so verifying can tell an erasure from a removal, and nothing else can pose as a stand-in.
    """
    raws = {reference: quick_json.dumps(value) for reference, value in stand_ins.items()}
    erased = {reference: _digest(raw) for reference, raw in raws.items()}
    entry = log.append(log_id, kind=KIND, actor=actor, subject=subject, data={**data, "erased": erased})
    for reference, raw in raws.items():
        Content.objects.filter(log=log_id, pk=reference).update(salt=b"", raw=raw, erased_in=entry.index)
    return entry


def is_on_record(content: Content, entry: bytes) -> bool:
    """Whether these, the bytes of the entry that it points to, erased it and left what it now holds."""
    try:
        told = json.loads(entry)
        return bool(
            told["kind"] == KIND and told["data"]["erased"][content.reference] == _digest(content.raw)
        )
    except (ValueError, KeyError, TypeError):
        return False


def _digest(raw: bytes | memoryview) -> str:
    return "sha256:" + hashlib.sha256(raw).hexdigest()
