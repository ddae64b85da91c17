"""The `*** Begin Patch` format."""

import pytest

from approvals.diffs.model import EXECUTABLE, File
from tests.diffs.reading.trees import assert_reads, assert_refused

CODE = b"class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass\n  def g():\n    pass\n"
BASE = {b"f": CODE}
FILL = b"-    pass\n+    done\n"


def envelope(body):
    return b"*** Begin Patch\n" + body + b"*** End Patch\n"


def update(chunks):
    return envelope(b"*** Update File: f\n" + chunks)


def filled(*numbers):
    lines = enumerate(CODE.splitlines(keepends=True), 1)
    return {b"f": b"".join(b"    done\n" if number in numbers else line for number, line in lines)}


@pytest.mark.parametrize(
    ("chunks", "after"),
    [
        (b"@@ class A:\n" + FILL, filled(3)),
        (b"@@ class B:\n@@ def f():\n" + FILL, filled(6)),
        (b"@@ class B:\n@@ def f():\n" + FILL + b"@@ class B:\n@@ def g():\n" + FILL, filled(6, 8)),
        (b"@@ def g():\n   def g():\n" + FILL, filled(8)),
        (b"@@\n" + FILL + b"*** End of File\n", filled(8)),
        (b" class B:\n   def f():\n" + FILL + b"\n@@\n" + FILL, filled(6, 8)),
        (b"@@ -7,2 +7,2 @@\n def g():  \n" + FILL, filled(8)),
        (b"@@\n+end\n", {b"f": CODE + b"end\n"}),
    ],
)
def test_places_chunks(chunks, after):
    assert_reads(update(chunks), BASE, after, "repaired")


def test_context_keeps_the_file_s_typography_and_endings():
    before, after = "“a” – b\r\nc".encode(), "“a” – b\r\nd\r\n".encode()
    assert_reads(update(b' "a" - b\n-c\n+d\n'), {b"f": before}, {b"f": after}, "repaired")


def test_a_move_keeps_the_mode_and_the_origin():
    patch = envelope(b"*** Update File: f\n*** Move to: g\n*** Add File: empty\n")
    script = File(EXECUTABLE, b"x")
    assert assert_reads(patch, {b"f": script}, {b"g": script, b"empty": b""}, "repaired").origins == {
        b"g": b"f"
    }


def test_delete_then_add_replaces_a_file():
    patch = envelope(b"*** Delete File: f\n*** Add File: f\n+*** End Patch\n")
    assert_reads(patch, BASE, {b"f": b"*** End Patch\n"}, "repaired", "same-file-twice")


def test_a_heredoc_and_padded_headers_are_packaging():
    patch = envelope(b"*** Environment ID: 7\n  *** Delete File: f  \n")
    assert_reads(b"apply_patch <<'EOF'\n" + patch + b"EOF\n", BASE, {}, "repaired", "text-ignored")


@pytest.mark.parametrize(
    ("patch", "code", "words"),
    [
        (update(b"@@\n" + FILL), "patch_does_not_fit", "more than one place"),
        (update(b"@@ def f():\n" + FILL), "patch_does_not_fit", "more than one place"),
        (update(b"@@ class C:\n" + FILL), "patch_does_not_fit", "class C:"),
        (update(b"@@ class A:\n+x\n"), "patch_does_not_fit", "no context"),
        (update(b"-class A:\n*** End of File\n"), "patch_does_not_fit", "end of the file"),
        (update(b"stray\n"), "malformed_patch", "hunk 1"),
        (update(b""), "malformed_patch", "nothing"),
        (b"*** Begin Patch\n*** Add File: g\n+x\n", "malformed_patch", "cut short"),
        (envelope(b"*** Delete File: f\n") + b"*** Add File: g\n", "malformed_patch", "outside"),
        (envelope(b"*** Add File: f\n+x\n"), "patch_does_not_fit", "exists already"),
        (envelope(b"*** Delete File: g\n"), "patch_does_not_fit", "no such file"),
        (envelope(b"*** Add File: /g\n+x\n"), "unsafe_path", "/g"),
        (update(b"*** Move to: ../g\n"), "unsafe_path", "../g"),
    ],
)
def test_refusals(patch, code, words):
    assert_refused(patch, BASE, code, words)
