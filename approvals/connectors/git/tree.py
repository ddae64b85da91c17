"""Reads one commit's files from the mirror, through a single git process."""

import hashlib
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from approvals.connectors.git import process
from approvals.connectors.git.mirror import Mirror
from approvals.diffs.model import (
    EXECUTABLE,
    FOLDER,
    MAX_FILE_BYTES,
    REGULAR,
    SUBMODULE,
    BadChange,
    Entry,
    File,
)


class GitTree:
    def __init__(self, git: "subprocess.Popen[bytes]", mirror: Mirror, commit: str) -> None:
        assert git.stdout
        self._git, self._answer = git, git.stdout
        self._mirror, self.object_format = mirror, mirror.object_format
        self._oid_bytes = hashlib.new(mirror.object_format).digest_size
        self.commit = commit
        self._root = Entry(FOLDER, f"{commit}^{{tree}}")
        self._folders: dict[str, dict[bytes, Entry]] = {}

    def entry(self, path: bytes) -> Entry | None:
        found: Entry | None = self._root
        for name in path.split(b"/"):
            if found is None or found.mode != FOLDER:
                return None
            found = self._list(found.oid).get(name)
        return found

    def listing(self, folder: bytes) -> dict[bytes, Entry]:
        """A copy of what a folder holds, or of the root for no name. Empty where there is no folder."""
        found = self.entry(folder) if folder else self._root
        return dict(self._list(found.oid)) if found and found.mode == FOLDER else {}

    def files_under(self, folder: bytes) -> list[bytes]:
        files, top = [], self.entry(folder)
        to_visit = [(folder, top)] if top and top.mode == FOLDER else []
        while to_visit:
            path, entry = to_visit.pop()
            if entry.mode == FOLDER:
                to_visit += [(path + b"/" + name, child) for name, child in self._list(entry.oid).items()]
            else:
                files.append(path)
        return sorted(files)

    def read(self, oid: str) -> bytes:
        if (size := process.ask(self._git, oid)) is None:
            raise self._mirror.damaged(f"It lacks the object {oid}.")
        if size > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES // 2**20
            raise BadChange("too_large", f"The change touches a file of more than {limit} MB, the limit.")
        data = self._answer.read(size + 1)
        if len(data) <= size:
            raise self._mirror.damaged(f"The object {oid} is cut short.")
        return data[:-1]

    def file(self, entry: Entry) -> File:
        return File(entry.mode, entry.oid.encode() if entry.mode == SUBMODULE else self.read(entry.oid))

    def _list(self, oid: str) -> dict[bytes, Entry]:
        if oid not in self._folders:
            raw, at, entries = self.read(oid), 0, {}
            while at < len(raw):
                end = raw.index(b"\0", at)
                mode, _, name = raw[at:end].partition(b" ")
                at = end + 1 + self._oid_bytes
                entries[name] = Entry(_canonical(int(mode, 8)), raw[end + 1 : at].hex())
            self._folders[oid] = entries
        return self._folders[oid]


@contextmanager
def open_tree(mirror: Mirror, commit: str) -> Iterator[GitTree]:
    with process.cat_file(mirror.path) as git:
        yield GitTree(git, mirror, commit)


def _canonical(mode: int) -> str:
    """Old repositories hold modes such as 100664, which git reads as one of two."""
    if mode >> 12 == 0o10:
        return EXECUTABLE if mode & 0o100 else REGULAR
    return f"{mode:06o}"
