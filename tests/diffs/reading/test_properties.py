"""Random trees, through git, and back."""

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, BadChange, File
from approvals.diffs.reading import read_patch
from approvals.diffs.reading.search import Search
from tests.diffs.reading.trees import MemoryTree, assert_reads, tree_after

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

NAMES = [
    b"a",
    b"b",
    b"x y",
    b"x b",
    b"caf\xc3\xa9",
    b"\xff",
    b'"',
    b"t\tb",
    b"end ",
    b"dev",
    b"null",
    b"-- a",
]
LINES = [
    b"", b" ", b"same", b"same", b"other line", b"crlf\r", b"\r", b"-", b"- ", b"--", b"-- a/a", b"++ b/a",
    b"@@ -1 +1 @@", b"diff --git a/a b/a", b"\\ No newline at end of file", b"```", b"*** Begin Patch",
    b"\x0c", b"caf\xe9", b"\x1b[31m", b"\xef\xbb\xbf", b"1 file changed", b"2.39.5", b"Subject: x", b"EOF",
]  # fmt: skip
OPTIONS = [
    "-U0", "-U1", "-W", "--inter-hunk-context=2", "--no-prefix", "--full-index", "--no-renames", "-C",
    "--find-copies-harder", "--patience", "--stat", "--abbrev=4",
]  # fmt: skip

paths = st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map(b"/".join)
lines = st.lists(st.sampled_from(LINES), max_size=25)
files = st.one_of(
    st.builds(File, st.just(REGULAR), lines.map(lambda some: b"".join(line + b"\n" for line in some))),
    st.builds(File, st.sampled_from([REGULAR, EXECUTABLE]), lines.map(b"\n".join) | st.binary(max_size=80)),
    st.sampled_from([File(SYMLINK, b"a"), File(SYMLINK, b"../x\ny"), File(SUBMODULE, b"5e" * 20)]),
)
options = st.lists(st.sampled_from(OPTIONS), max_size=3)


def put(tree, path, file):
    clear = {p: f for p, f in tree.items() if not (p.startswith(path + b"/") or path.startswith(p + b"/"))}
    return clear | {path: file}


@st.composite
def histories(draw, commits):
    tree, history = {}, []
    for _ in range(commits + 1):
        for _ in range(draw(st.integers(1, 5))):
            step = draw(st.sampled_from(["edit", "edit", "add", "move", "copy", "replace", "delete"]))
            if step == "add" or not tree or not history:
                tree = put(tree, draw(paths), draw(files))
                continue
            path = draw(st.sampled_from(sorted(tree)))
            file = tree[path]
            if step in ("move", "delete"):
                tree = {p: f for p, f in tree.items() if p != path}
            if step in ("move", "copy"):
                tree = put(tree, draw(paths), file)
            elif step == "edit" and file.mode in (REGULAR, EXECUTABLE):
                text = file.data.split(b"\n")
                start = draw(st.integers(0, len(text)))
                text[start : start + draw(st.integers(0, 2))] = draw(lines)[:3]
                tree = put(tree, path, File(file.mode, b"\n".join(text)))
            elif step != "delete":
                tree = put(tree, path, draw(files))
        assume(not history or tree != history[-1])
        history.append(tree)
    assume(history[0] != history[-1])
    return history


@settings(seeded, max_examples=120)
@given(histories(1), options)
def test_git_s_diff_gives_the_same_tree(repo, history, options):
    assert_reads(repo.diff(*history, *options), *history)


@settings(seeded, max_examples=40)
@given(histories(3), options)
def test_git_s_series_gives_the_same_tree(repo, history, options):
    assert_reads(repo.mail(history, *options), history[0], history[-1], "several-commits")


@settings(seeded, max_examples=40)
@given(histories(1), st.randoms(use_true_random=True))
def test_a_mangled_patch_is_read_or_refused(repo, history, random):
    whole = repo.diff(*history).split(b"\n")
    for _ in range(20):
        mangled = list(whole)
        start = random.randrange(len(whole))
        mangled[start : start + random.randrange(3)] = random.choices(whole + LINES, k=random.randrange(3))
        try:
            reading = read_patch(b"\n".join(mangled), MemoryTree(history[0]))
        except BadChange:
            continue
        assert tree_after(history[0], reading) != history[0]


bits = st.sampled_from([b"0", b"1"])


@seeded
@given(st.lists(bits, max_size=30), st.lists(st.lists(bits, min_size=1, max_size=5), min_size=1, max_size=6))
def test_search_agrees_with_trying_every_line(text, runs):
    places = [[start for start in range(len(text)) if text[start : start + len(run)] == run] for run in runs]
    assert Search(runs).last_two(text) == [found[-2:] for found in places]
    assert Search(runs[:1]).first(text, 2) == next((start for start in places[0] if start >= 2), None)
