import pytest

from approvals.diffs import compare, scratch
from approvals.diffs.layout import Layout
from approvals.diffs.model import EXECUTABLE, SYMLINK, BadChange, File, Span
from tests.diffs.changes import diff_of, diffs_of, numbered

NOISE = bytes(range(32)) * 8 + bytes(range(128, 256))
TWO_EDITS = ("a\nb\nc\nd\ne\n", "a\nB\nc\nd\nE\nf\n")


def kinds(before, after, origins=None):
    return [(diff.kind, diff.old_path, diff.path) for diff in diffs_of(before, after, origins)]


def shown(diff):
    layout = Layout(diff)
    return [(row.kind, row.html) for row in layout.rows(0, layout.total)]


@pytest.mark.parametrize(
    ("before", "after", "spans"),
    [
        (*TWO_EDITS, [(1, 2, 1, 2), (4, 5, 4, 6)]),
        ("a\nc\n", "a\nb\nc\n", [(1, 1, 1, 2)]),
        ("a\nb\n", "b\n", [(0, 1, 0, 0)]),
        ("a\nb\n", "a\nb", [(1, 2, 1, 2)]),
        ("a\rb\fc\n", "a\rb\fd\n", [(0, 1, 0, 1)]),
        (None, "a\nb", [(0, 0, 0, 2)]),
        (None, "", []),
        ("a\n", "@@ -1 +1 @@\na\ndiff --git old/7 new/7\n", [(0, 0, 0, 1), (1, 1, 2, 3)]),
    ],
)
def test_spans(before, after, spans):
    assert diff_of(before, after).spans == spans


def test_each_file_of_a_batch_gets_its_own_spans():
    before = {f"f{n:02}": numbered(20) for n in range(12)}
    after = {f"f{n:02}": numbered(20).replace(f"stop number {n}\n", "") + "end\n" for n in range(12)}

    assert [diff.spans for diff in diffs_of(before, after)] == [
        [Span(n, n + 1, n, n), Span(20, 20, 19, 20)] for n in range(12)
    ]


def test_git_configuration_has_no_say(monkeypatch, tmp_path):
    (tmp_path / ".gitconfig").write_text("[diff]\ninterHunkContext = 9\n[color]\nui = always\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=9")

    assert diff_of(*TWO_EDITS).spans == [(1, 2, 1, 2), (4, 5, 4, 6)]


def test_when_git_runs_out_of_time_one_span_covers_every_difference(monkeypatch):
    monkeypatch.setattr(scratch, "TIMEOUT_SECONDS", 0)

    assert diff_of(*TWO_EDITS).spans == [(1, 5, 1, 6)]


def test_without_git_one_span_covers_every_difference(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert diff_of(*TWO_EDITS).spans == [(1, 5, 1, 6)]


@pytest.mark.parametrize("before", [None, numbered(6, "pier")])
def test_too_many_changed_lines_are_refused(monkeypatch, before):
    monkeypatch.setattr(compare, "MAX_CHANGED_LINES", 10)

    with pytest.raises(BadChange, match="limit is 10") as refusal:
        diff_of(before, numbered(11))
    assert refusal.value.code == "too_large"


def test_words_count_both_sides_and_long_runs_several_times():
    assert diff_of("same\none two\n", "same\nthree\n").words == 3
    assert diff_of(None, "x" * 240).words == 10


def test_identical_files_pair_by_name_first_and_empty_ones_never():
    before = {"a/one": "same\n", "a/two": "same\n", "a/empty": ""}
    after = {"b/two": "same\n", "c/one": "same\n", "b/empty": ""}

    assert kinds(before, after) == [
        ("deleted", None, b"a/empty"),
        ("added", None, b"b/empty"),
        ("renamed", b"a/two", b"b/two"),
        ("renamed", b"a/one", b"c/one"),
    ]


def test_the_most_similar_file_is_the_rename():
    after = {"far": numbered(14), "near": numbered(19)}

    assert kinds({"old": numbered(20)}, after) == [("added", None, b"far"), ("renamed", b"old", b"near")]


def test_a_claim_pairs_files_too_unlike_to_pair_unasked():
    before, after = {"old": "the north pier\n"}, {"new": "the south pier\n"}

    assert kinds(before, after) == [("added", None, b"new"), ("deleted", None, b"old")]
    assert kinds(before, after, {"new": "old"}) == [("renamed", b"old", b"new")]


@pytest.mark.parametrize("new", ["nothing alike\n", File(SYMLINK, b"pier")])
def test_a_deletion_cannot_pose_as_a_rename(new):
    assert kinds({"old": "pier"}, {"new": new}, {"new": "old"}) == [
        ("added", None, b"new"),
        ("deleted", None, b"old"),
    ]


def test_a_copy_is_shown_whole():
    (diff,) = diffs_of({"old": numbered(5)}, {"old": numbered(5), "new": numbered(5)}, {"new": "old"})

    assert (diff.kind, diff.old_path, diff.before, diff.added) == ("copied", b"old", None, 5)
    assert [warning.code for warning in diff.warnings] == ["copy"]


def test_a_claim_about_an_existing_file_is_ignored():
    assert kinds({"a": "x\n", "b": "y\n"}, {"b": "x\n"}, {"b": "a"}) == [
        ("deleted", None, b"a"),
        ("modified", None, b"b"),
    ]


def test_a_binary_has_no_lines():
    diff = diff_of(None, b"\x89PNG\r\n\x1a\n" + NOISE + b"a caption", "map.png")

    assert (diff.binary, diff.spans, shown(diff)) == (True, [], [])


def test_a_stray_nul_does_not_hide_text():
    diff = diff_of("safe\n", "safe\n\0\nrm -r data\n")

    assert not diff.binary
    assert shown(diff)[1:] == [("added", '<span class="cp">U+0000</span>'), ("added", "rm -r data")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_drawn_as_text(encoding):
    diff = diff_of("stops\nnorth pier\n".encode(encoding), "stops\nsouth pier\n".encode(encoding))

    assert shown(diff)[-1] == ("added", "<mark>south</mark> pier")
    assert [warning.code for warning in diff.warnings] == ["not-utf8"]


def test_a_false_byte_order_mark_does_not_disguise_a_script():
    assert ("added", "echo taken over") in shown(diff_of(None, b"\xff\xfe\n\0\necho taken over\n\n"))


def test_text_that_turns_binary_shows_its_readable_parts():
    diff = diff_of("echo hello\n", b"echo hello\nr\0m -r data\n" + NOISE)

    assert diff.binary
    assert shown(diff) == [("same", "echo hello"), ("added", "rm -r data")]
    assert "was text and becomes binary" in diff.warnings[0].message


@pytest.mark.parametrize(("path", "mode"), [("run.sh", "100644"), ("run", EXECUTABLE)])
def test_a_new_script_with_a_binary_tail_shows_its_commands(path, mode):
    assert shown(diff_of(None, File(mode, b"rm -r data\n" + NOISE), path)) == [("added", "rm -r data")]
