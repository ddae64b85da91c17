"""Running totals, held against the sums that they stand for."""

import random
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F
from django.utils import timezone

from approvals.accounts import policies, workspaces
from approvals.accounts.models import Task
from approvals.policy.budgets import spans_of
from approvals.proposals import running
from approvals.proposals.models import Proposal, RunningTotal, Usage
from approvals.proposals.usage import Meter
from approvals.runtime.workers import work
from foureyes.backups import precautions
from tests.support.cast import ALLOW_ALL, table

pytestmark = pytest.mark.also_scaled

POLICY = (
    table("rule", "most", when="change.files < 2 && totals.task_actions > 0", effect="allow")
    + table("rule", "sends", actions=["tool.call"], when='tool.name == "send"', effect="review")
    + table("budget", "all", per="workspace", window="1h", max_actions=12)
    + table("budget", "searches", per="agent", window="30m", tools=["Search"], max_actions=3)
)
TWO_AN_HOUR = ALLOW_ALL + table(
    "budget", "two", per="workspace", window="1h", actions=["tool.call"], max_actions=2
)


def pass_minutes(minutes):
    Usage.objects.update(started_at=F("started_at") - timedelta(minutes=minutes))
    RunningTotal.objects.update(since=F("since") - timedelta(minutes=minutes))


def answers(team, proposals):
    spans = [s for s in spans_of(policies.read(policies.current_policy(team.workspace.id))) if s.has_calls]
    return [
        Meter(task.agent, task.id, proposal)(span, "")
        for task in Task.objects.select_related("agent")
        for proposal in proposals
        for span in spans
    ]


def test_they_equal_the_sums_whatever_happens(team, agent, monkeypatch):
    team.load_policy(POLICY)
    chance, other, made = random.Random(3), team.add_agent("other"), []

    def step(n):
        who, its = chance.choice(made or [(agent, None)])
        match chance.choice(["call", "call", "run", "run", "change", "claim", "withdraw", "revise", "wait"]):
            case "claim" if its:
                who.claims(its)
            case "withdraw" if its:
                who.http.post(f"/proposals/{its['id']}/withdraw")
            case "revise":
                if (first := agent.proposes({f"a{n}": "1\n", f"b{n}": "2\n"}))["state"] == "pending":
                    agent.narrowed().revises(first, {f"a{n}": "1\n2\n3\n"})
            case "change":
                made.append((agent, agent.proposes({f"c{n}": "1\n2\n"})))
                work()
            case "wait":
                pass_minutes(chance.choice([7, 31, 65, -90]))
            case kind:
                who, tool = chance.choice([agent, other]), chance.choice(["search", "search", "read", "send"])
                made.append((who, who.calls(tool, {"n": n}, **({"claim_now": {}} if kind == "run" else {}))))

    for n in range(45):
        step(n)
        if n % 3 == 2:
            about = [None, Proposal.objects.get(pk=chance.choice(made)[1]["id"])]
            kept = answers(team, about)
            with monkeypatch.context() as patch:
                patch.setattr(running, "read", lambda *_, **__: None)
                assert kept == answers(team, about)
    assert RunningTotal.objects.filter(actions__gt=0).count() >= 4


def test_a_new_policy_starts_its_own_and_old_ones_go(team, agent):
    team.load_policy(POLICY)
    agent.calls("search")
    team.load_policy(table("rule", "all", effect="allow"))
    for _ in range(2):
        agent.calls("search")
    RunningTotal.objects.update(used_at=timezone.now() - running.KEPT_UNUSED)
    old = list(RunningTotal.objects.values_list("name", flat=True))
    team.load_policy(POLICY)
    assert agent.calls("search")["state"] == "denied"
    assert old
    assert not RunningTotal.objects.filter(name__in=old)


def calls_that_run(agent, tries=4):
    made = [agent.calls("search", {"n": uuid4().hex}, claim_now={}) for _ in range(tries)]
    return [each["state"] for each in made].count("applying")


def move_the_window(agent):
    agent.http.post(f"/proposals/{agent.calls('look')['id']}/withdraw").raise_for_status()


def test_a_restore_counts_a_claimed_call_once_more_and_no_longer(team, agent):
    team.load_policy(TWO_AN_HOUR)
    assert calls_that_run(agent) == 2
    pass_minutes(61)
    move_the_window(agent)
    precautions.take(made_at=timezone.now(), ask_targets=False, progress=lambda *_: None)
    workspaces.pause_workspace(team.operator, paused=False)
    later = team.add_agent("later")
    assert calls_that_run(later) == 0
    pass_minutes(61)
    assert calls_that_run(later) == 2


@pytest.mark.parametrize("claims_after", [False, True])
def test_a_clock_that_jumps_ahead_and_back_leaves_them_true(team, agent, claims_after):
    team.load_policy(TWO_AN_HOUR)
    assert calls_that_run(agent, 1) == 1
    pass_minutes(300)
    second = agent.calls("search")
    pass_minutes(-300)
    if claims_after:
        assert agent.claims(second).status_code == 200
    else:
        agent.http.post(f"/proposals/{second['id']}/withdraw").raise_for_status()
    assert calls_that_run(agent) == (0 if claims_after else 1)
    pass_minutes(61)
    assert calls_that_run(agent) == 2
