import re
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.accounts import targets
from approvals.commits import board, leases
from approvals.proposals.models import Proposal
from approvals.runtime.workers import work
from benchmarks.harness.standins.server import Fault
from tests.support.cast import ALLOW_ALL, work_later
from tests.support.targets import post, spend


def groups(person):
    page = person.http.get("/worker/").text
    lists = re.findall(r'<ol class="card rows" id="(\w+)">(.*?)</ol>', page, re.DOTALL)
    return {name: re.findall(r'dir="auto">(.*?)</a>', rows) for name, rows in lists}


@pytest.fixture
def troubles(team, agent, slack, teams, payments):
    team.load_policy(ALLOW_ALL)
    found = {"unknown": agent.proposes(title="unknown", actions=[post(target="teams")])}
    found["failed"] = agent.proposes(title="failed", actions=[post()])
    teams.break_request(Fault.ANSWER_LOST)
    slack.errors["chat.postMessage"] = "not_in_channel"
    work()
    work_later()
    found["stuck"] = agent.proposes(title="stuck", actions=[spend(5)])
    payments.break_request(Fault.RATE_LIMITED)
    work()
    return found


def test_each_is_in_its_group_and_can_be_put_right(agent, reviewer, troubles):
    agent.proposes(title="applying")
    assert groups(reviewer) == {name: [name] for name in ("unknown", "failed", "stuck", "applying")}
    for route, values in (("/settle/", {"landed": "yes"}), ("/retry/", {}), ("/hurry/", {})):
        answer = reviewer.submit(reviewer.http.get("/worker/"), route, back="worker", **values)
        assert (answer.status_code, answer.url.path) == (200, "/worker/")
    work()
    assert {agent.state(proposal) for proposal in troubles.values()} == {"applied"}
    assert "Nothing is being applied" in reviewer.http.get("/worker/").text


def test_others_can_look_but_not_act_and_other_workspaces_see_nothing(team, other_team, troubles):
    manager = team.add_person("manager", "manager")
    assert (
        len(groups(manager)),
        "/proposals/" in "".join(re.findall("<form.*?>", manager.http.get("/worker/").text)),
    ) == (3, False)
    token = {"csrfmiddlewaretoken": manager.http.cookies["csrftoken"]}
    assert manager.http.post(f"/proposals/{troubles['stuck']['id']}/hurry/", data=token).status_code == 403
    assert groups(other_team.add_person("outsider", "admin")) == {}


def test_it_says_why_approved_work_is_not_moving(team, agent, reviewer):
    team.load_policy(ALLOW_ALL)
    agent.proposes(title="first")
    Proposal.objects.update(state_since=timezone.now() - timedelta(minutes=3))
    assert "No worker has taken it up" in reviewer.http.get("/worker/").text
    targets.pause_target(team.operator, "shop", paused=True)
    assert "the target shop is paused" in reviewer.http.get("/worker/").text
    targets.pause_target(team.operator, "shop", paused=False)
    leases.take_next()
    agent.proposes({"a": "1\n"}, title="second")
    assert groups(reviewer) == {"applying": ["first", "second"]}
    assert "waits for its turn" in reviewer.http.get("/worker/").text


def test_what_is_past_the_limit_is_counted(team, agent, monkeypatch):
    team.load_policy(ALLOW_ALL)
    monkeypatch.setattr(board, "SHOWN", 1)
    made = [agent.proposes({f"{n}.txt": "x\n"})["id"] for n in range(3)]
    agent.calls("search")
    listed, more = board.jobs(team.add_member("ines", "admin"))
    assert ([str(job.proposal.id) for job in listed["applying"]], more) == (made[:1], 2)
