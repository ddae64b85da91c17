import pytest

from approvals.diffs.layout import BLOCK_LINES, Hunk, Layout, Row
from tests.diffs.changes import diff_of, numbered


def layout_of(before, after, path="notes.txt"):
    return Layout(diff_of(before, after, path))


def drawn(before, after):
    layout = layout_of(before, after)
    return [row.html for row in layout.rows(0, layout.total)]


def numbers(pairs):
    return [(left and left.old, right and right.new) for left, right in pairs]


def test_rows_run_through_the_whole_file():
    layout = layout_of("a\nb\nc\n", "a\nx\ny\nc")

    assert layout.total == 6
    assert layout.rows(-5, 99) == [
        Row("same", 1, 1, "a", False),
        Row("removed", 2, None, "b", False),
        Row("removed", 3, None, "c", False),
        Row("added", None, 2, "x", False),
        Row("added", None, 3, "y", False),
        Row("added", None, 4, "c", True),
    ]


def test_hunks_join_when_their_context_meets():
    layout = layout_of(numbered(40), numbered(40).replace("r 10\n", "\n").replace("r 17\n", "\n"))

    assert layout.hunks(3) == [Hunk(7, 23, "")]
    assert layout.hunks(2) == [Hunk(8, 14, ""), Hunk(16, 22, "")]


@pytest.mark.parametrize(
    ("path", "text", "headings"),
    [
        (
            "a.py",
            "class A:\n    def f(\n        x,\n    ):\n        if x:\n            OLD\n"
            "        pass\n        OLD\n    pass\n    OLD\npass\nOLD\n",
            ["def f(", "def f(", "class A:", ""],
        ),
        ("a.c", "static int\tx;\nint fare(int n)\n{\n\tif (n) {\n\t\tOLD;\n", ["int fare(int n)"]),
        ("a.ts", "export const fare = (n) => {\n  OLD\n", ["export const fare = (n) => {"]),
        ("a.md", "# Ferry\n## Fares\ntext\nOLD\n", ["## Fares"]),
        ("a.rst", "Fares\n=====\nOLD\n", ["Fares"]),
        ("a.yml", "jobs:\n  test:\n    os: OLD\n", ["test:"]),
        ("a.py", "def a\u202eb():\n    OLD\n", ["def a<U+202E>b():"]),
    ],
)
def test_a_heading_names_what_encloses_the_change(path, text, headings):
    assert [hunk.heading for hunk in layout_of(text, text.replace("OLD", "NEW"), path).hunks(0)] == headings


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("the fare is 12", "the fare is 14", ["the fare is <mark>12</mark>", "the fare is <mark>14</mark>"]),
        (
            "f(a, pier, b)",
            "g(a, pier)",
            ["<mark>f</mark>(a, pier<mark>, b</mark>)", "<mark>g</mark>(a, pier)"],
        ),
        ("go to old pier", "go to new quay", ["go to <mark>old pier</mark>", "go to <mark>new quay</mark>"]),
        ("  x", "    x", ["  x", "  <mark>  </mark>x"]),
        ("\tx", "  x", ["<mark>\t</mark>x", "<mark>  </mark>x"]),
        ("x ", "x", ["x<mark> </mark>", "x"]),
        ("north pier", "a whole other thing ", ["north pier", "a whole other thing<mark> </mark>"]),
        ("", "north pier", ["", "north pier"]),
        ("if a < b", "if a > b", ["if a <mark>&lt;</mark> b", "if a <mark>&gt;</mark> b"]),
    ],
)
def test_word_marks(before, after, expected):
    assert drawn(before + "\n", after + "\n") == expected


def test_a_very_long_line_is_marked_where_it_differs():
    half = "word " * 100_000

    assert drawn(f"{half}1 {half}\n", f"{half}2 {half}\n")[1] == f"{half}<mark>2</mark> {half}"


def test_a_carriage_return_is_drawn_only_where_it_matters():
    cr = '<span class="cp">U+000D</span>'

    assert drawn("a\r\n", "b\r\n") == ["a", "b"]
    assert drawn("a\r\n", "a\n") == [f"a<mark>{cr}</mark>", "a"]
    assert drawn(None, "a\rb\r\nc\r") == [f"a{cr}b", f"c{cr}"]


def test_the_split_view_sets_similar_lines_side_by_side():
    before = "total = adults * FARE\nreturn total, deck\n"
    after = "# Children pay half.\ncheck()\ntotal = adults * FARE + 1\nlog()\nreturn total, deck, 2\n"
    layout = layout_of(before, after)

    assert numbers(layout.pairs(0, layout.total)) == [(None, 1), (None, 2), (1, 3), (None, 4), (2, 5)]


def test_a_page_of_a_long_span_shows_both_sides():
    layout = layout_of(numbered(BLOCK_LINES * 3), numbered(BLOCK_LINES * 3, "pier"))
    start = BLOCK_LINES * 2 - 2

    assert numbers(layout.pairs(start, start + 4)) == [(BLOCK_LINES,) * 2, (BLOCK_LINES + 1,) * 2]
    assert layout.rows(layout.total - 1, layout.total)[0].html.startswith("<mark>pier</mark> number")


def test_a_moved_block_is_flagged_but_not_a_line_slipped_into_it():
    block = numbered(4, "moved")
    layout = layout_of(block + numbered(9), numbered(9) + block + "slipped in\n")
    changed = [(row.kind, row.moved) for row in layout.rows(0, layout.total) if row.kind != "same"]

    assert changed == [("removed", True)] * 4 + [("added", True)] * 4 + [("added", False)]


def test_rows_that_were_drawn_ahead_are_those_that_would_be_drawn():
    before = "".join(f"value_{number} = {number}\n" for number in range(200))
    diff = diff_of(before, before.replace("0\n", "0 + 1\n"), "ahead.py")
    fresh = Layout(diff).rows(0, 220)
    Layout(diff).draw_ahead(30)
    later = Layout(diff)
    assert [later.rows(0, 30), later.rows(20, 220)] == [fresh[:30], fresh[20:]]
    assert later.rows(0, 1)[0] is later.rows(0, 1)[0]
    again = Layout(diff)  # The first page took them, and this one draws its own.
    assert again.rows(0, 30) == fresh[:30]
    assert again.rows(0, 1)[0] is not later.rows(0, 1)[0]
