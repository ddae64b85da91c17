import pytest

from approvals.diffs.merge import merge
from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, File

BASE = b"a\r\nb\nc\nd\ncaf\xe9"
OURS = BASE.replace(b"a\r", b"A\r")
THEIRS = BASE + b"!"


def test_separate_edits_and_a_mode_change_merge_byte_for_byte():
    merged = merge(File(REGULAR, BASE), File(REGULAR, OURS), File(EXECUTABLE, THEIRS))

    assert merged == File(EXECUTABLE, b"A\r\nb\nc\nd\ncaf\xe9!")


@pytest.mark.parametrize("theirs", [b"x\r", b"a\r\nB"])
def test_edits_to_the_same_or_adjacent_lines_conflict(theirs):
    theirs += BASE[len(theirs) :]

    assert merge(File(REGULAR, BASE), File(REGULAR, OURS), File(REGULAR, theirs)) is None


@pytest.mark.parametrize(("mode", "extra"), [(REGULAR, b"\0"), (SYMLINK, b""), (SUBMODULE, b"")])
def test_only_one_side_may_change_what_is_not_text(mode, extra):
    base, ours, theirs = (File(mode, data.replace(b"c\n", b"c\n" + extra)) for data in (BASE, OURS, THEIRS))

    assert merge(base, ours, theirs) is None
    assert merge(base, ours, base) == merge(base, base, ours) == merge(base, ours, ours) == ours


def test_an_edit_does_not_merge_with_a_change_of_type():
    assert merge(File(REGULAR, b"a"), File(REGULAR, b"b"), File(SYMLINK, b"a")) is None


def test_a_file_can_merge_to_empty():
    assert merge(File(REGULAR, b"a"), File(REGULAR, b""), File(EXECUTABLE, b"a")) == File(EXECUTABLE, b"")
