"""The policy's budgets and running totals."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.accounts import policies
from approvals.accounts.models import Agent
from approvals.policy.budgets import Span
from approvals.policy.file import starter
from approvals.proposals.models import RunningTotal, Usage
from approvals.proposals.usage import Meter
from approvals.runtime.workers import work
from benchmarks.harness.standins.payments import Payments
from tests.connectors.cases.spend import settings_for
from tests.support.cast import ALLOW_ALL, action, at_once, call, rules_behind, table
from tests.support.targets import spend


def budget(per="agent", **keys):
    return table("budget", "cap", per=per, window="1h", **keys)


def lines(name, number, target="shop"):
    return action({name: "A line.\n" * number}, target)


def test_it_holds_under_concurrent_requests(team, agent):
    team.load_policy(ALLOW_ALL + budget(max_actions=5))
    senders = [agent.narrowed() for _ in range(12)]
    answers = at_once(*(lambda sender=sender: sender.calls("search") for sender in senders))
    assert sorted(answer["state"] for answer in answers) == ["approved"] * 5 + ["denied"] * 7
    granted = [answer for answer in answers if answer["state"] == "approved"]
    assert [agent.claims(proposal).status_code for proposal in granted] == [200] * 5


def test_splitting_a_change_does_not_pass_and_later_work_does_not_push_earlier_out(team, agent, reviewer):
    team.load_policy(ALLOW_ALL + budget(max_lines=100, effect="review"))
    first, second, third = (agent.proposes(actions=[lines(name, 40)]) for name in "abc")
    assert (
        third["verdict"]["reasons"][0]["reason"]
        == "That would make 120 changed lines, and the budget is 100 for one agent in 1 hour."
    )
    assert agent.calls("search")["state"] == "approved"  # It changes no line.
    work()
    assert [agent.state(proposal) for proposal in (first, second, third)] == ["applied", "applied", "pending"]
    reviewer.approves(third)
    work()
    assert agent.state(third) == "applied"


def test_actions_of_one_proposal_add_up_and_a_revision_replaces_what_it_held(team, agent):
    team.load_policy(budget(max_lines=100))
    assert agent.proposes(actions=[lines("a", 60), lines("b", 60)])["state"] == "denied"
    proposal = agent.proposes(actions=[lines("a", 90)])
    assert agent.revises(proposal, {"a": "A line.\n" * 95})["state"] == "pending"
    assert agent.proposes(actions=[lines("b", 10)])["state"] == "denied"
    agent.http.post(f"/proposals/{proposal['id']}/withdraw")
    assert agent.proposes(actions=[lines("b", 100)])["state"] == "pending"


def test_the_window_ages_out_what_has_started_and_not_what_still_may(team, agent):
    team.load_policy(ALLOW_ALL + budget(max_actions=2))
    agent.runs("a", ok=False)
    agent.calls("b")
    assert agent.calls("c")["state"] == "denied"
    Usage.objects.exclude(started_at=None).update(started_at=timezone.now() - timedelta(minutes=61))
    RunningTotal.objects.all().delete()
    assert [agent.calls(tool)["state"] for tool in "de"] == ["approved", "denied"]


@pytest.mark.parametrize(
    ("per", "allowed"),
    [("task", {"task", "agent"}), ("agent", {"agent"}), ("target", {"target"}), ("workspace", set())],
)
def test_whose_budget_it_is(team, agent, repo, per, allowed):
    team.add_target("wiki", url=str(repo.path))
    team.load_policy(ALLOW_ALL + budget(per, max_actions=1))
    agent.proposes()
    others = {
        "sub-agent": (agent.delegates(), "shop"),
        "task": (agent.narrowed(), "shop"),
        "agent": (team.add_agent("other"), "shop"),
        "target": (agent, "wiki"),
    }
    effects = {
        name: sender.posts(actions=[lines("x", 1, target)], query="?dry_run=true").json()["verdict"]["effect"]
        for name, (sender, target) in others.items()
    }
    assert {name for name, effect in effects.items() if effect == "allow"} == allowed


def test_a_budget_counts_only_what_it_names_and_what_came_before_it_was_written(team, agent):
    team.load_policy(ALLOW_ALL)
    agent.runs("gmail.send")
    team.load_policy(ALLOW_ALL + budget(max_actions=1, tools=["gmail.*"]))
    assert [agent.calls(tool)["state"] for tool in ("search", "Gmail.draft")] == ["approved", "denied"]


def test_running_totals_are_facts(team, agent):
    team.load_policy(ALLOW_ALL + table("rule", "busy", effect="review", when="totals.task_actions > 2"))
    assert [agent.calls(tool)["state"] for tool in "abc"] == ["approved", "approved", "pending"]
    assert agent.narrowed().proposes(actions=[call("d")])["state"] == "approved"


def test_the_starter_denies_spending_until_there_is_a_budget_in_that_currency(team, agent):
    with Payments("stripe") as server:
        team.add_target("bank", "spend", **settings_for(server))
        policies.load_policy(team.operator, starter().encode())
        assert rules_behind(agent.proposes(actions=[spend(100)])) == ["no-budget"]
        policies.load_policy(team.operator, (starter() + budget(max_amount={"eur": 5000})).encode())
        asked = [spend(3000), spend(2001), spend(2000), spend(1, "USD")]
        states = [agent.proposes(actions=[each])["state"] for each in asked]
    assert states == ["pending", "denied", "pending", "denied"]


@pytest.mark.parametrize(("per", "theirs"), [("agent", "approved"), ("workspace", "denied")])
def test_a_budget_for_changes_does_not_read_tool_calls(team, agent, per, theirs):
    team.load_policy(
        ALLOW_ALL
        + table("budget", "one", per=per, window="1h", actions=["git.change"], max_actions=1, effect="deny")
    )
    other = team.add_agent("other")
    agent.calls("search")
    assert [each.proposes({f"{n}.txt": "x\n"})["state"] for n, each in enumerate((agent, agent, other))] == [
        "approved",
        "denied",
        theirs,
    ]
    meter = Meter(Agent.objects.get(name="coder"), None)
    assert meter(Span(per, timedelta(hours=1), has_calls=False), "").actions == 1
