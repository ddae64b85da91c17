"""Signs checkpoints, and never one that contradicts the last that this machine gave out."""

import fcntl
from collections.abc import Collection
from pathlib import Path
from uuid import UUID

from django.conf import settings

from ledger import log as writing
from ledger import notes, proofs, signing, tree
from ledger.models import Log
from ledger.notes import BadNote, CannotSign, Checkpoint, Signer
from ledger.verifier import Broken


def publish(log: Log) -> str:
    """A checkpoint of the log as it was loaded. It is remembered outside the database."""
    signer = signing.signer_of(log)
    path = _memory(log.id, signer)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        last = _last(log.id, signer)
        note = _sign(log.id, signer, [log.size], last)[log.size]
        if last is None or last.size < log.size:
            path.with_suffix(".new").write_text(note, encoding="utf-8")
            path.with_suffix(".new").replace(path)
    return note


def at(log: Log, size: int) -> str:
    """A checkpoint of its first entries, which is the same each time. It writes nothing."""
    return at_each(log, [size])[size]


def at_each(log: Log, sizes: Collection[int]) -> dict[int, str]:
    signer = signing.signer_of(log)
    return _sign(log.id, signer, sizes, _last(log.id, signer))


def last_published(log: Log) -> Checkpoint | None:
    return _last(log.id, signing.signer_of(log))


def change_key(log_id: UUID, *, actor: str, subject: str, lost: bool) -> bool:
    """Hands the log over to the newest key, inside the caller's transaction. False if it has that already."""
    log, new = Log.objects.select_for_update().get(id=log_id), signing.newest(log_id)
    if log.key == str(new.key):
        return False
    try:
        old = signing.signer_of(log)
    except CannotSign:
        if not lost:
            raise
        old = None
    if old and not lost:
        at(log, log.size)  # The old key vouches for no history that it would not sign.
    change = notes.key_change(notes.VerifierKey.read(log.key), new, None if lost else old)
    Log.objects.filter(id=log_id).update(key=str(new.key), key_changes=[*log.key_changes, change])
    writing.append(log_id, kind="ledger.key_changed", actor=actor, subject=subject, data={"change": change})
    return True


def _sign(log_id: UUID, signer: Signer, sizes: Collection[int], last: Checkpoint | None) -> dict[int, str]:
    known = last.size if last else 0
    paths = {
        size: proofs.consistency_spans(*sorted((known, size))) if known and size else [] for size in sizes
    }
    try:
        hashes = tree.hashes_of(log_id, {span for size, path in paths.items() for span in ((0, size), *path)})
        made = [Checkpoint(signer.key.name, size, hashes[0, size]) for size in paths]
        is_consistent = last is None or all(
            _agree(last, new, [hashes[span] for span in paths[new.size]]) for new in made
        )
    except Broken:
        is_consistent = False
    if not is_consistent:
        raise CannotSign(
            "The ledger no longer agrees with a checkpoint that was signed, so no other is. Run `foureyes ledger "
            "verify`. If it was restored on purpose, run `foureyes restore --in-place`; if that was done on "
            "another machine, move checkpoints/ out of this one's data folder."
        )
    return {new.size: notes.sign(new.text, signer) for new in made}


def _agree(one: Checkpoint, other: Checkpoint, proof: list[bytes]) -> bool:
    old, new = sorted((one, other), key=lambda each: each.size)
    return old.size == 0 or proofs.extends(new.root, new.size, old.root, old.size, proof)


def _last(log_id: UUID, signer: Signer) -> Checkpoint | None:
    path = _memory(log_id, signer)
    try:
        return Checkpoint.open(path.read_text(encoding="utf-8", errors="replace"), [signer.key])
    except FileNotFoundError:
        return None
    except BadNote as error:
        raise CannotSign(f"The last checkpoint, in {path}, {error}. Restore or remove that file.") from error


def _memory(log_id: UUID, signer: Signer) -> Path:
    return Path(settings.DATA_DIR, "checkpoints", f"{log_id}-{signer.key.id.hex()}.txt")
