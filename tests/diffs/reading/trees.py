"""A base held in memory, and short ways to read a patch against it."""

import re
from collections.abc import Mapping

import pytest

from approvals.diffs.model import FOLDER, REGULAR, BadChange, Entry, File, Reading
from approvals.diffs.reading import read_patch

Files = Mapping[bytes, File | bytes]  # Bare bytes are a plain file.


def as_files(files: Files) -> dict[bytes, File]:
    return {path: File(REGULAR, file) if isinstance(file, bytes) else file for path, file in files.items()}


class MemoryTree:
    def __init__(self, files: Files, object_format: str = "sha1") -> None:
        self.object_format = object_format
        self.files = as_files(files)
        self._entries = {path: Entry(file.mode, file.oid(object_format)) for path, file in self.files.items()}
        self._blobs = {entry.oid: self.files[path].data for path, entry in self._entries.items()}
        for path in self.files:
            while path := path.rpartition(b"/")[0]:
                self._entries[path] = Entry(FOLDER, "")

    def entry(self, path: bytes) -> Entry | None:
        return self._entries.get(path)

    def files_under(self, folder: bytes) -> list[bytes]:
        return [path for path in self.files if path.startswith(folder + b"/")]

    def read(self, oid: str) -> bytes:
        return self._blobs[oid]


def tree_after(before: Files, reading: Reading) -> dict[bytes, File]:
    files = as_files(before)
    assert [edit.path for edit in reading.edits] == sorted({edit.path for edit in reading.edits})
    for edit in reading.edits:
        assert files.pop(edit.path, None) == edit.before != edit.after
        if edit.after:
            files[edit.path] = edit.after
    return files


def assert_reads(patch: bytes, before: Files, after: Files, *warnings: str) -> Reading:
    """The patch gives exactly this tree, and exactly these kinds of warning."""
    reading = read_patch(patch, MemoryTree(before))
    assert tree_after(before, reading) == as_files(after)
    assert {warning.code for warning in reading.warnings} == set(warnings), reading.warnings
    return reading


def assert_refused(patch: bytes, before: Files, code: str, *words: str) -> None:
    with pytest.raises(BadChange) as refusal:
        read_patch(patch, MemoryTree(before))
    assert refusal.value.code == code, refusal.value
    for word in words:
        assert word in str(refusal.value)


def numbered(word: bytes, count: int = 30) -> bytes:
    return b"".join(b"%s %d\n" % (word, number) for number in range(1, count + 1))


def plain(hunks: bytes, path: bytes = b"f") -> bytes:
    return b"--- a/%s\n+++ b/%s\n%s" % (path, path, hunks)


def creating(path: bytes, mode: bytes = b"100644", line: bytes = b"x") -> bytes:
    name = b"".join(b"\\%03o" % byte for byte in path)
    header = b'diff --git "a/%s" "b/%s"\nnew file mode %s\n' % (name, name, mode)
    return header + b'--- /dev/null\n+++ "b/%s"\n@@ -0,0 +1 @@\n+%s\n' % (name, line)


def without_hashes(patch: bytes) -> bytes:
    return re.sub(rb"(?m)^index .*\n", b"", patch)
