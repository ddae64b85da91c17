"""Pair new files with the deleted files that they came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from approvals.diffs.model import File, Reading
from approvals.diffs.text import is_plain_file

CLEARLY_SIMILAR = 0.6  # The share of lines, by length, that makes a rename unasked.
PLAUSIBLE = 0.25  # The share of words that a claimed rename needs, so a deletion can't pose as one.
MAX_OWNERS = 8  # A line in more deleted files than this says nothing about which one moved.
SAMPLE_BYTES = 256 * 2**10

Files = dict[bytes, File]


def find_renames(reading: Reading) -> dict[bytes, bytes]:
    """New path -> old path. Each path is used once."""
    deleted = {edit.path: edit.before for edit in reading.edits if edit.before and not edit.after}
    added = {edit.path: edit.after for edit in reading.edits if edit.after and not edit.before}
    renames: dict[bytes, bytes] = {}

    def take(candidates: Iterable[tuple[bytes, bytes]]) -> None:
        for new, old in candidates:
            if new in added and old in deleted and _kind(added[new]) == _kind(deleted[old]):
                renames[new] = old
                del added[new], deleted[old]

    take(
        (new, old)
        for new, old in sorted(reading.origins.items())
        if new in added and old in deleted and _plausible(deleted[old].data, added[new].data)
    )
    if added and deleted:
        take(_identical(deleted, added, same_name=True))
        take(_identical(deleted, added, same_name=False))
    if added and deleted:
        take(_similar(deleted, added))
    return renames


def _kind(file: File) -> str:
    return "file" if is_plain_file(file) else file.mode


def _name(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def _plausible(before: bytes, after: bytes) -> bool:
    old, new = set(before[:SAMPLE_BYTES].split()), set(after[:SAMPLE_BYTES].split())
    return len(old & new) >= PLAUSIBLE * max(len(old), len(new))


def _identical(deleted: Files, added: Files, *, same_name: bool) -> Iterator[tuple[bytes, bytes]]:
    owners = defaultdict(list)
    for path, file in reversed(deleted.items()):
        owners[file.data, _kind(file), same_name and _name(path)].append(path)
    for path, file in list(added.items()):
        if file.data and (paths := owners.get((file.data, _kind(file), same_name and _name(path)))):
            yield path, paths.pop()


def _similar(deleted: Files, added: Files) -> list[tuple[bytes, bytes]]:
    """Best first. An index of lines keeps this linear, where comparing every pair would not be."""
    old_lines = {path: _lines(file) for path, file in deleted.items()}
    old_sizes = {path: sum(map(len, lines)) for path, lines in old_lines.items()}
    owners = defaultdict(list)
    for path, lines in old_lines.items():
        for line in lines:
            owners[line].append(path)
    scored = []
    for new, file in added.items():
        lines = _lines(file)
        votes: Counter[bytes] = Counter()
        for line in lines:
            if len(paths := owners.get(line, [])) <= MAX_OWNERS:
                for old in paths:
                    votes[old] += len(line)
        size = sum(map(len, lines))
        for old in sorted(votes, key=lambda old: (-votes[old], old))[:3]:
            score = sum(map(len, lines & old_lines[old])) / max(size, old_sizes[old])
            if score >= CLEARLY_SIMILAR:
                scored.append((-score, _name(new) != _name(old), new, old))
    return [(new, old) for _, _, new, old in sorted(scored)]


def _lines(file: File) -> set[bytes]:
    return set(map(bytes.strip, file.data[:SAMPLE_BYTES].split(b"\n"))) - {b""}
