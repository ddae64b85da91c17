"""Writing to a log. Callers hold the transaction, so an entry commits with the change that it records."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection
from django.utils import timezone

from ledger import entropy, format, quick_json, signing
from ledger.merkle import Frontier
from ledger.models import Content, Entry, Log

Row = TypeVar("Row", Entry, Content)


@dataclass
class Backfill:
    time: datetime  # That the next entry gets.
    frontiers: dict[UUID, Frontier] = field(default_factory=dict)  # Of the logs that were opened in it.
    entries: list[Entry] = field(default_factory=list)


class Store:
    """How a log's rows are read and written. An application may put a quicker one in `store`."""

    def head(self, log_id: UUID) -> Log:
        return Log.objects.select_for_update().get(id=log_id)

    def save_head(self, head: Log) -> None:
        head.save(update_fields=["size", "peaks"])

    def create(self, model: type[Row], **values: object) -> Row:
        return model._default_manager.create(**values)


store = Store()
_backfill: ContextVar[Backfill | None] = ContextVar("backfill", default=None)


def open_log(log_id: UUID) -> None:
    Log.objects.create(id=log_id, key=str(signing.newest(log_id).key))
    if past := _backfill.get():
        past.frontiers[log_id] = Frontier()


def append(log_id: UUID, *, kind: str, actor: str, subject: str, data: Mapping[str, Any]) -> Entry:
    if not connection.in_atomic_block:
        raise RuntimeError("A ledger entry must share a transaction with the change that it records.")
    past = _backfill.get()
    if past is None:
        head = store.head(log_id)
        frontier, time = head.frontier(), timezone.now()
    elif log_id not in past.frontiers:
        raise RuntimeError("Only a new log can be backfilled.")
    elif past.entries and past.time < past.entries[-1].time:
        raise RuntimeError("A log's times can't go backwards.")
    else:
        frontier, time = past.frontiers[log_id], past.time
    index = frontier.size
    raw = format.encode(
        index=index, prior_root=frontier.root(), time=time, kind=kind, actor=actor, subject=subject, data=data
    )
    hashes = b"".join(frontier.append(raw))
    values = {"log_id": log_id, "index": index, "raw": raw, "hashes": hashes}
    values |= {"time": time, "kind": kind, "actor": actor, "subject": subject}
    if past:
        past.entries.append(Entry(**values))
        return past.entries[-1]
    _save_head(head, frontier)
    return store.create(Entry, **values)


def keep(log_id: UUID, value: object) -> Content:
    """Store a JSON value outside the log. An entry names it by its `reference`."""
    raw, salt = quick_json.dumps(value), entropy.token_bytes(format.SALT_BYTES)
    return store.create(Content, reference=format.reference(salt, raw), log_id=log_id, salt=salt, raw=raw)


@contextmanager
def backfilling(start: datetime) -> Iterator[Backfill]:
    """For the demo's simulated history alone, which needs past times and is too long to insert row by row.

    Entries get the time that the caller sets, and are stored together at the end. It reaches only a log
    that is opened inside it, so no real record can be back-dated.
    """
    past = Backfill(start)
    token = _backfill.set(past)
    try:
        yield past
    finally:
        _backfill.reset(token)
    Entry.objects.bulk_create(past.entries)
    for log_id, frontier in past.frontiers.items():
        _save_head(Log(id=log_id), frontier)


def _save_head(head: Log, frontier: Frontier) -> None:
    head.size, head.peaks = frontier.size, b"".join(frontier.peaks)
    store.save_head(head)
