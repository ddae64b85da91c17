"""The plain data that passes between reading a change, comparing it and drawing it."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

REGULAR = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"
FOLDER = "040000"

MAX_FILES = 5_000
MAX_FILE_BYTES = 32 * 2**20
MAX_TOTAL_BYTES = 128 * 2**20  # Every touched file, before and after.
MAX_CHANGED_LINES = 250_000


class BadChange(Exception):
    """The change can't be taken. The message names the file, the hunk and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Entry(NamedTuple):
    mode: str
    oid: str


class Tree(Protocol):
    """The commit that a change is read against. Paths are git's: bytes, with slashes."""

    @property
    def object_format(self) -> str:
        """`sha1` or `sha256`."""

    def entry(self, path: bytes) -> Entry | None:
        """What is at the path, a folder included. Symlinks on the way are not followed."""

    def files_under(self, folder: bytes) -> list[bytes]:
        """The full path of everything below a folder, other than folders."""

    def read(self, oid: str) -> bytes:
        """A blob's bytes. Raises BadChange for one over MAX_FILE_BYTES."""


@dataclass(frozen=True, slots=True)
class File:
    mode: str
    data: bytes  # For a symlink, where it points; for a submodule, its commit id in hex.

    def oid(self, object_format: str) -> str:
        if self.mode == SUBMODULE:
            return self.data.decode("ascii")
        return hashlib.new(object_format, b"blob %d\0" % len(self.data) + self.data).hexdigest()


@dataclass(frozen=True, slots=True)
class Edit:
    """One path's net change. `before` and `after` always differ."""

    path: bytes
    before: File | None
    after: File | None


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning for the reviewer."""

    code: str
    message: str
    path: bytes | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What a submission does to its base. The edits, sorted by path, are the whole effect."""

    edits: list[Edit]
    # New path -> the base's path that it was renamed or copied from. This only guides the display.
    origins: dict[bytes, bytes] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


class Span(NamedTuple):
    """Old lines [old_start, old_stop) became new lines [new_start, new_stop). Zero-based; only LF ends a line."""

    old_start: int
    old_stop: int
    new_start: int
    new_stop: int


Kind = Literal["added", "deleted", "modified", "renamed", "copied"]


@dataclass(frozen=True, slots=True)
class FileDiff:
    """One file as the reviewer sees it. A copy has no `before`: all of it is new at its path."""

    path: bytes
    old_path: bytes | None  # Only for a rename or a copy.
    kind: Kind
    before: File | None
    after: File | None
    binary: bool
    spans: list[Span]
    words: int  # On the added and removed lines.
    warnings: list[Notice]

    @property
    def added(self) -> int:
        return sum(span.new_stop - span.new_start for span in self.spans)

    @property
    def removed(self) -> int:
        return sum(span.old_stop - span.old_start for span in self.spans)


def show_path(path: bytes) -> str:
    """A path as text. Bytes that aren't UTF-8 are spelled `\\xNN`."""
    return path.decode("utf-8", "backslashreplace")
