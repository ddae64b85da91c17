"""Applied at most once, and never forgotten."""

import pytest

from approvals.commits.models import Attempt
from approvals.connectors.git.connector import GitConnector
from approvals.runtime.workers import work
from benchmarks.harness.repository import git
from tests.support.cast import DENY_ALL, work_later


class Crash(BaseException):
    """Nothing catches it, so the worker stops as if it had been killed."""


@pytest.fixture
def crash(agent, reviewer, monkeypatch):
    def crash(*, after_push):
        proposal = agent.proposes()
        reviewer.approves(proposal)

        def apply(connector, *args):
            if after_push:
                real(connector, *args)
            raise Crash

        real = GitConnector.apply
        with monkeypatch.context() as patch:
            patch.setattr(GitConnector, "apply", apply)
            with pytest.raises(Crash):
                work()
        assert agent.state(proposal) == "applying"
        return proposal, Attempt.objects.get().prepared.value["commit"]

    return crash


@pytest.mark.parametrize("mode", ["push", "branch"])
@pytest.mark.parametrize("after_push", [False, True])
def test_the_same_commit_lands_once(team, agent, repo, crash, mode, after_push):
    team.change_target("shop", url=str(repo.path), mode=mode)
    proposal, commit = crash(after_push=after_push)
    assert agent.http.post(f"/proposals/{proposal['id']}/withdraw").status_code == 409
    work_later()
    outcome = agent.reads(proposal)["actions"][0]["outcome"]
    assert (outcome["commit"], repo.subjects(outcome["branch"])) == (commit, ["A change"])


def test_a_commit_that_landed_is_found_under_later_ones_even_if_reverted(agent, repo, crash):
    proposal, _ = crash(after_push=True)
    head = repo.commit({"fares.py": "ADULT = 2400\nCHILD = 1100\n"})
    work_later()
    assert (agent.state(proposal), repo.head()) == ("applied", head)


def test_another_commit_is_built_only_once_the_head_has_moved_without_it(agent, repo, crash):
    proposal, commit = crash(after_push=False)
    git(
        repo.clone, "commit", "--allow-empty", "-m", "Imitation", "-m", f"Foureyes-Proposal: {proposal['id']}"
    )
    git(repo.clone, "push", "origin", "main")
    work_later()
    assert repo.subjects() == ["Imitation", "A change"]
    assert agent.reads(proposal)["actions"][0]["outcome"]["commit"] == repo.head() != commit


@pytest.mark.parametrize(("landed", "state"), [("yes", "applied"), ("no", "failed")])
def test_rewritten_history_is_unknown_until_a_person_settles_it(agent, reviewer, repo, crash, landed, state):
    proposal, _ = crash(after_push=True)
    git(repo.clone, "commit", "--amend", "-m", "Rewritten")
    git(repo.clone, "push", "--force", "origin", "main")
    work_later()
    work_later()
    assert (agent.state(proposal), repo.subjects()) == ("unknown", [])
    reviewer.submit(reviewer.opens(proposal), "/settle/", landed=landed)
    assert agent.state(proposal) == state


@pytest.mark.parametrize(("after_push", "state"), [(True, "applied"), (False, "unknown")])
def test_under_a_new_denial_it_is_looked_up_but_not_sent_again(team, agent, repo, crash, after_push, state):
    proposal, _ = crash(after_push=after_push)
    head = repo.head()
    team.load_policy(DENY_ALL)
    work_later()
    assert (agent.state(proposal), repo.head()) == (state, head)


def test_a_target_that_cannot_be_asked_ends_in_unknown_not_failed(agent, repo, crash, settings):
    settings.APPLY_TRIES = 3
    proposal, _ = crash(after_push=True)
    repo.path.rename(repo.path.with_name("away"))
    work_later()
    assert agent.state(proposal) == "applying"
    work_later()
    assert agent.state(proposal) == "unknown"
