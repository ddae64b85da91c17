"""A moved target is not overwritten."""

import pytest

from approvals.accounts import targets
from approvals.runtime.workers import work
from benchmarks.harness.repository import Repository, git
from tests.support.cast import FILES, LONG, action, edited


def test_changes_elsewhere_do_not_hold_it_up(agent, reviewer, repo):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    theirs = repo.commit({"other.txt": "theirs\n"})
    work()
    assert agent.state(proposal) == "applied"
    assert (repo.head("main^"), repo.read("other.txt")) == (theirs, "theirs\n")


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (edited(5, "mine"), edited(5, "theirs")),
        (edited(5, "mine"), {"long.py": None}),
        ({"long.py": None}, edited(5, "theirs")),
        ({"new.txt": "mine\n"}, {"new.txt": "theirs\n"}),
        ({"new.txt": "same\n"}, {"new.txt": "same\n"}),
        ({"lib": "a file\n"}, {"lib/util.py": "a folder\n"}),
        ({"lib/util.py": "a folder\n"}, {"lib": "a file\n"}),
        ({"docs/guide.md": None, "docs": "now a file\n"}, {"docs/more.md": "theirs\n"}),
    ],
)
def test_a_conflict_or_a_file_and_folder_clash_makes_it_stale(agent, reviewer, repo, mine, theirs):
    proposal = agent.proposes(mine)
    reviewer.approves(proposal)
    head = repo.commit(theirs)
    work()
    assert (agent.state(proposal), repo.head()) == ("stale", head)


def test_a_clean_merge_becomes_a_revision_that_the_reviewer_confirms(agent, reviewer, repo):
    proposal = agent.proposes(edited(5, "mine = 5") | {"same.txt": "untouched_since\n"})
    reviewer.approves(proposal)
    head = repo.commit(edited(90, "theirs = 90"))
    work()
    carried = agent.reads(proposal)
    assert (carried["state"], carried["revision"], repo.head()) == ("pending", 2, head)
    assert carried["digest"] != proposal["digest"]

    page = reviewer.opens(proposal)
    assert "only what differs from revision 1" in page.text
    assert ["theirs" in page.text, "mine" in page.text, "untouched_since" in page.text] == [
        True,
        False,
        False,
    ]
    reviewer.decide(page, "approve")
    work()
    assert repo.read("long.py") == edited(5, "mine = 5", edited(90, "theirs = 90")["long.py"])["long.py"]


def test_a_rename_carries_a_colleagues_edit_along(agent, reviewer, repo):
    proposal = agent.proposes({"long.py": None, "moved.py": LONG})
    reviewer.approves(proposal)
    repo.commit(edited(90, "theirs"))
    work()
    reviewer.approves(proposal)
    work()
    assert ("long.py" in repo.paths(), repo.read("moved.py")) == (False, edited(90, "theirs")["long.py"])


def test_waiting_proposals_follow_as_soon_as_an_overlapping_one_lands(agent, reviewer):
    first, merges, conflicts = (agent.proposes(edited(*edit)) for edit in [(5, "a"), (90, "b"), (5, "c")])
    apart = agent.proposes()
    reviewer.approves(first)
    work()
    found = [agent.reads(proposal) for proposal in (merges, conflicts, apart)]
    assert [(p["state"], p["revision"]) for p in found] == [("pending", 2), ("stale", 1), ("pending", 1)]
    assert "long.py" in found[1]["explanation"]
    assert found[0]["expires_at"] == merges["expires_at"]  # It has kept its place in the queue.


def test_a_proposal_on_an_old_base_is_brought_up_to_date_before_anyone_reads_it(agent, repo):
    base = repo.head()
    repo.commit(edited(90, "theirs"))
    proposal = agent.proposes(actions=[action(edited(5, "mine"), base=base)])
    work()
    assert agent.reads(proposal)["actions"][0]["preview"]["base"] == repo.head()


def test_an_approval_carries_over_to_an_identical_digest_and_no_other(agent, reviewer, repo):
    same, different = agent.proposes(), agent.proposes({"fares.py": "CHILD = 1\n"})
    reviewer.approves(same)
    reviewer.approves(different)
    repo.commit({"fares.py": "in the way\n"})
    work()
    repo.commit({"fares.py": FILES["fares.py"]})
    assert agent.revises(same, {"fares.py": "ADULT = 2400\nCHILD = 1200\n"})["state"] == "approved"
    assert agent.revises(different, {"fares.py": "CHILD = 2\n"})["state"] == "pending"


@pytest.mark.parametrize(("exit_code", "subjects"), [(0, ["As read"]), (1, [])])
def test_a_carried_approval_covers_no_new_words_and_no_new_rule(agent, reviewer, repo, exit_code, subjects):
    proposal = agent.proposes({"a.txt": "a\n"}, title="As read")
    reviewer.approves(proposal)
    repo.commit({"a.txt": "in the way\n"})
    work()
    repo.commit({"a.txt": None})
    agent.revises(proposal, {"a.txt": "a\n"}, title="Signed off by security", run={"exit_code": exit_code})
    work()
    assert repo.subjects()[2:] == subjects


def test_a_target_that_was_pointed_elsewhere_gets_nothing(team, agent, reviewer, repo, tmp_path):
    elsewhere = Repository(tmp_path / "elsewhere", FILES)
    approved, waiting = agent.proposes(), agent.proposes({"a.txt": "a\n"})
    reviewer.approves(approved)
    team.change_target("shop", url=str(elsewhere.path), mode="push")
    work()
    assert (agent.state(approved), agent.state(waiting)) == ("stale", "stale")
    assert repo.subjects() == elsewhere.subjects() == []


def test_a_retired_target_gets_nothing(team, agent, reviewer, repo):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    targets.retire_target(team.operator, "shop")
    work()
    assert (agent.state(proposal), repo.subjects()) == ("stale", [])


def test_as_a_branch_it_stands_on_the_reviewed_base(team, agent, reviewer, repo):
    team.change_target("shop", url=str(repo.path))
    base, proposal = repo.head(), agent.proposes(title="Raise the fare")
    reviewer.approves(proposal)
    head = repo.commit({"fares.py": "theirs\n"})
    work()
    outcome = agent.reads(proposal)["actions"][0]["outcome"]
    assert outcome["branch"].startswith("foureyes/raise-the-fare-")
    assert (repo.head(outcome["branch"]), repo.head(f"{outcome['branch']}^")) == (outcome["commit"], base)
    assert repo.head() == head


def test_a_branch_never_brings_back_history_that_was_removed(team, agent, reviewer, repo):
    team.change_target("shop", url=str(repo.path))
    repo.commit({"leak.txt": "purged later\n"})
    proposal = agent.proposes()
    reviewer.approves(proposal)
    git(repo.path, "update-ref", "refs/heads/main", "main^")
    work()
    assert (agent.state(proposal), repo.branches()) == ("stale", ["main"])
