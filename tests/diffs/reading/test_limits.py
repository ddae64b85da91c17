"""Large changes are read, and larger ones refused. Quadratic work at these sizes would take minutes."""

import base64
import zlib

import pytest

from approvals.diffs.model import MAX_CHANGED_LINES, MAX_FILE_BYTES, MAX_FILES, BadChange
from approvals.diffs.reading import read_files
from tests.diffs.reading.trees import MemoryTree, assert_reads, assert_refused, creating, numbered, plain


def binary(kind, data, size=None):
    packed = zlib.compress(data)
    rows = [packed[start : start + 26] for start in range(0, len(packed), 26)]
    body = b"".join(bytes([64 + len(row)]) + base64.b85encode(row, pad=True) + b"\n" for row in rows)
    return b"diff --git a/f b/f\nGIT binary patch\n%s %d\n%s\n" % (kind, size or len(data), body)


def test_reads_100_000_changed_lines():
    old, new = numbered(b"old", 50_000), numbered(b"new", 50_000)
    body = old.replace(b"old", b"-old") + new.replace(b"new", b"+new")
    assert_reads(plain(b"@@ -1,50000 +1,50000 @@\n" + body), {b"f": old}, {b"f": new})


def test_reads_3_000_files():
    paths = [b"dir/%d" % number for number in range(3000)]
    assert_reads(b"".join(map(creating, paths)), {}, dict.fromkeys(paths, b"x\n"))


def test_reads_a_line_of_a_megabyte():
    assert_reads(creating(b"f", line=b" " * 2**20), {}, {b"f": b" " * 2**20 + b"\n"})


def test_places_many_unnumbered_hunks_in_repetitive_text():
    before = b"".join(b"}\n}\n}\n%d\n" % number for number in range(10_000))
    hunks = b"".join(b"@@\n }\n }\n-%d\n" % number for number in range(10_000))
    assert_reads(plain(hunks), {b"f": before}, {b"f": b"}\n" * 30_000}, "repaired")


def test_places_a_long_hunk_among_near_matches():
    patch = plain(b"@@\n" + b" x\n" * 30_000 + b"-y\n")
    assert_reads(patch, {b"f": b"x\n" * 100_000 + b"y\n"}, {b"f": b"x\n" * 100_000}, "repaired")


def test_refuses_too_many_lines():
    assert_refused(plain(b"@@\n" + b"+\n" * (MAX_CHANGED_LINES + 1)), {}, "too_large", "lines")


def test_refuses_too_much_prose():
    assert_refused(b"\n" * 100_001 + b"Here:\n" + creating(b"f"), {}, "too_large", "outside any diff")


def test_refuses_too_many_files():
    paths = [b"%d" % number for number in range(MAX_FILES + 1)]
    assert_refused(b"".join(map(creating, paths)), {}, "too_large", "files")


def test_refuses_too_large_a_file():
    with pytest.raises(BadChange, match="32 MiB") as refusal:
        read_files({b"f": bytes(MAX_FILE_BYTES + 1)}, MemoryTree({}))
    assert refusal.value.code == "too_large"


def test_refuses_copies_that_multiply_a_file():
    patch = b"".join(b"diff --git a/f b/%d\ncopy from f\ncopy to %d\n" % (n, n) for n in range(200))
    assert_refused(patch, {b"f": bytes(2**20)}, "too_large", "128 MiB")


def test_a_binary_patch_inflates_no_further_than_it_declares():
    assert_reads(binary(b"literal", bytes(9999)), {b"f": b"x"}, {b"f": bytes(9999)})
    assert_refused(binary(b"literal", bytes(9999), size=10), {b"f": b"x"}, "malformed_patch", "damaged")
    assert_refused(binary(b"literal", b"x", size=MAX_FILE_BYTES + 1), {b"f": b"x"}, "too_large")


@pytest.mark.parametrize(
    ("delta", "code"),
    [
        (b"\x01\x80\x80\x80\x80\x04" + b"\x90\x01" * 9, "too_large"),
        (b"\x01\x02" + b"\x90\x01" * 9, "malformed_patch"),
        (b"\x01\x02\x90\x02", "malformed_patch"),
        (b"\x01\x02\x91", "malformed_patch"),
        (b"\x05\x01\x01y", "patch_does_not_fit"),
    ],
)
def test_refuses_a_bad_delta(delta, code):
    assert_refused(binary(b"delta", delta), {b"f": b"x"}, code)
