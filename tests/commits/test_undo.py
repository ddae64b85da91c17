"""An undo is a proposal of its own, with a diff, a drift check and a ledger trail."""

import pytest

from approvals.accounts import agents
from approvals.runtime.workers import work
from benchmarks.harness.repository import git
from ledger.models import Entry
from tests.support.cast import (
    ALLOW_ALL,
    CHILD_FARE,
    DENY_ALL,
    FILES,
    action,
    at_once,
    created,
    ledger_kinds,
    table,
)
from tests.support.targets import post, update


def applied(agent, reviewer, *actions):
    proposal = agent.proposes(actions=list(actions or [action(CHILD_FARE)]))
    reviewer.approves(proposal)
    work()
    return proposal


def undo_of(person, proposal):
    page = person.submit(person.opens(proposal), "/undo/")
    assert page.status_code == 200, page.text
    return {"id": page.url.path.split("/")[2]}


def asks(agent, proposal, **body):
    return agent.http.post(f"/proposals/{proposal['id']}/undo", json=body)


def test_a_revert_keeps_later_work_and_leaves_a_trail(agent, reviewer, repo):
    proposal = applied(agent, reviewer)
    repo.commit({"later.txt": "kept\n"})
    undo = undo_of(reviewer, proposal)
    page = reviewer.opens(undo)
    assert "1200" in page.text
    assert "Ask for changes" not in page.text
    assert reviewer.decide(page, "request_changes", comment="No.").status_code == 422

    reviewer.decide(page, "approve")
    work()
    assert git(repo.path, "show", "main:fares.py") == FILES["fares.py"].strip()
    assert git(repo.path, "show", "main:later.txt") == "kept"
    assert agent.reads(undo)["undoes"] == proposal["id"]
    assert ledger_kinds(proposal)[-2:] == ["undo.proposed", "undo.applied"]
    first = Entry.objects.get(subject=f"proposal:{undo['id']}", kind="proposal.created")
    assert (first.actor.partition(":")[0], first.data["undoes"]) == ("person", f"proposal:{proposal['id']}")
    page = reviewer.opens(proposal).text
    assert ("Undone" in page, "Applied, then undone." in page) == (True, True)
    assert asks(agent, proposal).json()["detail"] == "It has been undone already."


def test_a_person_always_sees_the_change_and_policy_can_still_deny(team, agent, reviewer):
    proposal = applied(agent, reviewer)
    team.load_policy(DENY_ALL)
    assert agent.state(undo_of(reviewer, proposal)) == "denied"
    team.load_policy(ALLOW_ALL)
    assert agent.state(undo_of(reviewer, proposal)) == "pending"


@pytest.mark.parametrize("fate", ["paused", "demoted", "retired"])
def test_a_person_can_undo_the_work_of_an_agent_that_was_stopped(team, agent, reviewer, slack, fate):
    proposal = applied(agent, reviewer, post())
    if fate == "retired":
        agents.retire_agent(team.operator, "coder")
    else:
        team.change_agent("coder", **{"paused": True} if fate == "paused" else {"rung": "observe"})
    reviewer.approves(undo_of(reviewer, proposal))
    work()
    assert slack.posts() == []


def test_an_agent_can_ask_but_not_touch_a_persons_undo(team, agent, reviewer, slack):
    mine, theirs = applied(agent, reviewer, post("One")), applied(agent, reviewer, post("Two"))
    assert asks(agent.narrowed(scope={"actions": ["git.*"]}), mine).status_code == 403
    assert asks(team.add_agent("stranger"), mine).status_code == 404

    team.load_policy('[[rule]]\nname = "oops"\nwhen = "proposal.is_undo"\neffect = "allow"\n')
    own = created(
        asks(agent.narrowed(scope={"actions": ["chat.post"]}), mine, justification="Wrong channel.")
    )
    assert (own["state"], own["actions"][0]["type"]) == ("approved", "chat.delete")
    persons = undo_of(reviewer, theirs)
    revision = {"replaces": 1, "actions": [post("Anything")]}
    assert agent.http.post(f"/proposals/{persons['id']}/revisions", json=revision).status_code == 403
    assert agent.http.post(f"/proposals/{persons['id']}/withdraw").status_code == 403
    work()
    assert len(slack.posts()) == 1


def test_an_undos_own_types_cannot_be_proposed(agent, slack):
    asked = {"type": "chat.delete", "target": "chat", "args": {}}
    assert agent.posts(actions=[asked]).json()["code"] == "unknown_action_type"


def test_asking_twice_at_once_makes_one(agent, reviewer):
    proposal = applied(agent, reviewer)
    answers = at_once(*[lambda: asks(agent, proposal)] * 3)
    assert sorted(answer.status_code for answer in answers) == [200, 200, 201]
    assert len({answer.json()["id"] for answer in answers}) == 1


def test_it_does_not_overwrite_a_later_edit(agent, reviewer, jira):
    proposal = applied(agent, reviewer, update(title="The agent's title"))
    undo = undo_of(reviewer, proposal)
    reviewer.approves(undo)
    jira.site.edit(jira.issue, summary="A person's title")
    work()
    assert (agent.state(undo), jira.issue.fields["summary"]) == ("stale", "A person's title")
    assert reviewer.submit(reviewer.opens(proposal), "/undo/").status_code == 409

    jira.site.edit(jira.issue, summary="The agent's title")
    reviewer.approves(undo_of(reviewer, proposal))
    work()
    assert (agent.state(undo), jira.issue.fields["summary"]) == ("withdrawn", "Refunds time out")


def test_what_landed_of_a_failed_proposal_is_undone_last_first(agent, reviewer, repo, slack, teams, jira):
    slack.errors["chat.postMessage"] = "not_in_channel"
    proposal = applied(agent, reviewer, action(CHILD_FARE), post(target="teams"), update(title="New"), post())
    undo = undo_of(reviewer, proposal)
    read = agent.reads(undo)
    assert [action["type"] for action in read["actions"]] == ["issue.update", "git.change"]
    assert "Its action 2, chat.post in teams: It can't be undone." in read["explanation"]
    assert reviewer.submit(reviewer.opens(proposal), "/retry/").status_code == 409

    reviewer.approves(undo)
    work()
    assert (agent.state(undo), agent.state(proposal)) == ("applied", "withdrawn")
    assert (len(repo.subjects()), jira.issue.fields["summary"]) == (2, "Refunds time out")


def test_only_what_has_landed_and_only_for_those_entitled(team, agent, reviewer):
    assert asks(agent, agent.proposes({"a": "1\n"})).status_code == 409
    proposal, auditor = applied(agent, reviewer), team.add_person("auditor", "auditor")
    assert 'id="undo"' not in auditor.opens(proposal).text
    token = {"csrfmiddlewaretoken": auditor.http.cookies["csrftoken"]}
    assert auditor.http.post(f"/proposals/{proposal['id']}/undo/", data=token).status_code == 403


def test_not_in_a_target_that_points_elsewhere_now(team, agent, reviewer, repo):
    proposal = applied(agent, reviewer)
    git(repo.path, "branch", "other", "main")
    team.change_target("shop", url=str(repo.path), mode="push", branch="other")
    assert "pointed elsewhere" in asks(agent, proposal).json()["detail"]


def test_a_rule_that_reads_the_arguments_sees_the_originals_in_an_undo(team, agent, slack):
    board = table("rule", "board", actions=["chat.*"], when='action.args.channel == "#board"', effect="deny")
    team.load_policy(ALLOW_ALL + board)
    proposal = agent.proposes(actions=[post()])
    work()
    assert agent.http.post(f"/proposals/{proposal['id']}/undo").json()["state"] == "approved"
