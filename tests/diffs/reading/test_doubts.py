"""Patches that could be read in two ways, beside their neighbours that can't."""

import pytest

from approvals.diffs.model import BadChange
from approvals.diffs.reading import read_patch
from tests.diffs.reading.trees import MemoryTree, assert_reads, assert_refused, plain

BASE = {b"f": b"a\nb\nc\n"}
EDIT = plain(b"@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n")
EDITED = {b"f": b"a\nB\nc\n"}
NEW = b"--- /dev/null\n+++ b/n\n"


def fenced(patch):
    return b"```diff\n" + patch + b"```\n"


def envelope(body):
    return b"*** Begin Patch\n" + body + b"*** End Patch\n"


def update(chunks):
    return envelope(b"*** Update File: f\n" + chunks)


@pytest.mark.parametrize("wrap", [bytes, fenced, lambda patch: patch + EDIT])
@pytest.mark.parametrize("header", [NEW + b"@@\n", NEW, NEW + b"@@ -0,0 +1 @@\n", plain(b"@@\n", b"n")])
@pytest.mark.parametrize("rest", [b"\ndef f():\n    return 1\n", b"... (rest of file unchanged)\n"])
def test_a_new_file_is_not_cut_at_unsigned_text(wrap, header, rest):
    assert_refused(wrap(header + b"+a\n+b\n" + rest), BASE, "malformed_patch", "n: hunk 1", "`+`")


def test_an_opening_fence_does_not_end_a_new_file():
    assert_refused(NEW + b"@@\n+# T\n```sh\nrun\n```\n", {}, "malformed_patch", "`run`")


@pytest.mark.parametrize("patch", [NEW + b"@@ -0,0 +1 @@\n+a\n", fenced(NEW + b"@@\n+a\n")])
def test_text_after_a_bounded_new_file_is_quoted(patch):
    reading = assert_reads(b"Here:\n" + patch + b"Done.\nBye.\n", {}, {b"n": b"a\n"}, "text-ignored")
    assert reading.warnings[0].message == "Text around the diff was ignored, starting at `Here:`, `Done.`."


@pytest.mark.parametrize(
    "second",
    [
        b"- Second:\n  ```diff\n  -e\n  +E\n  ```\n",
        b"1. ```diff\n   -e\n   ```\n",
        b"\n    --- /dev/null\n    +++ b/z\n    +hello\n",
        b"> --- a/g\n> +++ b/g\n> -e\n",
        b"Then:\n  @@\n  -e\n",
    ],
)
def test_an_indented_second_diff_is_not_dropped(second):
    assert_refused(fenced(EDIT) + second, BASE, "malformed_patch", "indented", "margin")


def test_a_commit_s_message_may_hold_an_indented_diff(repo):
    message = b"Edit\n\n  ```diff\n  --- a/g\n  +++ b/g\n  @@\n  -e\n  ```\nOutput truncated.\n"
    assert_reads(repo.mail([BASE, EDITED], message=message), BASE, EDITED)
    assert_reads(repo.git("show", "work"), BASE, EDITED)


@pytest.mark.parametrize(
    "notice",
    [b"Output truncated: 400 more lines", b"TRUNCATED", b"400 more lines", b"Warning: the diff was cut off",
     b"# 12 lines omitted", b"Remaining files omitted for brevity", b"Showing first 100 of 500 lines"],
)  # fmt: skip
def test_a_truncation_notice_needs_no_brackets(notice):
    assert_refused(EDIT + notice + b"\n", BASE, "malformed_patch", "cut short")


@pytest.mark.parametrize(
    "text", [b"This fixes the truncated title.", b"Truncated names now fit.", b"3 more lines were needed."]
)
def test_prose_may_speak_of_truncation(text):
    assert_reads(EDIT + text + b"\n", BASE, EDITED, "text-ignored")


@pytest.mark.parametrize(
    ("hunks", "words"),
    [
        (b"@@ -0,0 +1,3 @@\n+a\n+B\n+c\n", "args.files"),
        (b"@@ -1,0 +1,1 @@\n+top\n", "disagree"),
        (b"@@ -1 +1,2 @@\n-a\n+A\n+A\n@@ -2,0 +3 @@\n+x\n", "disagree"),
    ],
)
def test_an_insertion_with_no_context_needs_a_sure_place(hunks, words):
    assert_refused(plain(hunks), BASE, "patch_does_not_fit", "f: hunk", words)


def test_sure_insertions_with_no_context(repo):
    after = {b"f": b"top\na\nb\nc\n"}
    assert_reads(repo.diff(BASE, after, "-U0"), BASE, after)
    assert_reads(plain(b"@@ -0,0 +1 @@\n+top\n@@ -2,0 +4 @@\n+x\n"), BASE, {b"f": b"top\na\nb\nx\nc\n"})
    assert_reads(plain(b"@@ -0,0 +1 @@\n+x\n"), {b"f": b""}, {b"f": b"x\n"})


def test_a_second_section_may_be_numbered_from_either_version():
    base, second = {b"f": b"a\nx\nb\nx\nc\n"}, plain(b"@@ -4 +4 @@\n-x\n+y\n")
    shifting = plain(b"@@ -1 +1,3 @@\n+1\n+2\n a\n")
    assert_refused(shifting + second, base, "patch_does_not_fit", "f: hunk 1", "one header")
    assert_reads(
        plain(b"@@ -1 +1 @@\n-a\n+A\n") + second, base, {b"f": b"A\nx\nb\ny\nc\n"}, "same-file-twice"
    )
    below = plain(b"@@ -5 +5,2 @@\n c\n+d\n")
    assert_reads(below + second, base, {b"f": b"a\nx\nb\ny\nc\nd\n"}, "same-file-twice")


@pytest.mark.parametrize("gap", [b"", b"\n"])
def test_only_an_envelope_s_last_hunk_may_lack_context(gap):
    patch = update(b"@@\n+import sys\n" + gap + b"@@\n-b\n+B\n")
    assert_refused(patch, {b"f": b"a\n\nb\n"}, "patch_does_not_fit", "f: hunk 1", "no context")


NESTED = {b"f": b"def f():\n    if a:\n        go()\n"}


@pytest.mark.parametrize("chunk", [b" if a:\n-    go()\n+    stop()\n", b" if a:\n+    stop()\n"])
def test_added_lines_need_a_known_depth(chunk):
    assert_refused(update(chunk), NESTED, "patch_does_not_fit", "f: hunk 1", "Indent")


@pytest.mark.parametrize(
    ("chunk", "body"),
    [
        (b" if a:\n-        go()\n+        stop()\n", b"        stop()\n"),
        (b"    if a:\n+        stop()\n", b"        stop()\n        go()\n"),
        (b" if a:\n-    go()\n", b""),
    ],
)
def test_loose_indentation_that_leaves_no_doubt(chunk, body):
    assert_reads(update(chunk), NESTED, {b"f": b"def f():\n    if a:\n" + body}, "repaired")


@pytest.mark.parametrize("patch", [EDIT, plain(b"@@\n a\n-b\n+B\n c\n")])
def test_a_bullet_is_not_written_into_the_file(patch):
    assert_refused(patch + b"+ Also updated the docs\n", BASE, "malformed_patch", "f: hunk 1", "prose")


@pytest.mark.parametrize("line", [b"d\n", b"    d\n", b" */\n"])
def test_an_undercounted_hunk_keeps_its_last_line(line):
    assert_reads(EDIT + b"+" + line, BASE, {b"f": EDITED[b"f"] + line}, "repaired")


def test_the_hash_tells_a_bullet_from_a_line(repo):
    assert_reads(repo.diff(BASE, EDITED) + b"+ Also this\n", BASE, EDITED, "repaired")
    after = {b"f": b"a\nB\nc\n Also this\n"}
    assert_reads(repo.diff(BASE, after).replace(b"+1,4", b"+1,3"), BASE, after, "repaired")


def test_the_text_after_an_envelope_s_numbers_picks_the_place():
    base, chunk = {b"f": b"class A:\n  x\nclass B:\n  x\n"}, b"-  x\n+  y\n"
    after = {b"f": b"class A:\n  x\nclass B:\n  y\n"}
    assert_reads(update(b"@@ -4 +4 @@ class B:\n" + chunk), base, after, "repaired")
    assert_reads(update(b"@@ -3,2 +3,2 @@ class Q\n class B:\n" + chunk), base, after, "repaired")
    assert_refused(update(b"@@ -2 +2 @@ class B:\n" + chunk), base, "patch_does_not_fit", "more than one")


MARKER = b"\\ No newline at end of file\n"


@pytest.mark.parametrize(
    ("patch", "after"),
    [
        (update(b"-b\n" + MARKER + b"+B\n"), {b"f": b"a\nB\n"}),
        (update(b"-b\n" + MARKER + b"+B\n" + MARKER), {b"f": b"a\nB"}),
        (update(b"-a\n+A\n b\n" + MARKER), {b"f": b"A\nb"}),
        (envelope(b"*** Add File: g\n+x\n" + MARKER), {b"f": b"a\nb", b"g": b"x"}),
        (b"*** Begin Patch ***\n*** Update File: f ***\n-a\n+A\n*** End Patch ***\n", {b"f": b"A\nb\n"}),
    ],
)
def test_an_envelope_s_loose_markers(patch, after):
    assert_reads(patch, {b"f": b"a\nb"}, after, "repaired")


def test_a_rule_below_a_whole_hunk(repo):
    assert_reads(EDIT + b"---\nDone.\n", BASE, EDITED, "repaired", "text-ignored")
    dashed = {b"f": b"a\nb\nc\n--\n"}
    assert_refused(EDIT + b"---\nDone.\n", dashed, "malformed_patch", "f: hunk 1", "removed line")
    assert_reads(repo.diff(dashed, EDITED).replace(b"-1,4", b"-1,3"), dashed, EDITED, "repaired")


def test_an_option_is_prose_only_after_a_closed_fence():
    text = b"\nRun with\n--verbose to see.\n"
    assert_reads(fenced(EDIT) + text, BASE, EDITED, "repaired", "text-ignored")
    assert_refused(fenced(EDIT) + fenced(text), BASE, "malformed_patch", "in no hunk")


def test_two_files_with_no_hunk_headers():
    patch = plain(b"-b\n+B\n") + plain(b"-e\n+E\n", b"g")
    assert_reads(patch, BASE | {b"g": b"e\n"}, EDITED | {b"g": b"E\n"}, "repaired")
    assert_refused(patch, {b"f": b"b\n-- a/g\n", b"g": b"e\n"}, "malformed_patch", "removed line")


def adding(name):
    return b"--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+x\n" % name


def adding_in_envelope(name):
    return envelope(b"*** Add File: %s\n+x\n" % name)


@pytest.mark.parametrize("add", [lambda name: adding(b"b/" + name), adding_in_envelope])
@pytest.mark.parametrize(
    ("name", "path"),
    [
        (b"new.py (new file)", b"new.py"),
        (b"`src/z.py`", b"src/z.py"),
        (b'"src/z z.py"', b"src/z z.py"),
        (b"src\\z.py", b"src/z.py"),
        (b"z.py (draft)", b"z.py (draft)"),
    ],
)
def test_junk_in_a_new_name_is_taken_off_or_reported(add, name, path):
    base = {b"src/m": b""}
    reading = assert_reads(add(name), base, base | {path: b"x\n"}, "repaired")
    assert any("The name" in warning.message for warning in reading.warnings)


@pytest.mark.parametrize(
    ("base", "path"),
    [({b"src/m": b""}, b"src/z"), ({b"src/m": b"", b"b/m": b""}, b"b/src/z"), ({}, b"b/src/z")],
)
def test_git_s_prefix_in_an_envelope(base, path):
    assert_reads(adding_in_envelope(b"b/src/z"), base, base | {path: b"x\n"}, "repaired")


def test_a_name_is_neither_guessed_nor_made_unsafe():
    assert_refused(adding(b"b/x\\y"), {}, "malformed_patch", "backslash")
    assert_refused(adding_in_envelope(b"`../z`"), {}, "unsafe_path")
    assert_refused(adding_in_envelope(b"`.git/z`"), {}, "unsafe_path")
    assert_reads(adding(b"b/x (new)\t2024-01-01 00:00:00"), {}, {b"x (new)": b"x\n"})


def test_a_large_binary_is_named_without_its_prefix():
    patch = b"diff --git a/z.bin b/z.bin\nnew file mode 100644\nGIT binary patch\nliteral 99999999999\n"
    with pytest.raises(BadChange, match=r"^z\.bin: "):
        read_patch(patch, MemoryTree({}))


def test_a_removal_with_a_typeset_minus_is_not_dropped():
    assert_refused(plain("@@\n a\n+B\n\N{MINUS SIGN}b\n".encode()), BASE, "malformed_patch", "in no hunk")
