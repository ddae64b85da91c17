"""Evidence, promotion and what each rung waives, through the real routes."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.accounts.models import Standing
from approvals.policy import ladder
from approvals.proposals import integrity, sampling, waivers
from approvals.proposals.models import Review
from approvals.runtime.errors import Conflict, Forbidden, Problem
from approvals.runtime.workers import work
from approvals.trust import standings
from approvals.trust.models import Evidence
from tests.support.cast import body, call, rules_behind, table
from tests.support.targets import post

PASSED = {"exit_code": 0, "check": {"command": "pytest", "exit_code": 0}}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(ladder, "CAUTIOUS_CATCH_RATE", 1)
    monkeypatch.setattr(ladder, "CANARY_REVIEWS", 2)


def test_from_propose_to_trusted_one_rung_at_a_time(climb, team, quick):
    assert climb.lane()["next_step"] == "For canary it needs 6 more clean reviews."
    with pytest.raises(Conflict, match="6 more clean reviews"):
        standings.grant(team.operator, climb.row, "files", "canary")
    climb.earns()
    assert (climb.lane()["suggested"], climb.works()["state"]) == ("canary", "pending")
    with pytest.raises(Conflict):
        standings.grant(team.operator, climb.row, "files", "trusted")
    standings.grant(team.operator, climb.row, "files", "canary")
    assert (climb.works()["state"], climb.lane()["missing"]) == ("approved", 2)

    climb.draws(waivers, True)
    climb.earns()
    standings.grant(team.operator, climb.row, "files", "trusted")
    assert climb.lands(climb.works())["verdict"]["effect"] == "allow"
    assert (climb.works("mail")["state"], climb.lane("mail")["evidence"]) == ("pending", 0)
    integrity.verify(team.workspace.id)


def test_only_attentive_reviews_of_distinct_work_count(climb):
    climb.reviewer.approves(climb.works())
    climb.decides(climb.works(), "reject", ground="preference")
    climb.decides(climb.works(run={"check": {"exit_code": 1}}))
    assert (climb.lane()["evidence"], climb.lane()["faults"]) == (0, 0)
    for _ in range(2):
        climb.lands(climb.decides(climb.agent.calls("fs.write", {"the": "same"})))
    assert climb.lane()["evidence"] == 1

    mended = climb.decides(climb.works(), "request_changes", ground="fault", comment="Wrong.")
    revision = {"replaces": 1, "actions": [call("fs.write", {"now": "right"})]}
    climb.decides(climb.agent.http.post(f"/proposals/{mended['id']}/revisions", json=revision).json())
    withdrawn = climb.decides(climb.works(), "request_changes", ground="fault", comment="Wrong.")
    climb.agent.http.post(f"/proposals/{withdrawn['id']}/withdraw").raise_for_status()
    assert (climb.lane()["evidence"], climb.lane()["faults"]) == (1, 2)

    Evidence.objects.update(created_at=timezone.now() - timedelta(days=91))
    assert (climb.lane()["evidence"], climb.lane()["faults"]) == (0, 0)


def test_a_lane_can_ask_for_a_sandbox_check(climb):
    climb.load(sandbox_check="pytest")
    other = {"check": {"command": "true", "exit_code": 0}}
    for run in (None, other, PASSED):
        climb.decides(climb.works(run=run))
    assert climb.lane()["evidence"] == 1
    climb.stands("trusted")
    assert [climb.works(run=run)["state"] for run in (None, other, PASSED)] == [
        "pending",
        "pending",
        "approved",
    ]


def test_no_rung_overrides_another_rule(climb):
    rules = {"actions": ["tool.call"]}
    climb.load(
        table("rule", "never", **rules, when='tool.name == "fs.wipe"', effect="deny")
        + table("rule", "look", **rules, when='tool.name == "fs.move"', effect="review"),
        when='tool.name.startsWith("fs.") && tool.input.number >= 0',
    )
    climb.stands("trusted")
    assert [rules_behind(climb.works(tool)) for tool in ("fs.wipe", "fs.move")] == [["never"], ["look"]]
    assert climb.agent.calls("fs.write", {"errs": True})["state"] == "pending"
    climb.team.change_agent("coder", rung="simulate")
    assert climb.works()["state"] == "recorded"


def test_a_canary_has_a_budget_and_cannot_foresee_its_draw(climb):
    climb.load(canary_budget=2)
    climb.stands("canary")
    rehearsed = climb.agent.http.post("/proposals?dry_run=true", json=body(actions=[call("fs.write")])).json()
    assert rehearsed["verdict"]["effect"] == "review"
    first, second, third = (climb.works() for _ in range(3))
    assert [p["state"] for p in (first, second, third)] == ["approved", "approved", "pending"]
    climb.draws(waivers, True)
    assert climb.agent.claims(first).status_code == 200


def test_a_canary_cannot_roll_again(climb):
    climb.stands("canary")
    climb.draws(waivers, True)
    drawn = climb.works()
    climb.draws(waivers, False)
    assert [climb.works(tool)["state"] for tool in ("fs.write", "fs.other")] == ["pending", "approved"]
    revision = {"replaces": 1, "actions": [call("fs.third")]}
    assert (
        climb.agent.http.post(f"/proposals/{drawn['id']}/revisions", json=revision).json()["state"]
        == "pending"
    )

    climb.agent.http.post(f"/proposals/{drawn['id']}/withdraw").raise_for_status()
    owed = climb.works("fs.other")
    assert owed["state"] == "pending"
    climb.decides(owed)
    assert [climb.works(tool)["state"] for tool in ("fs.other", "fs.write")] == ["approved", "pending"]

    climb.team.change_agent("coder", max_waiting=2)
    assert climb.agent.posts(actions=[call("fs.fourth")]).status_code == 429


def test_trusted_work_is_sampled_and_stops_when_nobody_looks(climb, monkeypatch):
    monkeypatch.setattr(waivers, "MOST_UNANSWERED", 2)
    climb.stands("trusted")
    climb.draws(sampling, True)
    first, _ = (climb.lands(climb.works()) for _ in range(2))
    assert climb.works()["state"] == "pending"
    climb.decides(first, query="blind/")
    assert (climb.lane()["evidence"], climb.works()["state"]) == (1, "approved")


def test_simulated_work_can_be_graded(climb, team):
    team.change_agent("coder", rung="simulate")
    graded = climb.decides(climb.works(), query="blind/")
    assert (climb.agent.state(graded), climb.lane()["evidence"], climb.lane()["rung"]) == (
        "recorded",
        1,
        "simulate",
    )
    team.change_agent("coder", rung="observe")
    climb.works()
    assert Review.objects.count() == 1
    integrity.verify(team.workspace.id)


CHANGES = {
    "model": lambda climb: climb.works(provenance={"model": "another"}),
    "prompt": lambda climb: climb.agent.http.post("/trust/declaration", json={"system_prompt": "Be bold."}),
    "tools": lambda climb: climb.works(provenance={"tools": ["a", "b", "c"]}),
    "owner": lambda climb: climb.team.change_agent("coder", owner="reviewer"),
    "rule": lambda climb: climb.load(when="true"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_sends_it_back(climb, change):
    climb.faults(climb.works(provenance={"model": "one", "tools": ["a", "b"]}))
    climb.decides(climb.works())
    climb.stands("trusted")
    climb.load(reason="Only its wording.")
    waived = climb.works(provenance={"model": "one", "tools": ["b", "a"], "prompt": "This task's."})
    assert waived["state"] == "approved"
    change(climb)
    lane = climb.lane()
    assert (lane["rung"], lane["evidence"], lane["recertification_due"]) == ("propose", 0, True)
    assert (climb.agent.state(waived), lane["lost"]["ending"]) == ("pending", "changed")
    assert lane["missing"] > 27  # What a fresh start would need: the fault is not shed.


def test_a_standing_lapses_unless_it_is_renewed(climb, team, quick):
    climb.earns()
    standings.grant(team.operator, climb.row, "files", "canary")
    Standing.objects.update(expires_at=timezone.now() + timedelta(days=3))
    assert standings.grant(team.operator, climb.row, "files", climb.lane()["suggested"]).recertifies
    Standing.objects.update(expires_at=timezone.now())
    assert climb.works()["state"] == "pending"
    work()
    assert climb.lane()["lost"]["ending"] == "lapsed"


def test_who_may_grant_and_override(climb, team, admin, quick):
    climb.earns()
    team.change_person("owner-of-coder", roles=["manager"])
    for name in ("reviewer", "owner-of-coder"):
        with pytest.raises(Forbidden):
            standings.grant(climb.member(name), climb.row, "files", "canary")
    soon, by = timezone.now() + timedelta(days=7), climb.member("admin")
    for until, reason in ((soon, " "), (soon + timedelta(days=365), "Why"), (timezone.now(), "Why")):
        with pytest.raises(Problem):
            standings.override(by, climb.row, "mail", "trusted", until=until, reason=reason)
    standings.override(by, climb.row, "mail", "trusted", until=soon, reason="A launch.")
    assert (climb.works("mail")["state"], climb.lane("mail")["exception"]) == ("approved", True)

    standings.override(by, climb.row, "files", "propose", until=soon, reason="Not yet.")
    climb.agent.http.post("/trust/declaration", json={"model": "another"})
    assert "An admin holds it" in climb.lane()["next_step"]


def test_blind_reviews_that_lapse_do_not_release_the_brake(climb, monkeypatch):
    monkeypatch.setattr(waivers, "MOST_UNANSWERED", 1)
    climb.stands("trusted")
    climb.draws(sampling, True)
    climb.lands(climb.works())
    Review.objects.update(due_at=timezone.now())
    work()
    held = climb.works()
    assert (held["state"], "unanswered" in climb.lane()["next_step"]) == ("pending", True)
    climb.decides(held)
    assert climb.works()["state"] == "approved"


def test_a_waiver_holds_beside_another_rule(climb):
    climb.load(table("rule", "look", actions=["tool.call"], effect="review"), approvals=2)
    climb.stands("trusted")
    assert climb.agent.state(climb.decides(climb.works())) == "approved"


def test_work_that_a_colleague_then_edits_is_not_clean(climb, team, slack):
    team.load_policy(table("rule", "files", effect="review", earnable=True, approvals=2))
    proposal, colleague = (
        climb.decides(climb.agent.proposes(actions=[post("Helo")])),
        team.add_person("other", "reviewer"),
    )
    assert climb.lane()["evidence"] == 1
    colleague.submit(colleague.opens(proposal), "/mend/", **{"text-text": "Hello"})
    colleague.decide(colleague.reads(proposal), "approve")
    assert (climb.agent.reads(proposal)["revision"], climb.lane()["evidence"]) == (2, 0)


def test_one_query_finds_that_many_agents_are_watched(climb, team, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(waivers, "MOST_UNANSWERED", 2)
    climb.stands("trusted")
    climb.draws(sampling, True)
    for name in ("second", "third"):
        team.add_agent(name)
    everyone = list(team.workspace.agents.all())
    climb.lands(climb.works())
    Review.objects.update(due_at=timezone.now())
    work()
    with django_assert_num_queries(1):
        assert waivers.unwatched_among(everyone) == set()
    climb.lands(climb.works())  # One has lapsed, and one waits.
    assert waivers.unwatched_among(everyone) == {climb.row.id}
