"""RFC 6962 hashing, kept up one leaf at a time."""

import hashlib
from dataclasses import dataclass, field

HASH_BYTES = 32


def hash_leaf(data: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + data).digest()


def hash_node(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def split_hashes(packed: bytes) -> list[bytes]:
    return [packed[at : at + HASH_BYTES] for at in range(0, len(packed), HASH_BYTES)]


@dataclass
class Frontier:
    """The roots of a tree's full subtrees, largest first: all that is needed to append and to hash."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    def append(self, data: bytes) -> list[bytes]:
        """Add a leaf. Returns its hash, then that of each subtree that it completes, upward."""
        completed = [hash_leaf(data)]
        carries = self.size
        while carries & 1:
            completed.append(hash_node(self.peaks.pop(), completed[-1]))
            carries >>= 1
        self.peaks.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        if not self.peaks:
            return hashlib.sha256().digest()
        root = self.peaks[-1]
        for peak in reversed(self.peaks[:-1]):
            root = hash_node(peak, root)
        return root
