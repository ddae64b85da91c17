"""Checks a stream of entries. Imports no Django."""

from typing import Any

from ledger import format
from ledger.merkle import Frontier


class Broken(Exception):
    """The log is not as it was written."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(f"entry {index}: {reason}")
        self.index = index


class Verifier:
    def __init__(self) -> None:
        self.frontier = Frontier()

    def add(self, raw: bytes, hashes: bytes) -> dict[str, Any]:
        """Take the next entry with the hashes stored beside it, and return its fields."""
        index = self.frontier.size
        try:
            entry = format.decode(raw)
        except format.BadEntry as error:
            raise Broken(index, str(error)) from error
        if entry["index"] != index:
            raise Broken(index, f"it is missing; entry {entry['index']} stands in its place")
        if b"".join(self.frontier.append(raw)) != hashes:
            raise Broken(index, "it, or an entry before it, no longer matches the stored hash")
        return entry

    def finish(self, head: Frontier) -> None:
        size = self.frontier.size
        if size < head.size:
            raise Broken(size, f"it is missing; the log should have {head.size} entries")
        if self.frontier != head:
            raise Broken(max(size - 1, 0), "the entries up to here don't hash to the log's root")
