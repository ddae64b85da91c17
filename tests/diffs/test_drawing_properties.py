from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.diffs.compare import compare
from approvals.diffs.layout import Layout
from approvals.diffs.model import EXECUTABLE, REGULAR, SYMLINK, Edit, File, Reading
from approvals.diffs.visible import visible_html
from tests.diffs.changes import diff_of, undraw

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)

WORDS = ["def", "pier", "x", " ", "  ", "\t", "1", '"', "'''", "#", "/*", "<b>", "&amp;", "(", "\\", "\r"]
WORDS += ["\u202e", "\u200b", "\u0430", "\u6e2f", "\U0001f600", "\u2028", "\ufeff", "\x1b", "\udce9"]
lines = st.lists(st.sampled_from(WORDS), max_size=6).map("".join)
paths = st.sampled_from(["a.py", "a.c", "a.html", "a.yml", "a.json", "a.rb", "a.md", "a.txt"])


@st.composite
def versions(draw):
    """Two texts with lines in common, and lines that nearly are."""
    before, after = ["start"], ["start"]
    for line, extra, fate in draw(st.lists(st.tuples(lines, lines, st.integers(0, 4)), max_size=12)):
        before += [[line], [line], [line], [line], []][fate]
        after += [[line], [line], [line + extra], [], [line]][fate]
    texts = ("\n".join(side) + draw(st.sampled_from(["\n", ""])) for side in (before, [*after, "end"]))
    return [text.encode("utf-8", "surrogateescape") for text in texts]


def split(data):
    *ended, last = data.split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])


@seeded
@given(versions())
def test_spans_rebuild_the_new_file(texts):
    old, new = map(split, texts)

    for span in reversed(diff_of(*texts).spans):
        old[span.old_start : span.old_stop] = new[span.new_start : span.new_stop]

    assert old == new


@seeded
@given(versions(), paths, st.integers(0, 3))
def test_drawn_hunks_rebuild_the_new_file(texts, path, context):
    layout = Layout(diff_of(*texts, path))
    old = split(texts[0])
    all_crlf = all(data.count(b"\n") == data.count(b"\r\n") for data in texts)
    rebuilt, used, drawn = [], 0, 0

    for hunk in layout.hunks(context):
        skipped = hunk.start - drawn
        rebuilt += old[used : used + skipped]
        used, drawn = used + skipped, hunk.stop
        for row in layout.rows(hunk.start, hunk.stop):
            text = undraw(row.html).encode("utf-8", "surrogateescape")
            line = text + (b"" if row.no_newline else b"\r\n" if all_crlf else b"\n")
            if row.kind == "same":
                assert old[used] in (line, text + b"\r\n")
                line = old[used]
            if row.kind != "added":
                assert (row.old, line) == (used + 1, old[used])
                used += 1
            if row.kind != "removed":
                rebuilt.append(line)
                assert row.new == len(rebuilt)

    assert b"".join(rebuilt + old[used:]) == texts[1]


@seeded
@given(versions(), paths, st.integers(1, 5))
def test_pages_of_either_view_give_every_row_once(texts, path, size):
    diff = diff_of(*texts, path)
    total = Layout(diff).total
    rows = Layout(diff).rows(0, total)
    starts = range(0, total, size)
    pairs = [pair for start in starts for pair in Layout(diff).pairs(start, start + size)]

    assert [row for start in starts for row in Layout(diff).rows(start, start + size)] == rows
    assert [left for left, _ in pairs if left] == [row for row in rows if row.kind != "added"]
    assert [right for _, right in pairs if right] == [row for row in rows if row.kind != "removed"]


@seeded
@given(st.text() | lines, st.booleans())
def test_visible_html_keeps_every_character(text, multiline):
    assert undraw(visible_html(text, multiline=multiline)) == text


names = st.sampled_from([b"a", b"b", b"c/a", b"c/test_d.py", b"\xff", b"e"])
contents = st.sampled_from([b"", b"one\n", b"one\ntwo\n", b"one\ntwo\nsix\n"]) | st.binary(max_size=12)
trees = st.dictionaries(names, st.builds(File, st.sampled_from([REGULAR, EXECUTABLE, SYMLINK]), contents))


@seeded
@given(trees, trees, st.dictionaries(names, names))
def test_file_diffs_rebuild_the_edits(before, after, origins):
    edits = [Edit(p, before.get(p), after.get(p)) for p in sorted({*before, *after})]
    edits = [edit for edit in edits if edit.before != edit.after]
    diffs = compare(Reading(edits, origins))
    rebuilt = []

    for diff in diffs:
        if diff.kind == "renamed":
            rebuilt += [Edit(diff.old_path, diff.before, None), Edit(diff.path, None, diff.after)]
        else:
            rebuilt.append(Edit(diff.path, diff.before, diff.after))
        layout = Layout(diff)
        assert sum(row.kind != "same" for row in layout.rows(0, layout.total)) == diff.added + diff.removed

    assert sorted(rebuilt, key=lambda edit: edit.path) == edits
    assert [diff.path for diff in diffs] == sorted(diff.path for diff in diffs)
