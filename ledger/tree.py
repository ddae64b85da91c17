"""Roots and proofs of a stored log. Each reads O(log n) entries, in one query."""

from collections.abc import Iterable
from uuid import UUID

from ledger import proofs
from ledger.merkle import Frontier, split_hashes
from ledger.models import Entry
from ledger.proofs import Span
from ledger.verifier import Broken

_BATCH = 900


def root_at(log_id: UUID, size: int) -> bytes:
    return hashes_of(log_id, [(0, size)])[0, size]


def inclusion(log_id: UUID, indexes: Iterable[int], size: int) -> dict[int, list[bytes]]:
    """The proof of each of these entries, in the tree of the first `size`."""
    paths = {index: proofs.inclusion_spans(index, size) for index in indexes}
    hashes = hashes_of(log_id, {span for path in paths.values() for span in path})
    return {index: [hashes[span] for span in path] for index, path in paths.items()}


def consistency(log_id: UUID, old: int, size: int) -> list[bytes]:
    spans = proofs.consistency_spans(old, size)
    hashes = hashes_of(log_id, spans)
    return [hashes[span] for span in spans]


def hashes_of(log_id: UUID, spans: Iterable[Span]) -> dict[Span, bytes]:
    parts = {span: list(proofs.full_subtrees(span)) for span in spans}
    wanted = sorted({index for subtrees in parts.values() for index, _ in subtrees})
    stored: dict[int, list[bytes]] = {}
    for at in range(0, len(wanted), _BATCH):
        rows = Entry.objects.filter(log=log_id, index__in=wanted[at : at + _BATCH])
        stored |= {
            index: split_hashes(bytes(packed)) for index, packed in rows.values_list("index", "hashes")
        }

    def peak(index: int, height: int) -> bytes:
        if height >= len(stored.get(index, ())):
            raise Broken(index, "it is missing, or its stored hashes are")
        return stored[index][height]

    return {
        span: Frontier(peaks=[peak(*part) for part in subtrees]).root() for span, subtrees in parts.items()
    }
