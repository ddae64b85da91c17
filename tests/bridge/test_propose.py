"""`foureyes propose` and `status`, as real commands in a real clone."""

import json
import os

import pytest

from approvals.runtime.workers import work
from benchmarks.harness.processes import free_port, until
from benchmarks.harness.repository import git, write_files
from tests.support.cast import ALLOW_ALL, CHILD_FARE, DENY_ALL

pytestmark = pytest.mark.embedded_only
PROPOSE = ("propose", "--target", "shop", "--title", "From the work tree", "--why", "Because.")


def snapshot(folder):
    return {path: path.read_bytes() for path in (folder / ".git").rglob("*") if path.is_file()}


def test_it_takes_all_local_work_and_leaves_the_repository_untouched(team, run, repo, clone):
    team.load_policy(ALLOW_ALL)
    write_files(clone, {"committed.txt": "1\n", ".gitignore": "*.log\n"})
    git(clone, "add", "--all")
    git(clone, "commit", "-m", "A local commit on main")
    git(clone, "remote", "remove", "origin")
    write_files(clone, {"staged.txt": "staged\n", "long.py": None})
    git(clone, "add", "staged.txt")
    write_files(
        clone, CHILD_FARE | {"staged.txt": "edited since\n", "new/é.bin": b"\0\xff", "noise.log": "x"}
    )
    git(clone, "config", "diff.noprefix", "true")
    git(clone, "config", "color.ui", "always")
    repo.commit({"theirs.txt": "not fetched\n"})

    before = snapshot(clone)
    code, out, _ = run(*PROPOSE, "--json", cwd=clone / "docs")
    assert (code, json.loads(out)["state"], snapshot(clone)) == (0, "approved", before)
    work()
    assert repo.paths() == [
        ".gitignore",
        "committed.txt",
        "docs/guide.md",
        "fares.py",
        "new/é.bin",
        "staged.txt",
        "theirs.txt",
    ]
    assert repo.read("staged.txt") == "edited since\n"


def test_a_linked_work_tree_that_has_merged_the_branch(run, repo, clone, tmp_path):
    linked = tmp_path / "linked"
    git(clone, "worktree", "add", "-b", "topic", str(linked))
    write_files(linked, CHILD_FARE)
    git(linked, "commit", "-am", "Mine")
    head = repo.commit({"theirs.txt": "x\n"})
    git(linked, "pull", "--no-rebase", "--no-edit", str(repo.path), "main")
    preview = json.loads(run(*PROPOSE, "--json", cwd=linked)[1])["actions"][0]["preview"]
    assert (preview["base"], [file["path"] for file in preview["files"]]) == (head, ["fares.py"])


def test_a_sparse_clone_proposes_its_new_files_and_deletes_nothing(run, clone):
    git(clone, "sparse-checkout", "set", "src")
    write_files(clone, {"elsewhere/new.txt": "x\n"})
    files = json.loads(run(*PROPOSE, "--json")[1])["actions"][0]["preview"]["files"]
    assert [file["path"] for file in files] == ["elsewhere/new.txt"]


def test_waiting_revising_and_the_exit_codes(start, run, agent, reviewer, repo, clone):
    write_files(clone, CHILD_FARE)
    waiting = start(*PROPOSE, "--wait", "--plan", "Edit it", "--check", "echo $FOUREYES_KEY ran; exit 3")
    (proposal,) = until(lambda: agent.http.get("/proposals").json()["proposals"], "the proposal")
    claim = reviewer.opens(proposal, "claim.json").json()
    assert (claim["plan"], claim["run"]["exit_code"], claim["run"]["stdout"]) == (["Edit it"], 3, "ran\n")
    assert run("status", proposal["id"])[0] == 0
    assert run("status", proposal["id"], "--wait", "--timeout", "0.1")[0] == 5

    reviewer.decide(reviewer.opens(proposal), "request_changes", comment="Make it 1150.\x1b[2J")
    out, err = waiting.communicate(timeout=60)
    assert err.startswith("The check exited 3, and is sent as failed. ran\n")
    assert (waiting.returncode, "> Make it 1150.<U+001B>[2J" in out) == (4, True)

    write_files(clone, {"fares.py": "CHILD = 1150\n"})
    waiting = start("propose", "--target", "shop", "--revise", proposal["id"], "--wait")
    until(lambda: agent.reads(proposal)["revision"] == 2, "the revision")
    reviewer.approves(proposal)
    work()
    out, _ = waiting.communicate(timeout=60)
    assert (waiting.returncode, repo.head() in out, repo.read("fares.py")) == (0, True, "CHILD = 1150\n")


@pytest.mark.parametrize(
    ("mode", "advice"), [("push", "Bring this clone"), ("branch", "Until that branch is merged")]
)
def test_what_to_do_with_the_clone_depends_on_where_it_landed(team, run, agent, reviewer, repo, mode, advice):
    team.change_target("shop", url=str(repo.path), mode=mode)
    reviewer.approves(proposal := agent.proposes())
    work()
    out = run("status", proposal["id"])[1]
    assert (advice in out, "policy: review: No rule" in out) == (True, True)


def test_a_patch_from_a_file_or_a_pipe_with_a_ready_token(team, run, agent, repo, tmp_path):
    patch = repo.patch(CHILD_FARE).decode()
    (tmp_path / "saved.patch").write_bytes(patch.replace("\n", "\r\n").encode("utf-16"))
    team.load_policy(DENY_ALL)
    code, out, _ = run(
        *PROPOSE, "--patch", "saved.patch", cwd=tmp_path, FOUREYES_TOKEN=agent.token, FOUREYES_KEY=""
    )
    assert (code, "deny by freeze: A freeze is on." in out) == (3, True)
    team.load_policy("")
    team.change_agent("coder", rung="observe")
    assert run(*PROPOSE, "--patch", "-", stdin=patch)[0] == 5


def test_each_error_is_one_line(run, clone, tmp_path):
    git(tmp_path, "init", "unrelated")
    git(tmp_path / "unrelated", "commit", "--allow-empty", "-m", "Elsewhere")
    for args, options, code, cause in [
        (PROPOSE, {}, 1, "nothing to propose"),
        (PROPOSE, {"cwd": tmp_path}, 1, "not a git work tree"),
        (PROPOSE, {"cwd": tmp_path / "unrelated"}, 1, "clone of the target"),
        (PROPOSE, {"FOUREYES_KEY": "fek_wrong"}, 1, "not known"),
        (PROPOSE, {"FOUREYES_KEY": "clé"}, 1, "Copy it again"),
        (PROPOSE, {"FOUREYES_URL": ""}, 1, "Set FOUREYES_URL"),
        (PROPOSE, {"FOUREYES_URL": f"http://127.0.0.1:{free_port()}"}, 1, "can't be reached"),
        ((*PROPOSE, "--target", "shpo"), {}, 1, "Did you mean 'shop'"),
        ((*PROPOSE, "--patch", "missing.patch"), {}, 1, "missing.patch can't be read"),
        ((*PROPOSE, "--patch", os.devnull), {}, 1, "empty"),
        (("status", "."), {}, 1, "not a proposal's id"),
        (("status", "3f9c21ab"), {}, 1, "only the start of a proposal's id. An agent needs all 36"),
        ((*PROPOSE, "--patch", ""), {}, 2, "the patch is empty"),
        (("propose", "--target", "shop"), {}, 2, "--title and --why are required"),
    ]:
        exited, out, err = run(*args, **options)
        assert (exited, out, err.count("\n"), cause in err) == (code, "", 1, True), err


def test_the_agents_commands_never_import_django(run):
    _, _, imports = run("status", "x", PYTHONPROFILEIMPORTTIME="1")
    assert "httpx" in imports
    assert [name for name in ("django", "celery", "approvals") if name in imports] == []
