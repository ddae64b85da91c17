"""Verifies a log as it stands in the database, while others go on writing to it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Max, OuterRef, Subquery

from ledger import erasure, format, proofs, tree
from ledger.merkle import Frontier, hash_leaf
from ledger.models import Content, Entry, Log
from ledger.notes import Checkpoint
from ledger.offline import Progress
from ledger.verifier import Broken, Verifier

_PAGE = 500
_CONTENTS = 20  # In memory at once, since each may be large.


def verify(log_id: UUID, held: Iterable[Checkpoint] = (), progress: Progress = lambda *_: None) -> Frontier:
    """Returns the verified head, or raises Broken for the first bad entry. `held` are earlier checkpoints."""
    # One statement reads the head and the last index, so a concurrent append can't set them apart.
    last = Entry.objects.filter(log=OuterRef("pk")).values("log").annotate(last=Max("index")).values("last")
    log = Log.objects.annotate(last=Subquery(last)).get(id=log_id)
    if log.last is not None and log.last >= log.size:
        raise Broken(log.size, "it lies beyond the log's head")
    verifier = Verifier(held)
    for page in pages(log):
        progress(verifier.frontier.size, log.size)
        named: dict[str, int] = {}
        try:
            for row in page:
                entry = verifier.add(bytes(row.raw))
                if b"".join(verifier.completed) != bytes(row.hashes):
                    raise Broken(entry["index"], "it no longer matches its stored hash")
                _check_copies(row, entry)
                for reference in format.references(entry["data"]):
                    named.setdefault(reference, row.index)
        finally:  # What an earlier entry names may be bad too, and comes first.
            _check_contents(log.id, named)
    verifier.finish(log.size, log.frontier().root())
    return verifier.frontier


def vouch_for(log_id: UUID, rows: Sequence[Entry]) -> None:
    """Raises Broken unless each of these is in the log's tree, and what it names is whole."""
    log = Log.objects.get(id=log_id)
    root, named = log.frontier().root(), dict[str, int]()
    paths = tree.inclusion(log_id, [row.index for row in rows if 0 <= row.index < log.size], log.size)
    for row in rows:
        if not proofs.includes(
            root, log.size, row.index, hash_leaf(bytes(row.raw)), paths.get(row.index, [])
        ):
            raise Broken(row.index, "it is not in the ledger's tree")
        entry = format.decode(bytes(row.raw))
        _check_copies(row, entry)
        for reference in format.references(entry["data"]):
            named.setdefault(reference, row.index)
    _check_contents(log_id, named)


def pages(log: Log) -> Iterator[list[Entry]]:
    entries = log.entries.order_by("index")
    page = list(entries.filter(index__lt=log.size)[:_PAGE])
    while page:
        yield page
        page = list(entries.filter(index__gt=page[-1].index, index__lt=log.size)[:_PAGE])


def _check_copies(row: Entry, entry: dict[str, Any]) -> None:
    copies = (row.index, format.format_time(row.time), row.kind, row.actor, row.subject)
    if copies != tuple(entry[name] for name in ("index", "time", "kind", "actor", "subject")):
        raise Broken(entry["index"], "its row disagrees with the bytes that were hashed")


def _check_contents(log_id: UUID, named: dict[str, int]) -> None:
    whole, erased = set(), []
    contents = Content.objects.filter(pk__in=list(named))
    for content in contents.iterator(chunk_size=_CONTENTS) if len(named) > _CONTENTS else contents:
        if content.log_id != log_id:
            continue
        if content.is_erased:
            erased.append(content)
        elif not content.is_altered:
            whole.add(content.reference)
    erasing = Entry.objects.filter(log=log_id, index__in={content.erased_in for content in erased})
    records = dict(erasing.values_list("index", "raw"))
    whole |= {
        c.reference for c in erased if erasure.is_on_record(c, bytes(records.get(c.erased_in or 0, b"")))
    }
    for reference, index in named.items():
        if reference not in whole:
            raise Broken(index, f"the content that it names ({reference}) was altered or removed")
