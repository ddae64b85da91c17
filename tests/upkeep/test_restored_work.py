"""Work goes on after a backup, and then the database is put back. Nothing may land twice."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from approvals.accounts import links, people, totp, workspaces
from approvals.accounts.models import Link
from approvals.commits import attempts
from approvals.proposals import integrity
from approvals.proposals.models import Proposal
from approvals.runtime.workers import work
from benchmarks.harness.repository import git
from foureyes.backups import precautions
from ledger import checkpoints
from ledger.models import Log
from ledger.notes import Checkpoint
from ledger.verifier import Broken
from tests.connectors.cases import all_cases
from tests.connectors.play import playing
from tests.connectors.test_faults import Crash
from tests.support.cast import ALLOW_ALL, CHILD_FARE, action, edited, work_later
from tests.support.targets import post

pytestmark = pytest.mark.embedded_only

# Those whose target shows that it was this very action that landed.
FOUND = (
    "git-push",
    "git-branch",
    "slack",
    "spend-undo",
    "-open",
    "-app",
    "-follow-up",
    "-create",
    "-comment",
)
ALWAYS = ("slack-channel", "teams")


class Past:
    def __init__(self, team):
        self.team, self.at, self.copy = team, timezone.now(), sqlite3.connect(":memory:")
        connection.connection.backup(self.copy)

    def restore(self, *, ask_targets=True):
        with closing(self.copy):
            self.copy.backup(connection.connection)
        (done,) = precautions.take(made_at=self.at, ask_targets=ask_targets, progress=lambda *_: None)
        integrity.verify(self.team.workspace.id)
        return dict(done.work)

    def resume(self):
        workspaces.pause_workspace(self.team.operator, paused=False)
        work_later()
        integrity.verify(self.team.workspace.id)


@pytest.fixture
def actor(team):
    return team.add_agent("actor")


def row(proposal):
    return Proposal.objects.get(pk=proposal["id"])


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[] if case.name in ALWAYS else pytest.mark.long) for case in all_cases()],
    ids=lambda case: case.name,
)
def test_what_landed_after_the_backup_does_not_land_again(case, request, team):
    with playing(case, request) as play:
        play.approve()
        past = Past(team)
        assert (play.run_to_rest(), play.scene.landed()) == ("applied", 1)
        outcome = play.row.revision.ordered_actions[0].outcome

        past.restore()
        past.resume()
        is_found = any(part in case.name for part in FOUND) and play.scene.finds_landed
        assert play.row.state == ("applied" if is_found else "unknown"), play.row.explanation
        assert play.scene.landed() == 1
        if is_found:
            assert play.row.revision.ordered_actions[0].outcome == outcome


@pytest.mark.parametrize("mode", [pytest.param("push", marks=pytest.mark.long), "branch"])
def test_git_tells_what_landed_from_what_did_not(team, agent, reviewer, repo, mode):
    team.change_target("shop", url=str(repo.path), mode=mode)
    landed, revised, waiting = (
        agent.proposes(),
        agent.proposes(edited(1, "a")),
        agent.proposes({"new": "x\n"}),
    )
    approved = agent.proposes({"other": "y\n"})
    reviewer.approves(approved)
    past = Past(team)
    agent.http.post(f"/proposals/{approved['id']}/withdraw").raise_for_status()
    agent.revises(revised, edited(1, "b"), title="Under another title")
    for proposal in (landed, revised):
        reviewer.approves(proposal)
    work()
    commit = agent.reads(landed)["actions"][0]["outcome"]["commit"]

    assert past.restore() == {"landed": 1, "unknown": 1, "untouched": 2}
    assert [row(each).state for each in (landed, revised, waiting)] == ["applied", "unknown", "pending"]
    assert row(landed).revision.ordered_actions[0].outcome["commit"] == commit
    assert "may be another revision" in row(revised).explanation
    work_later()
    assert row(approved).state == "approved"  # Its withdrawal is forgotten, which is what the pause is for.
    past.resume()
    assert row(approved).state == "applied"

    auditor = team.add_person("auditor", "auditor", "reviewer")
    for proposal in (landed, revised):
        assert "restored from a backup" in auditor.opens(proposal).text
        assert auditor.opens(proposal, "provenance/").status_code == 200


def test_people_and_agents_are_told_what_a_restore_forgot(team, agent, reviewer):
    rejected, landed = agent.proposes(), agent.proposes({"new": "x\n"})
    past = Past(team)
    reviewer.decide(reviewer.opens(rejected), "reject", comment="No.")
    reviewer.approves(landed)
    work()
    forgotten = agent.proposes({"later": "x\n"})
    assert "restored" not in reviewer.opens(forgotten).text
    past.restore()

    reviewer, agent = team.sign_in("reviewer"), agent.narrowed()
    banner, doubt = "forgot what happened after it, decisions", "their decision was lost"
    page = reviewer.opens(rejected).text
    assert (banner in page, doubt in page) == (True, True)
    page = reviewer.opens(landed).text
    assert ("found in its target" in page, "restored a backup in which" in page) == (True, True)
    assert doubt not in page
    assert "an earlier backup" in agent.http.get(f"/proposals/{forgotten['id']}").text
    assert "an earlier backup" not in agent.http.get(f"/proposals/{forgotten['id'][:8]}").text
    assert doubt not in reviewer.opens(agent.proposes({"since": "x\n"})).text

    past.resume()
    workspaces.pause_workspace(team.operator, paused=True)
    page = reviewer.opens(rejected).text
    assert ("All work is paused" in page, banner in page, doubt in page) == (True, False, True)


@pytest.mark.long
def test_a_branch_that_was_squashed_and_deleted_is_in_doubt(team, agent, reviewer, repo):
    team.change_target("shop", url=str(repo.path), mode="branch")
    proposal = agent.proposes()
    past = Past(team)
    reviewer.approves(proposal)
    work()
    repo.commit(CHILD_FARE)
    git(repo.path, "branch", "-D", agent.reads(proposal)["actions"][0]["outcome"]["branch"])
    assert past.restore() == {"unknown": 1}


def test_a_person_settles_what_no_target_can_tell(team, agent, reviewer, slack):
    waiting, sent_back, approved = (agent.proposes(actions=[post(text)]) for text in "abc")
    reviewer.decide(reviewer.opens(sent_back), "request_changes", comment="Shorter.")
    reviewer.approves(approved)
    past = Past(team)

    assert past.restore() == {"unknown": 3}
    reviewer = team.sign_in("reviewer")
    for proposal in (waiting, sent_back, approved):
        reviewer.submit(reviewer.opens(proposal), "/settle/", landed="no")
    assert [row(each).state for each in (waiting, sent_back, approved)] == [
        "pending",
        "changes_requested",
        "failed",
    ]
    reviewer.submit(reviewer.opens(approved), "/retry/")
    reviewer.approves(waiting)
    past.resume()
    assert [row(each).state for each in (waiting, approved)] == ["applied", "applied"]


@pytest.mark.long
def test_a_proposal_that_was_half_applied(team, agent, reviewer, repo, slack, monkeypatch):
    def die(*_):
        raise Crash

    proposal = agent.proposes(actions=[action(CHILD_FARE), post()])
    reviewer.approves(proposal)
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(attempts, "landed", die)
        work()
    past = Past(team)
    work_later()
    assert agent.state(proposal) == "applied"

    assert past.restore() == {"landed": 1}
    past.resume()
    assert (row(proposal).state, len(repo.subjects())) == ("applied", 1)


def test_a_target_that_is_down_or_not_asked_leaves_it_unknown(team, agent, repo):
    agent.proposes()
    first, second = Past(team), Past(team)
    assert first.restore(ask_targets=False) == {"unknown": 1}
    repo.path.rename(repo.path.with_name("away"))
    assert second.restore() == {"unknown": 1}
    assert "can't be reached" in Proposal.objects.get().explanation


def test_a_call_cannot_be_claimed_again(team, agent):
    team.load_policy(ALLOW_ALL)
    unclaimed, claimed = agent.calls("pay", {"n": 1}), agent.calls("pay", {"n": 2})
    agent.claims(claimed, key="once").raise_for_status()
    past = Past(team)
    agent.claims(unclaimed).raise_for_status()

    assert past.restore() == {"unknown": 2}
    past.resume()
    agent = agent.narrowed(task=agent.issued["task"])
    assert [agent.claims(unclaimed).status_code, agent.claims(claimed, key="once").status_code] == [409, 409]
    assert agent.reports(claimed).json()["state"] == "applied"


def test_tokens_sessions_links_and_recovery_codes_stop_working(team, agent, reviewer):
    user = people.find_member(team.operator, "reviewer").user
    link = links.make_link(team.operator, Link.Purpose.SET_PASSWORD, user)
    totp._new_codes(user)
    assert reviewer.http.get(f"/accounts/link/{link}/").status_code == 200
    assert totp.codes_left(user)

    Past(team).restore()
    assert agent.http.get("/proposals").json()["code"] == "bad_token"
    assert reviewer.http.get("/").url.path == "/accounts/login/"
    assert reviewer.http.get(f"/accounts/link/{link}/").status_code == 404
    assert not totp.codes_left(user)
    assert "All work is paused" in team.sign_in("reviewer").http.get("/").text


def test_a_later_checkpoint_shows_the_fork_and_an_earlier_one_holds(team, agent):
    def held():
        log = Log.objects.get()
        return Checkpoint("held", log.size, log.frontier().root())

    before, past = held(), Past(team)
    for number in range(5):
        agent.calls("note", {"n": number})
    lost = held()
    past.restore()
    assert checkpoints.last_published(Log.objects.get()) is None
    for _ in ("shorter than the checkpoint", "longer"):
        with pytest.raises(
            Broken, match=rf"forks from .* {lost.size} entries.* restore .*entry {before.size},"
        ):
            integrity.verify(team.workspace.id, [before, lost])
        for _ in range(6):
            agent.narrowed()
    after = held()
    assert after.size > lost.size
    integrity.verify(team.workspace.id, [before, after])
    with pytest.raises(Broken, match="forks from"):
        integrity.verify(team.workspace.id, [lost, after])
    with pytest.raises(Broken, match="its history was rewritten: entries"):  # The restore came later.
        integrity.verify(team.workspace.id, [Checkpoint("held", before.size, bytes(32))])
