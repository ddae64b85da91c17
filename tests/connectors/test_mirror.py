"""The trees that are built in a mirror, held against git's own, and a mirror that lives for years."""

import os
import threading
import time

import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from approvals.connectors.errors import Refused
from approvals.connectors.git import process, upkeep
from approvals.connectors.git.build import build_tree
from approvals.connectors.git.mirror import Mirror
from approvals.connectors.git.tree import open_tree
from approvals.connectors.model import Destination
from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Edit, File
from approvals.runtime.workers import work
from benchmarks.harness.repository import git, git_bytes

pytestmark = pytest.mark.embedded_only
TEXT = File(REGULAR, b"text\n")
# A folder `a` sorts between `a.b` and `a0`, and a file or a submodule `a` before both.
PATHS = st.lists(st.sampled_from([b"a", b"a.b", b"a0", b"\xff"]), min_size=1, max_size=3).map(b"/".join)
KINDS = st.sampled_from([TEXT, File(EXECUTABLE, b""), File(SYMLINK, b"a"), File(SUBMODULE, b"1" * 40)])
TREES = st.dictionaries(PATHS, KINDS, max_size=6).map(
    lambda files: {path: files[path] for path in files if not any(p.startswith(path + b"/") for p in files)}
)


@pytest.fixture
def mirror(repo, tmp_path):
    values = {"url": str(repo.path), "branch": "main", "object_format": "sha1"}
    mirror = Mirror(Destination(tmp_path.name, values, {}))
    mirror.fetch()
    return mirror


def build(mirror, parent, before, after):
    paths = sorted(path for path in before | after if before.get(path) != after.get(path))
    with open_tree(mirror, parent) as tree:
        return build_tree(mirror, tree, [Edit(path, before.get(path), after.get(path)) for path in paths])


def by_git(mirror, files):
    (mirror.path / "index").unlink(missing_ok=True)
    rows = (f"{file.mode} {file.oid('sha1')}\t".encode() + path + b"\0" for path, file in files.items())
    git_bytes(mirror.path, "update-index", "-z", "--index-info", stdin=b"".join(rows))
    return git(mirror.path, "write-tree")  # It refuses a blob that is missing.


@hypothesis_settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(before=TREES, after=TREES)
@example(before={b"a/a/a": TEXT, b"a.b": TEXT}, after={b"a": TEXT, b"a.b/a": TEXT})
@example(before={b"a/a": TEXT}, after={})
def test_a_built_tree_is_the_one_that_git_would_write(mirror, before, after):
    parent = build(mirror, mirror.store("tree", b""), {}, before)
    assert parent == by_git(mirror, before)
    assert build(mirror, parent, before, after) == by_git(mirror, after)


def test_a_path_may_be_deeper_than_pythons_stack(mirror, repo):
    path = b"a/" * 1100 + b"b"
    tree = build(mirror, repo.head(), {}, {path: TEXT})
    assert git(mirror.path, "show", f"{tree}:{path.decode()}") == "text"


@pytest.mark.parametrize(
    ("path", "file"),
    [
        (b"docs/.GIT/config", TEXT),
        (b"../up", TEXT),
        (b".gitmodules", File(SYMLINK, b"a")),
        (b"fares.py/under-a-file", TEXT),
        (b"docs", TEXT),
        (b"fares.py", TEXT),  # As if it were new.
    ],
)
def test_what_reading_should_have_refused_is_not_built(mirror, repo, path, file):
    with pytest.raises(Refused, match="not pushed"):
        build(mirror, repo.head(), {}, {path: file})


@pytest.mark.parametrize(("mode", "more"), [("push", []), ("branch", ["merge-base"])])
def test_applying_starts_no_git_that_reads_every_file(team, agent, reviewer, repo, monkeypatch, mode, more):
    team.change_target("shop", url=str(repo.path), mode=mode)
    proposal = agent.proposes()
    reviewer.approves(proposal)
    repo.commit({"elsewhere.txt": "x\n"})
    calls, run = [], process.run
    monkeypatch.setattr(process, "run", lambda *args, **given: calls.append(args[0]) or run(*args, **given))
    work()
    assert (agent.state(proposal), calls.pop()) == ("applied", "push")
    assert sorted(calls) == ["diff-tree", "fetch", *more]  # The fetch runs beside the rest.
    git(repo.path, "fsck", "--strict")


def test_a_mirror_that_is_rebuilt_while_a_commit_is_built_gets_all_of_it(
    team, agent, reviewer, repo, monkeypatch
):
    team.change_target("shop", url=str(repo.path), mode="branch")
    proposal = agent.proposes()
    reviewer.approves(proposal)
    store, fetch_ref, trees_built, fetched = (
        Mirror.store,
        Mirror.fetch_ref,
        threading.Event(),
        threading.Event(),
    )

    def fetch_anew(mirror, ref):
        assert trees_built.wait(30)
        mirror.damaged("By the test.")
        head = fetch_ref(mirror, ref)
        fetched.set()
        return head

    def store_late(mirror, kind, data):
        if kind == "commit":
            trees_built.set()
            assert fetched.wait(30)
        return store(mirror, kind, data)

    monkeypatch.setattr(Mirror, "fetch_ref", fetch_anew)
    monkeypatch.setattr(Mirror, "store", store_late)
    work()
    assert (agent.state(proposal), fetched.is_set()) == ("applied", True)
    git(repo.path, "fsck", "--strict")


def age(paths, seconds):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


def fetch_and_let_upkeep_end(mirror):
    head = mirror.fetch()
    for thread in threading.enumerate():
        if thread.name == "upkeep":
            thread.join()
    return head


def test_an_old_mirror_is_packed_and_forgets_what_nothing_wants(mirror, repo, monkeypatch):
    monkeypatch.setitem(upkeep._CONFIG, "gc.auto", "1")
    git(repo.clone, "commit", "--allow-empty", "-m", "A pull request")
    git(repo.clone, "push", "origin", "HEAD:refs/heads/old")
    old, head = mirror.fetch("old"), repo.commit({"new.txt": "x\n"})
    # Git judges the number of loose objects by those in one folder.
    texts = (str(number).encode() for number in range(10_000))
    litter = [mirror.store("blob", text) for text in texts if File(REGULAR, text).oid("sha1")[:2] == "17"]
    age(mirror.path.glob("objects/*/*"), 3 * 3600)
    age(mirror.path.glob("refs/foureyes/*"), 8 * 24 * 3600)
    being_pushed = build(mirror, repo.head("main^"), {}, {b"docs/new.md": TEXT})

    fetch_and_let_upkeep_end(mirror)
    assert mirror.resolve(old), "Nothing is done within the hour."
    age([mirror.path / "tended"], 3601)
    assert fetch_and_let_upkeep_end(mirror) == head

    held = git(mirror.path, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    assert not {old, *litter} & set(held)
    assert git(mirror.path, "count-objects").startswith("3 objects")
    assert git(mirror.path, "show", f"{being_pushed}:docs/new.md") == "text"
    assert (repo.commit({"later.txt": "x\n"}), mirror.fetch("old")) == (mirror.fetch(), old)
    assert list(mirror.path.glob("objects/pack/*.pack")), "It was not rebuilt."


def test_a_mirror_whose_refs_were_packed_by_hand_still_works(mirror, repo):
    git(mirror.path, "gc", "--quiet")
    assert mirror.fetch() == repo.head()


def test_a_fetch_that_was_begun_ahead_answers_once_and_only_in_its_block(mirror, repo):
    def ahead_has_ended():
        for thread in threading.enumerate():
            if thread.name == "fetch":
                thread.join()

    first = repo.head()
    with mirror.fetching_ahead():
        ahead_has_ended()
        second = repo.commit({"a.txt": "a\n"})
        assert [mirror.fetch(), mirror.fetch()] == [first, second]
    with mirror.fetching_ahead():
        pass
    assert repo.commit({"b.txt": "b\n"}) == mirror.fetch()
    git(repo.path, "update-ref", "-d", "refs/heads/main")
    with mirror.fetching_ahead(), pytest.raises(Refused, match="no branch"):
        mirror.fetch()
