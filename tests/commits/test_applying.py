import shutil
from contextlib import contextmanager

import pytest

from approvals.connectors.git import process, push
from approvals.connectors.git.connector import GitConnector
from approvals.runtime.workers import work
from benchmarks.harness.repository import Repository, git
from tests.support.cast import ALLOW_ALL, FILES, action, ledger_kinds, work_later

PROTECTED = "echo \"GH006: Protected branch update failed; stale info in 'yarn.lock'\" >&2; exit 1"


@pytest.fixture
def before_push(monkeypatch):
    """Lets a rival act in the gap between preparing a commit and pushing it, for the first few pushes."""

    def before_push(rival, times):
        turns = iter(range(times))

        def apply(connector, *args):
            if (turn := next(turns, None)) is not None:
                rival(turn)
            return real(connector, *args)

        real = GitConnector.apply
        monkeypatch.setattr(GitConnector, "apply", apply)

    return before_push


def test_a_busy_branch(agent, reviewer, repo, before_push):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    before_push(lambda turn: repo.commit({f"rival-{turn}.txt": "x\n"}), times=3)
    work()
    assert repo.subjects() == ["A colleague's change"] * 3 + ["A change"]
    assert ledger_kinds(proposal).count("action.missed") == 3


def test_a_rival_who_arrives_while_the_push_is_on_the_wire(agent, reviewer, repo):
    git(repo.clone, "commit", "--allow-empty", "-m", "Rival")
    git(repo.clone, "push", "origin", "HEAD:refs/heads/rival")
    repo.hook("update", "git update-ref refs/heads/main refs/heads/rival")
    reviewer.approves(agent.proposes())
    work()
    assert repo.subjects() == ["Rival", "A change"]


def test_a_rival_who_touches_the_same_lines_at_the_last_moment_is_not_overwritten(
    agent, reviewer, repo, before_push
):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    before_push(lambda turn: repo.commit({"fares.py": "theirs\n"}), times=1)
    work()
    assert (agent.state(proposal), repo.read("fares.py")) == ("stale", "theirs\n")


def test_a_rewind_at_the_last_moment_is_not_undone(agent, reviewer, repo, before_push):
    repo.commit({"leak.txt": "purged\n"})
    reviewer.approves(agent.proposes())
    before_push(lambda turn: git(repo.path, "update-ref", "refs/heads/main", "main^"), times=1)
    work()
    assert (repo.subjects(), "leak.txt" in repo.paths()) == (["A change"], False)


def test_a_protected_branch_names_the_remedy_and_a_person_can_retry(team, agent, reviewer, repo):
    repo.hook("pre-receive", PROTECTED)
    proposal = agent.proposes()
    reviewer.approves(proposal)
    work()
    failed = agent.reads(proposal)
    assert (failed["state"], failed["actions"][0]["state"]) == ("failed", "failed")
    for words in ("protected branch", "mode to branch", "GH006"):
        assert words in failed["explanation"]

    repo.hook("pre-receive", None)
    page, manager = reviewer.opens(proposal), team.add_person("manager", "manager")
    token = {"csrfmiddlewaretoken": manager.http.cookies["csrftoken"]}
    assert manager.http.post(f"{page.url}retry/", data=token).status_code == 403
    reviewer.submit(page, "/retry/")
    work()
    assert (agent.state(proposal), repo.subjects()) == ("applied", ["A change"])


def test_a_checked_out_branch_names_the_remedy(team, agent, reviewer, repo):
    git(repo.clone, "switch", "--detach")
    team.change_target("shop", url=str(repo.clone), mode="push")
    git(repo.clone, "switch", "main")
    proposal = agent.proposes()
    reviewer.approves(proposal)
    work()
    assert "bare repository" in agent.reads(proposal)["explanation"]


def test_a_new_branch_never_replaces_one(team, agent, reviewer, repo):
    team.change_target("shop", url=str(repo.path))
    proposal = agent.proposes()
    name = f"foureyes/a-change-{proposal['id'].replace('-', '')[:12]}"
    git(repo.path, "branch", name, "main")
    reviewer.approves(proposal)
    work()
    assert (agent.state(proposal), repo.head(name)) == ("failed", repo.head())


def test_a_remote_that_is_down_is_tried_again_and_then_given_up(agent, reviewer, repo, settings):
    settings.APPLY_TRIES = 3
    recovers, fails = agent.proposes({"a.txt": "a\n"}), agent.proposes({"b.txt": "b\n"})
    reviewer.approves(fails)
    away = repo.path.rename(repo.path.with_name("away"))
    work()
    assert "Try 1 of 3" in agent.reads(fails)["explanation"]
    work_later()
    reviewer.approves(recovers)
    work_later()
    assert (agent.state(fails), agent.state(recovers)) == ("failed", "approved")
    assert "can't be reached" in agent.reads(fails)["explanation"]
    away.rename(repo.path)
    work_later()
    assert agent.state(recovers) == "applied"


def test_the_mirror_is_only_a_cache(agent, reviewer, repo, settings, before_push):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    shutil.rmtree(settings.DATA_DIR / "mirrors")
    before_push(lambda turn: shutil.rmtree(settings.DATA_DIR / "mirrors"), times=1)
    work()
    assert agent.reads(proposal)["actions"][0]["outcome"]["commit"] == repo.head()
    assert ledger_kinds(proposal).count("action.attempted") == 1


def test_a_mirror_that_is_dropped_just_before_it_is_read(agent, reviewer, settings, monkeypatch, caplog):
    real = process.cat_file

    @contextmanager
    def too_late(path):
        monkeypatch.setattr(process, "cat_file", real)
        shutil.rmtree(settings.DATA_DIR / "mirrors" / path.parent.name / path.name)
        with real(path) as gone:
            gone.wait()
            yield gone

    reviewer.approves(proposal := agent.proposes())
    monkeypatch.setattr(process, "cat_file", too_late)
    work()
    assert "will be rebuilt" in agent.reads(proposal)["explanation"]
    work_later()
    assert (agent.state(proposal), "Traceback" in caplog.text) == ("applied", False)


@pytest.mark.parametrize("kind", ["commit", "blob"])
def test_a_damaged_mirror_is_rebuilt(team, agent, repo, settings, kind):
    (mirror,) = (settings.DATA_DIR / "mirrors" / str(team.workspace.id)).glob("*.git")
    oid = repo.head("main" if kind == "commit" else "main:fares.py")
    (loose := mirror / "objects" / oid[:2] / oid[2:]).chmod(0o600)
    loose.write_bytes(b"")
    first = agent.posts()
    assert first.status_code == 201 or "will be rebuilt" in first.json()["detail"]
    assert agent.posts({"fares.py": "ADULT = 1\n"}).status_code == 201


def test_the_last_check_catches_a_clash_that_all_else_missed(agent, reviewer, repo, monkeypatch):
    proposal = agent.proposes({"lib": "a file\n"})
    reviewer.approves(proposal)
    head = repo.commit({"lib/util.py": "would be silently deleted\n"})
    monkeypatch.setattr("approvals.connectors.git.drift.moved_paths", lambda *_: [])
    monkeypatch.setattr(push, "push", pytest.fail)
    work()
    assert "would differ from the approved change at lib/util.py" in agent.reads(proposal)["explanation"]
    assert repo.head() == head


@pytest.fixture
def wiki(team, tmp_path):
    wiki = Repository(tmp_path / "wiki", FILES)
    team.add_target("wiki", url=str(wiki.path), mode="push")
    return wiki


BOTH = [action({"a.txt": "a\n"}), action({"b.txt": "b\n"}, target="wiki")]


def test_several_actions_are_all_checked_before_any_lands(agent, reviewer, repo, wiki):
    proposal = agent.proposes(actions=BOTH)
    reviewer.approves(proposal)
    wiki.commit({"b.txt": "theirs\n"})
    work()
    assert (agent.state(proposal), repo.subjects()) == ("stale", [])


def test_once_part_has_landed_it_never_goes_back_to_people_or_the_agent(team, agent, reviewer, repo, wiki):
    team.load_policy(ALLOW_ALL)
    wiki.hook("pre-receive", PROTECTED)
    proposal = agent.proposes(actions=BOTH)
    work()
    team.load_policy("")
    wiki.hook("pre-receive", None)
    reviewer.submit(reviewer.opens(proposal), "/retry/")
    assert agent.reads(proposal)["expires_at"] is None
    work()
    assert (agent.state(proposal), repo.subjects(), wiki.subjects()) == ("failed", ["A change"], [])
    reviewer.submit(reviewer.opens(proposal), "/close/")
    closed = agent.reads(proposal)
    assert (closed["state"], "had landed stays" in closed["explanation"]) == ("withdrawn", True)


def test_a_retry_skips_what_has_landed(agent, reviewer, repo, wiki):
    wiki.hook("pre-receive", PROTECTED)
    proposal = agent.proposes(actions=BOTH)
    reviewer.approves(proposal)
    work()
    assert [action["state"] for action in agent.reads(proposal)["actions"]] == ["applied", "failed"]
    wiki.hook("pre-receive", None)
    reviewer.submit(reviewer.opens(proposal), "/retry/")
    assert agent.http.post(f"/proposals/{proposal['id']}/withdraw").status_code == 409
    work()
    assert (agent.state(proposal), repo.subjects(), wiki.subjects()) == (
        "applied",
        ["A change"],
        ["A change"],
    )
