"""Changes given as whole files."""

import pytest

from approvals.diffs.model import EXECUTABLE, SUBMODULE, SYMLINK, BadChange, File
from approvals.diffs.reading import read_files
from tests.diffs.reading.trees import MemoryTree, as_files, tree_after

BASE = {
    b"run": File(EXECUTABLE, b"old"),
    b"dir/f": b"x\n",
    b"link": File(SYMLINK, b"run"),
    b"mod": File(SUBMODULE, b"12" * 20),
}


def test_writes_and_deletes_and_keeps_modes():
    files = {b"run": b"new", b"./empty": b"", b"dir/f": b"x\n", b"link": None, b"mod": None}
    reading = read_files(files, MemoryTree(BASE))
    assert tree_after(BASE, reading) == as_files(
        {b"run": File(EXECUTABLE, b"new"), b"empty": b"", b"dir/f": b"x\n"}
    )
    assert reading.warnings == []


def test_a_file_and_a_folder_may_trade_places():
    after = tree_after(
        BASE, read_files({b"dir": b"1", b"dir/f": None, b"run/f": b"2", b"run": None}, MemoryTree(BASE))
    )
    assert sorted(after) == [b"dir", b"link", b"mod", b"run/f"]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({}, "empty_change"),
        ({b"run": b"old"}, "empty_change"),
        ({b"missing": None}, "patch_does_not_fit"),
        ({b"dir": None}, "patch_does_not_fit"),
        ({b"dir": b"x"}, "patch_does_not_fit"),
        ({b"mod": b"x"}, "patch_does_not_fit"),
        ({b"link": b"x"}, "unsafe_path"),
        ({b"": b"x"}, "unsafe_path"),
        ({b"f": b"1", b"./f": b"2"}, "malformed_patch"),
    ],
)
def test_refusals(files, code):
    with pytest.raises(BadChange) as refusal:
        read_files(files, MemoryTree(BASE))
    assert refusal.value.code == code
