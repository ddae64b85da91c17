"""What `git diff` and `diff -ruN` write."""

import os
import random
import subprocess

import pytest

from approvals.diffs.model import EXECUTABLE, SUBMODULE, SYMLINK, File
from approvals.diffs.reading import read_patch
from tests.diffs.reading.repo import Repo
from tests.diffs.reading.trees import MemoryTree, as_files, assert_reads, assert_refused, numbered, tree_after

PIERS, BOATS, TIDES = (numbered(word, 80) for word in (b"north pier", b"BOAT ---", b"~~tide~~"))
NOISE = random.Random(1).randbytes(70_000)
LINK, MODULE = File(SYMLINK, b"piers"), File(SUBMODULE, b"12" * 20)
NAMES = [b"a b/c d", b" lead", b"trail ", b'q"uote', b"tab\there", b"new\nline", b"back\\slash", b"caf\xe9"]
NAMES += [b"x b/x", b"a/x", b"b/a/x", b"dev/null", b"-dash", "港 口".encode(), b"log 2024-01-02 10:00:00"]

CHANGES = {
    "type changes": ({b"a": PIERS, b"b": LINK, b"c": MODULE}, {b"a": MODULE, b"b": BOATS, b"c": LINK}),
    "retargeted link": ({b"a": LINK}, {b"a": File(SYMLINK, b"../boats")}),
    "submodules": ({b"a": MODULE, b"b": MODULE}, {b"a": File(SUBMODULE, b"34" * 20), b"c": MODULE}),
    "empty files": ({b"a": b"", b"b": PIERS, b"c": b""}, {b"b": b"", b"c": BOATS, b"d": b""}),
    "mode and content": ({b"a": PIERS}, {b"a": File(EXECUTABLE, PIERS + b"more")}),
    "file to folder": ({b"a": PIERS, b"l": LINK}, {b"a/b": BOATS, b"l/c": TIDES}),
    "folder to file": ({b"a/b": BOATS, b"a/c/d": TIDES}, {b"a": PIERS}),
    "binary delta": ({b"a": NOISE}, {b"a": NOISE[:69_000] + b"\0new" + NOISE[100:900]}),
    "binary and text": ({b"a": NOISE, b"b": PIERS, b"c": b"\0"}, {b"a": BOATS, b"b": b"\0\1"}),
    "lone CRs and form feeds": ({b"a": b"a\rb\n\x0c\nc\x0bd\x85\n"}, {b"a": b"a\rB\n\x0c\nc\x0bd\x85\r"}),
    "escapes and marks": ({b"a": b"\x1b[1mdiff --git\n"}, {b"a": b"\xef\xbb\xbf\x1b[31mred\x1b[m\n"}),
    "LF to CRLF": ({b"a": PIERS}, {b"a": PIERS.replace(b"\n", b"\r\n")}),
    "LF line in a CRLF file": ({b"a": b"a\r\nb\r\n"}, {b"a": b"a\r\nnew\nb\r\n"}),
    "awkward edits": (dict.fromkeys(NAMES, b"old\n"), dict.fromkeys(NAMES, b"new\n")),
    "awkward empty files": ({}, dict.fromkeys(NAMES, b"")),
    "awkward modes": (dict.fromkeys(NAMES, b"x"), dict.fromkeys(NAMES, File(EXECUTABLE, b"x"))),
    "awkward renames": ({name: name * 9 for name in NAMES}, {name + b" 2": name * 9 for name in NAMES}),
}


@pytest.mark.parametrize("options", [["--full-index"], ["-U0", "--no-prefix"]], ids=" ".join)
@pytest.mark.parametrize("name", CHANGES)
def test_reads_a_git_diff_exactly(repo, name, options):
    assert_reads(repo.diff(*CHANGES[name], *options), *CHANGES[name])


@pytest.mark.parametrize(
    "prefixes",
    [("i/", "w/"), ("b/", "a/"), ("old/", "new/"), ("x/", "x/"), ("v1/tree/", "v2/tree/"), ("old-", "new-"),
     ("my old/", "my new/"), ("", "new/"), ("./", "./")],
)  # fmt: skip
def test_takes_any_prefix(repo, prefixes):
    before = {b"src/f": PIERS, b"f": BOATS, b"gone": TIDES}
    after = {b"src/f": PIERS + b"x\n", b"f": BOATS, b"src/new": b"new\n", b"e e": b""}
    patch = repo.diff(before, after, f"--src-prefix={prefixes[0]}", f"--dst-prefix={prefixes[1]}")
    assert_reads(patch, before, after)


def test_a_missing_file_is_not_taken_for_its_namesake():
    patch = b"--- lib/f\n+++ lib/f\n@@ -1 +1 @@\n-a\n+b\n"
    assert_refused(patch, {b"f": b"a\n"}, "patch_does_not_fit", "lib/f", "no such file")


@pytest.mark.parametrize(
    ("after", "origins"),
    [
        ({b"a": BOATS, b"b": PIERS}, {b"a": b"b", b"b": b"a"}),
        ({b"b": PIERS, b"c": BOATS}, {b"b": b"a", b"c": b"b"}),
        ({b"a": PIERS + b"x\n", b"b": BOATS, b"c": PIERS}, {b"c": b"a"}),
        ({b"b": BOATS, b"c": PIERS, b"d": PIERS + b"x\n"}, {b"c": b"a", b"d": b"a"}),
        ({b"a": TIDES, b"b": BOATS, b"c": PIERS}, {b"c": b"a"}),
    ],
    ids=["swap", "chain", "copy of an edited file", "copy and rename", "moved and replaced"],
)
def test_renames_and_copies_read_the_tree_before_the_diff(repo, after, origins):
    before = {b"a": PIERS, b"b": BOATS}
    assert assert_reads(repo.diff(before, after, "-B", "-C"), before, after).origins == origins


def test_joined_diffs_build_on_one_another(repo):
    trees = [{b"a": PIERS}, {b"a": PIERS + b"x\n"}, {b"b": PIERS + b"x\n"}, {b"c": PIERS + b"x\n"}]
    patch = b"".join(repo.diff(trees[n], trees[n + 1]) for n in range(3))
    assert assert_reads(patch, trees[0], trees[3], "same-file-twice").origins == {b"c": b"a"}


@pytest.mark.parametrize("options", [[], ["-U0"]])
def test_reads_a_patch_of_a_patch(repo, options):
    old, new = (repo.mail([{b"f": PIERS}, {name: BOATS}]) for name in (b"g", b"h"))
    before, after = {b"fix.patch": old}, {b"fix.patch": new, b"new.md": b"```diff\n" + new + b"```\n"}
    assert_reads(repo.diff(before, after, *options), before, after)


def test_header_like_lines_at_the_end_of_a_zero_context_hunk_are_content(repo):
    before, after = {b"f": b"-- a/f\nsame\n- \n"}, {b"f": b"++ b/f\nsame\n"}
    assert_reads(repo.diff(before, after, "-U0"), before, after)


@pytest.mark.parametrize("option", ["--stat", "--raw", "--numstat", "--summary", "--irreversible-delete"])
def test_summaries_are_packaging(repo, option):
    before, after = {b"a": PIERS, b"b": b"\0"}, {b"b": b"\1\0", b"c": BOATS}
    assert_reads(repo.diff(before, after, option), before, after)


def test_reads_a_sha256_repository(tmp_path):
    before = {b"a": PIERS, b"b": NOISE}
    after = {b"a": BOATS, b"b": NOISE + b"x", b"m": File(SUBMODULE, b"ab" * 32)}
    reading = read_patch(Repo(tmp_path, "sha256").diff(before, after), MemoryTree(before, "sha256"))
    assert (tree_after(before, reading), reading.warnings) == (as_files(after), [])


def test_binary_patches_need_the_version_they_were_made_from(repo):
    patch = repo.diff({b"a": NOISE}, {b"a": NOISE + b"x"})
    assert_refused(patch, {b"a": NOISE[::-1]}, "patch_does_not_fit", "another version")


def test_a_binary_deletion_needs_no_bytes(repo):
    repo.commit({b"a": NOISE}, {})
    assert_reads(repo.git("diff", "work~", "work"), {b"a": NOISE}, {})


@pytest.mark.parametrize("option", ["--submodule=log", "--word-diff", "--line-prefix=| "])
def test_refuses_output_that_is_only_for_reading(repo, option):
    before, after = {b"a": PIERS, b"m": MODULE}, {b"a": PIERS + b"x\n", b"m": File(SUBMODULE, b"34" * 20)}
    assert_refused(repo.diff(before, after, option), before, "malformed_patch")


def run_diff(tmp_path, before, after, *arguments, zone="UTC"):
    for folder, files in (("old", before), ("new", after)):
        for name, data in files.items():
            path = tmp_path / folder / name.decode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    env = {"PATH": os.environ["PATH"], "TZ": zone}
    return subprocess.run(["diff", *arguments], cwd=tmp_path, env=env, capture_output=True).stdout


@pytest.mark.parametrize("zone", ["UTC", "PST8", "IST-5:30"])
def test_reads_recursive_diff_in_any_time_zone(tmp_path, zone):
    before = {b"src/f": PIERS, b"gone": BOATS, b"emptied": TIDES}
    after = {b"src/f": PIERS + b"x", b"src/a b": BOATS, b"emptied": b""}
    assert_reads(run_diff(tmp_path, before, after, "-ruN", "old", "new", zone=zone), before, after)


@pytest.mark.parametrize(
    ("flags", "extra", "words"),
    [
        ("-ru", b"text\n", "Only in"),
        ("-ruN", b"\0", "bytes"),
        ("-rcN", b"x\n", "unified"),
        ("-rN", b"x\n", "unified"),
    ],
)
def test_refuses_a_recursive_diff_that_leaves_something_out(tmp_path, flags, extra, words):
    patch = run_diff(tmp_path, {b"f": PIERS}, {b"f": BOATS, b"g": extra}, flags, "old", "new")
    assert_refused(patch, {b"f": PIERS}, "malformed_patch", words)


@pytest.mark.parametrize(
    "names", [(b"f.orig", b"f"), (b"f", b"f.new"), (b"./f", b"./f"), (b"../was/f", b"f")]
)
def test_reads_a_diff_against_a_working_copy(names):
    assert_reads(b"--- %s\n+++ %s\n@@ -1 +1 @@\n-a\n+b\n" % names, {b"f": b"a\n"}, {b"f": b"b\n"})


@pytest.mark.parametrize("names", [(b"a/src/f", b"b/lib/f"), (b"src/f", b"lib/f")])
def test_refuses_two_paths_with_no_rename(names):
    patch = b"--- %s\n+++ %s\n@@ -1 +1 @@\n-a\n+b\n" % names
    assert_refused(patch, {b"f": b"a\n", b"src/f": b"a\n"}, "malformed_patch", "rename from")
