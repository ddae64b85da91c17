"""Refuse the paths and entries that git refuses, or that could reach outside a checkout."""

import re

from approvals.diffs.model import SUBMODULE, SYMLINK, File
from approvals.diffs.reading.errors import unsafe

MAX_PATH_BYTES = 4096
_MAX_NAME_BYTES = 1024  # 255 characters, which is all that any file system holds.
_MAX_ATTRIBUTES_LINE = 2047

# HFS+ ignores these code points. NTFS ignores trailing dots and spaces, and has streams and short names.
_IGNORED = re.compile(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
_TAIL = rb"[. ]*+(?::.*)?"
_GIT = re.compile(rb"(?:\.git|git~1)" + _TAIL, re.S)
_ABSOLUTE = re.compile(rb"[/\\]|[A-Za-z]:[/\\]")


def _spellings(name: bytes, hashed: bytes) -> re.Pattern[bytes]:
    fallbacks = b"|".join(rb"%s~[1-9]\d{%d}" % (hashed[:kept], 6 - kept) for kept in range(7))
    return re.compile(rb"(?:\.%s|%s~[1-4]|%s)%s" % (name, name[:6], fallbacks, _TAIL), re.S)


_GITMODULES = _spellings(b"gitmodules", b"gi7eba")
_GITATTRIBUTES = _spellings(b"gitattributes", b"gi7d29")


def without_dot_slash(path: bytes) -> bytes:
    return re.sub(rb"\A(?:\./)++", b"", path)


def leaves_repository(path: bytes) -> bool:
    return bool(_ABSOLUTE.match(path)) or b".." in _names(path)


def find_fault(path: bytes) -> str | None:
    if len(path) > MAX_PATH_BYTES:
        return f"the path is over {MAX_PATH_BYTES:,} bytes"
    if leaves_repository(path):
        return "the path is absolute or has `..`, so it may leave the repository"
    parts = path.split(b"/")
    if b"\0" in path or b"" in parts or b"." in parts:
        return "the path has a NUL, or a part that is empty or `.`"
    if max(map(len, parts)) > _MAX_NAME_BYTES:
        return "a name in the path is too long for any file system"
    if any(map(_GIT.fullmatch, _names(path))):
        return "the path enters `.git`"
    return None


def check_path(path: bytes) -> bytes:
    if fault := find_fault(path):
        raise unsafe(path, fault)
    return path


def is_gitmodules(path: bytes) -> bool:
    return bool(_GITMODULES.fullmatch(_names(path)[-1]))


def check_entry(path: bytes, file: File) -> None:
    *folders, name = _names(path)
    for folder in [*folders, name] if file.mode == SUBMODULE else folders:
        if _GITMODULES.fullmatch(folder) or _GITATTRIBUTES.fullmatch(folder):
            raise unsafe(path, "`.gitmodules` and `.gitattributes` must be files", "Use another name.")
    if file.mode == SYMLINK:
        if _GITMODULES.fullmatch(name):
            raise unsafe(path, "`.gitmodules` can't be a symlink", "Make it a plain file.")
        if not file.data or b"\0" in file.data or len(file.data) >= MAX_PATH_BYTES:
            raise unsafe(path, "the symlink's target is empty, too long or has a NUL", "Give it a path.")
    elif _GITATTRIBUTES.fullmatch(name) and max(map(len, file.data.split(b"\n"))) > _MAX_ATTRIBUTES_LINE:
        raise unsafe(path, f"git refuses a line over {_MAX_ATTRIBUTES_LINE:,} bytes here", "Split the line.")


def _names(path: bytes) -> list[bytes]:
    """The path's parts as the most lenient file system sees them."""
    return _IGNORED.sub(b"", path).lower().replace(b"\\", b"/").split(b"/")
