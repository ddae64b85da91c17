"""Unified diffs as language models write them."""

import pytest

from tests.diffs.reading.trees import assert_reads, assert_refused, creating, plain

BASE = {b"f": b"a\nb\nc\nd\n"}
TWICE = {b"f": b"a\nb\nx\na\nb\n"}
EDIT = b"@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
EDITED = {b"f": b"a\nB\nc\nd\n"}


@pytest.mark.parametrize(
    "header",
    [b"@@ -1,9 +1,9 @@\n", b"@@ -1 +1 @@\n", b"@@ -1,2 +1,1 @@\n", b"@@ -1,0 +1,0 @@\n", b"@@\n", b"@@ @@\n",
     b"@@ -X,Y +X,Y @@\n", b"@@ def f():\n", b""],
)  # fmt: skip
def test_mends_a_wrong_hunk_header(header):
    assert_reads(plain(header + b" a\n-b\n+B\n c\n"), BASE, EDITED, "repaired")


@pytest.mark.parametrize("gap", [b"", b"\n"])
@pytest.mark.parametrize("counts", [b"-1,4 +1,4", b"-1,4 +1,3", b"-1,5 +1,5"])
def test_high_counts_do_not_swallow_the_next_file(counts, gap):
    patch = plain(b"@@ %s @@\n a\n-b\n+B\n c\n" % counts) + gap + plain(b"@@ -1 +1 @@\n-x\n+y\n", b"g")
    assert_reads(patch, BASE | {b"g": b"x\n"}, EDITED | {b"g": b"y\n"}, "repaired")


@pytest.mark.parametrize("count", [b"1", b"2", b"4"])
def test_a_new_file_keeps_every_line(count):
    patch = b"--- /dev/null\n+++ b/g\n@@ -0,0 +1,%s @@\n+1\n+2\n\n+3\n" % count
    assert_reads(patch, {}, {b"g": b"1\n2\n\n3\n"}, "repaired")


def test_an_exact_match_at_the_stated_line_wins():
    assert_reads(plain(b"@@ -4,2 +4,2 @@\n a\n-b\n+B\n"), TWICE, {b"f": b"a\nb\nx\na\nB\n"})


@pytest.mark.parametrize("header", [b"@@ -3,2 +3,2 @@", b"@@"])
def test_a_hunk_that_fits_twice_is_refused(header):
    assert_refused(
        plain(header + b"\n a\n-b\n+B\n"), TWICE, "patch_does_not_fit", "f: hunk 1", "lines 1 and 4"
    )


def test_hunks_may_be_out_of_order_and_share_context():
    patch = plain(b"@@ -70,2 +70,2 @@\n c\n-d\n+D\n" + EDIT)
    assert_reads(patch, BASE, {b"f": b"a\nB\nc\nD\n"}, "hunk-moved")


@pytest.mark.parametrize(
    ("hunks", "words"),
    [
        (EDIT + EDIT, "hunks 1 and 2"),
        (b"@@\n+x\n", "no context"),
        (b"@@ -9,0 +10 @@\n+x\n", "past the end"),
        (b"@@ -3 +3 @@\n-a\n+A\n@@ -3,0 +4 @@\n+x\n", "hunk 2"),
        (b"@@\n a\n-b\n+B\n...\n-d\n+D\n", "`...`"),
        (b"@@\n a\n-  b\n+  B\n", "does not match"),
    ],
)
def test_refuses_a_hunk_with_no_sure_place(hunks, words):
    assert_refused(plain(hunks), BASE, "patch_does_not_fit", words)


def test_a_zero_context_insertion_needs_the_file_it_was_made_from(repo):
    patch = repo.diff(BASE, {b"f": b"a\nb\nx\nc\nd\n"}, "-U0")
    assert_refused(patch, {b"f": b"0\na\nb\nc\nd\n"}, "patch_does_not_fit", "no context")


def test_a_patch_pasted_twice_is_not_applied_twice(repo):
    assert_refused(repo.diff(BASE, {b"f": b"a\nb\nc\nd\ne\n"}) * 2, BASE, "patch_does_not_fit", "already")


@pytest.mark.parametrize("index", [b"1234567..89abcde", b"83db48f..bf269f4", b"xxxxxxx..yyyyyyy 100644"])
def test_invented_hashes_are_passed_over(index):
    assert_reads(b"diff --git a/f b/f\nindex %s\n" % index + plain(EDIT), BASE, EDITED)


@pytest.mark.parametrize(
    ("invented", "warnings"), [(b"e69de29", []), (b"abc1234", []), (b"3b18e51", ["repaired"])]
)
def test_a_new_file_may_have_an_invented_hash(invented, warnings):
    patch = creating(b"g").replace(b"--- ", b"index 0000000..%s\n--- " % invented)
    assert_reads(patch, {}, {b"g": b"x\n"}, *warnings)


def test_a_new_file_is_held_to_its_hash_when_the_other_hashes_are_real(repo):
    patch = repo.diff(BASE, EDITED | {b"g": b"x \n"}).replace(b"+x \n", b"+x\n")
    assert_refused(patch, BASE, "malformed_patch", "g: ", "hash")


@pytest.mark.parametrize(
    ("patch", "after", "warnings"),
    [
        (plain(b"@@ -0,0 +1 @@\n+x\n", b"g"), BASE | {b"g": b"x\n"}, ["repaired"]),
        (b"--- a/dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+x\n", BASE | {b"g": b"x\n"}, []),
        (b"--- /dev/null\n+++ src/g\n@@ -0,0 +1 @@\n+x\n", BASE | {b"src/g": b"x\n"}, []),
        (b"diff --git a/f b/f\ndeleted file mode 100644\n", {}, ["repaired"]),
        (b"diff --git a/f b/f\n" + EDIT, EDITED, []),
        (b"diff --git a/f b/f\n--- f\n+++ f\n" + EDIT, EDITED, []),
        (b"--- a/f\n+++ a/f\n" + EDIT, EDITED, ["repaired"]),
        (b"Index: f\n" + b"=" * 67 + b"\n--- f\t(revision 4)\n+++ f\t(working copy)\n" + EDIT, EDITED, []),
        (plain(EDIT) + plain(b"@@ -4 +4 @@\n-d\n+D\n"), {b"f": b"a\nB\nc\nD\n"}, ["same-file-twice"]),
    ],
)
def test_reads_loose_file_headers(patch, after, warnings):
    assert_reads(patch, BASE, after, *warnings)


def test_a_forgotten_no_newline_marker_joins_no_lines():
    assert_reads(plain(b"@@ -1 +1,2 @@\n a\n+b\n"), {b"f": b"a"}, {b"f": b"a\nb\n"}, "repaired")


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        (plain(b"@@ -1 +1 @@\n-a\n+A\n\\ No newline at end of file\n"), "before the file's end"),
        (plain(EDIT) + b"\nAnd in g:\n@@ -1 +1 @@\n-x\n+y\n", "no file header"),
        (b"```diff\n" + plain(EDIT) + b"```\n```diff\n- x\n+ y\n```\n", "in no hunk"),
        (plain(EDIT) + b"\n- d\n", "prose or a removed line"),
        (plain(EDIT) + b"\nAlso:\n    diff --git a/g b/g\n", "out of place"),
        (b"diff --git a/f b/f\n" + plain(EDIT, b"g"), "same file"),
        (b"f\n<<<<<<< SEARCH\nb\n=======\nB\n>>>>>>> REPLACE\n", "unified"),
        (creating(b"g", b"040000"), "mode"),
        (b"I changed b to B.", "no diff"),
    ],
)
def test_refuses_what_it_would_have_to_drop_or_guess(patch, words):
    assert_refused(patch, BASE, "malformed_patch", words)


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        (creating(b"f"), "exists already"),
        (b"diff --git a/g b/f\nrename from g\nrename to f\n", "exists already"),
        (b"--- a/f\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n", "all of its lines"),
        (plain(EDIT, b"h"), "no such file"),
    ],
)
def test_refuses_a_patch_for_another_tree(patch, words):
    assert_refused(patch, BASE | {b"g": b"x\n"}, "patch_does_not_fit", words)


@pytest.mark.parametrize("patch", [b"", b" \n", plain(b"@@ -1 +1 @@\n-a\n+a\n")])
def test_refuses_a_patch_with_no_effect(patch):
    assert_refused(patch, BASE, "empty_change")
