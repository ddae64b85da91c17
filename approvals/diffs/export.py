"""Writes a stored change as a patch that `git apply` takes."""

import base64
import io
import zlib
from collections.abc import Iterable, Iterator

from approvals.diffs.model import SUBMODULE, File, FileDiff, Span

CONTEXT = 3


def write_patch(files: Iterable[FileDiff], object_format: str) -> bytes:
    return b"".join(piece for file in files for piece in _file(file, object_format))


def _file(file: FileDiff, object_format: str) -> Iterator[bytes]:
    if file.before and file.after and file.before.mode[:2] != file.after.mode[:2]:
        # Git spells a change of type as a deletion and an addition.
        old_path = file.old_path or file.path
        yield from _section(old_path, old_path, file.before, None, [], object_format)
        yield from _section(file.path, file.path, None, file.after, [], object_format)
        return
    old_path = file.old_path if file.kind == "renamed" and file.old_path else file.path
    yield from _section(old_path, file.path, file.before, file.after, file.spans, object_format)


def _section(
    old_path: bytes,
    path: bytes,
    before: File | None,
    after: File | None,
    spans: list[Span],
    object_format: str,
) -> Iterator[bytes]:
    old_name, new_name = _quote(b"a/" + old_path), _quote(b"b/" + path)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if before and after:
        if before.mode != after.mode:
            yield f"old mode {before.mode}\nnew mode {after.mode}\n".encode()
        if old_path != path:
            yield b"rename from %s\nrename to %s\n" % (_quote(old_path), _quote(path))
        if before.data == after.data:
            return
    else:
        yield (
            f"new file mode {after.mode}\n" if after else f"deleted file mode {before and before.mode}\n"
        ).encode()

    absent = "0" * len(File("", b"").oid(object_format))
    oids = [side.oid(object_format) if side else absent for side in (before, after)]
    mode = f" {after.mode}" if before and after and before.mode == after.mode else ""
    yield f"index {oids[0]}..{oids[1]}{mode}\n".encode()

    old, new = _content(before), _content(after)
    if b"\0" in old or b"\0" in new:
        yield b"GIT binary patch\n" + _literal(new) + _literal(old)
    elif old or new:
        yield b"--- %s\n+++ %s\n" % (
            old_name if before else b"/dev/null",
            new_name if after else b"/dev/null",
        )
        old_lines, new_lines = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
        if not _rebuilds(spans, old_lines, new_lines):  # They count lines as shown, which may be decoded.
            spans = [Span(0, len(old_lines), 0, len(new_lines))]
        yield from _hunks(spans, old_lines, new_lines)


def _content(file: File | None) -> bytes:
    if file and file.mode == SUBMODULE:
        return b"Subproject commit %s\n" % file.data
    return file.data if file else b""


def _rebuilds(spans: list[Span], old: list[bytes], new: list[bytes]) -> bool:
    built, at = [], 0
    for span in spans:
        built += old[at : span.old_start] + new[span.new_start : span.new_stop]
        at = span.old_stop
    return at <= len(old) and built + old[at:] == new


def _hunks(spans: list[Span], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    groups: list[list[Span]] = []
    for span in spans:
        if not groups or span.old_start - groups[-1][-1].old_stop > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(span)
    for group in groups:
        lead, trail = min(CONTEXT, group[0].old_start), min(CONTEXT, len(old) - group[-1].old_stop)
        old_range = _range(group[0].old_start - lead, group[-1].old_stop + trail)
        new_range = _range(group[0].new_start - lead, group[-1].new_stop + trail)
        yield f"@@ -{old_range} +{new_range} @@\n".encode()
        at = group[0].old_start - lead
        for span in group:
            yield from _lines(b" ", old[at : span.old_start])
            yield from _lines(b"-", old[span.old_start : span.old_stop])
            yield from _lines(b"+", new[span.new_start : span.new_stop])
            at = span.old_stop
        yield from _lines(b" ", old[at : at + trail])


def _range(start: int, stop: int) -> str:
    return f"{start + 1 if stop > start else start},{stop - start}"


def _lines(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _literal(data: bytes) -> bytes:
    packed, lines = zlib.compress(data), []
    for at in range(0, len(packed), 52):
        piece = packed[at : at + 52]
        length = len(piece) + (ord("A") - 1 if len(piece) <= 26 else ord("a") - 27)
        lines.append(bytes([length]) + base64.b85encode(piece, pad=True) + b"\n")
    return b"literal %d\n%s\n" % (len(data), b"".join(lines))


def _quote(name: bytes) -> bytes:
    escaped = b"".join(bytes([c]) if 32 <= c < 127 and c not in b'"\\' else b"\\%03o" % c for c in name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
