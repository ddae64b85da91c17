"""Merge two changes to one file, where they don't collide."""

from typing import TypeVar

from approvals.diffs.model import MAX_FILE_BYTES, File
from approvals.diffs.scratch import run_git
from approvals.diffs.text import is_binary, is_plain_file

T = TypeVar("T")


def merge(base: File, ours: File, theirs: File) -> File | None:
    """The clean three-way merge of content and mode, or None where a person must choose."""
    if whole := _one_sided(base, ours, theirs):
        return whole
    files = {"ours": ours, "base": base, "theirs": theirs}
    mode = _one_sided(base.mode, ours.mode, theirs.mode)
    if mode is None or not all(map(is_plain_file, files.values())):
        return None
    data = _one_sided(base.data, ours.data, theirs.data)
    if data is not None:
        return File(mode, data)
    if any(b"\0" in file.data or is_binary(file) for file in files.values()):
        return None
    result = run_git(["merge-file", "--stdout", *files], {name: file.data for name, file in files.items()})
    if result is None or result.returncode != 0 or len(result.stdout) > MAX_FILE_BYTES:
        return None
    return File(mode, result.stdout)


def _one_sided(base: T, ours: T, theirs: T) -> T | None:
    """The result where only one side changed it, or both made the same change."""
    if ours == base:
        return theirs
    return ours if theirs in (base, ours) else None
