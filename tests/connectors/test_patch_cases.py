"""Every sample patch, all the way: the API, the review page, its download, and the commit."""

import base64
import json
from pathlib import Path

import pytest

from approvals.runtime.workers import work
from benchmarks.harness.repository import git, git_bytes
from tests.support.cast import action

pytestmark = pytest.mark.embedded_only
CASES = sorted(
    path.parent for path in (Path(__file__).parents[1] / "diffs" / "patch-cases").glob("*/case.json")
)


def write_tree(repo, described):
    lines = b""
    for path, file in json.loads(described.read_text()).items():
        oid = git_bytes(repo.path, "hash-object", "-w", "--stdin", stdin=base64.b64decode(file["base64"]))
        lines += f"{file['mode']} {oid.decode().strip()}\t{path}\0".encode()
    git(repo.path, "read-tree", "--empty")
    git_bytes(repo.path, "update-index", "-z", "--index-info", stdin=lines)
    return git(repo.path, "write-tree")


def test_each_case(team, agent, reviewer, repo, subtests):
    assert len(CASES) == 41
    team.load_policy("")
    for folder in CASES:
        with subtests.test(folder.name):
            case, before = (
                json.loads((folder / "case.json").read_text()),
                write_tree(repo, folder / "before.json"),
            )
            git(
                repo.path,
                "update-ref",
                "refs/heads/main",
                git(repo.path, "commit-tree", before, "-p", "main", "-m", "x"),
            )
            answer = agent.posts(actions=[action((folder / "change.patch").read_bytes())])
            if case["expect"] == "refused":
                assert answer.status_code == 422
                continue
            proposal, after = answer.json(), write_tree(repo, folder / "after.json")
            assert {warning["code"] for warning in proposal["warnings"]} >= set(case["warnings"])

            git(repo.path, "read-tree", before)
            git_bytes(repo.path, "apply", "--cached", stdin=reviewer.opens(proposal, "change.patch").content)
            assert git(repo.path, "write-tree") == after

            assert reviewer.opens(proposal, "?view=split").status_code == 200
            reviewer.approves(proposal)
            work()
            assert repo.head("main^{tree}") == after


def test_type_changes_submodules_and_names_that_are_not_utf8(agent, reviewer, repo):
    (repo.clone / "fares.py").unlink()
    (repo.clone / "fares.py").symlink_to("long.py")
    (repo.clone / 'caf\udce9 "x"\n.txt').write_bytes("wide\n".encode("utf-16"))
    git(repo.clone, "add", "--all")
    git(repo.clone, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    expected = git(repo.clone, "write-tree")
    proposal = agent.proposes(git_bytes(repo.clone, "diff", "--cached", "--binary"))

    git(repo.path, "read-tree", "main")
    git_bytes(repo.path, "apply", "--cached", stdin=reviewer.opens(proposal, "change.patch").content)
    reviewer.approves(proposal)
    work()
    assert repo.head("main^{tree}") == git(repo.path, "write-tree") == expected
