"""Unsafe paths, and results that aren't a tree."""

import pytest

from approvals.diffs.model import SUBMODULE, SYMLINK, BadChange, File
from approvals.diffs.reading import read_files
from tests.diffs.reading.trees import MemoryTree, assert_reads, assert_refused, creating, plain

BASE = {b"f": b"x\n", b"dir/f": b"x\n", b"link": File(SYMLINK, b"dir"), b"mod": File(SUBMODULE, b"12" * 20)}
UNSAFE = [
    b"../x", b"dir/../x", b"dir\\..\\x", b"/x", b"\\\\host\\x", b"C:\\x", b"dir//x", b"dir/./x", b"x/",
    b".git", b".git/config", b"dir/.GiT/x", b".git./x", b".git /x", b"GIT~1/x", b".git::$INDEX_ALLOCATION/x",
    b".git\\x", b"dir\\.git\\x", ".g\u200cit/x".encode(), "\ufeff.git/x".encode(), b".gitmodules/x",
    b"link/x", b"mod/x", b"x\0y", b"x/" * 3000 + b"x",
]  # fmt: skip


@pytest.mark.parametrize("path", UNSAFE, ids=lambda path: repr(path[:30]))
def test_no_form_of_change_writes_to_an_unsafe_path(path):
    assert_refused(creating(path), BASE, "unsafe_path")
    assert_refused(b"diff --git a/f b/%s\nrename from f\nrename to %s\n" % (path, path), BASE, "unsafe_path")
    with pytest.raises(BadChange) as refusal:
        read_files({path: b"x\n"}, MemoryTree(BASE))
    assert refusal.value.code == "unsafe_path"


@pytest.mark.parametrize("path", [b".github/x", b".gitignore", b"x.git/y", b"git~2", b"..x", b"a..b", b"c:d"])
def test_lookalikes_are_fine(path):
    assert_reads(creating(path), {}, {path: b"x\n"})


@pytest.mark.parametrize(
    "patch",
    [
        creating(b"new", b"120000") + creating(b"new/x"),
        creating(b".gitmodules", b"120000"),
        creating(b"GITMOD~1", b"120000"),
        creating(b"gi7eba~1", b"120000"),
        creating(b".gitattributes", line=b"x" * 2048),
        creating(b"new", b"120000", b"a\0b"),
        plain(b"@@ -1 +1 @@\n-x\n+y\n", b"link/f"),
        plain(b"@@ -1 +1 @@\n-dir\n+y\n", b"link"),
        b"diff --git a/../x b/y\ncopy from ../x\ncopy to y\n",
        b"--- /old/f\n+++ /new/f\n@@ -1 +1 @@\n-x\n+y\n",
    ],
)
def test_refuses_unsafe_entries(patch):
    assert_refused(patch, BASE, "unsafe_path")


@pytest.mark.parametrize("patch", [creating(b"dir"), creating(b"f/x"), creating(b"g") + creating(b"g/x")])
def test_refuses_a_clash_of_file_and_folder(patch):
    assert_refused(patch, BASE, "patch_does_not_fit", "folder")


@pytest.mark.parametrize("commit", [b"0" * 40, b"abc123", b"12" * 20 + b"-dirty", b"12" * 32])
def test_a_submodule_needs_a_full_commit_id(commit):
    assert_refused(
        creating(b"m", b"160000", b"Subproject commit " + commit), {}, "malformed_patch", "submodule"
    )


@pytest.mark.parametrize(
    "settings",
    [b'[submodule "../m"] path = m', b'[submodule "m"] url = "-oX"', b"[submodule.m] PATH=-x",
     b'[submodule "m"] update = !run', b'[submodule "m"] url = https://example.invalid/%0a',
     b'[submodule "m"] url = https:///m', b'[submodule "m"] url = ../:m'],
)  # fmt: skip
def test_refuses_the_submodule_settings_that_fsck_does(settings):
    assert_refused(creating(b".gitmodules", line=settings), {}, "unsafe_path", "submodule")


@pytest.mark.parametrize("url", [b"https://example.invalid/m.git", b"../m.git", b"git@example.invalid:m"])
def test_takes_ordinary_submodule_settings(url):
    settings = b'[submodule "lib/m"] url = ' + url
    assert_reads(creating(b".gitmodules", line=settings), {}, {b".gitmodules": settings + b"\n"})
