from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from approvals.accounts import policies
from approvals.accounts.models import Agent
from approvals.proposals import radius
from approvals.proposals.models import Action, ShadowVerdict
from approvals.runtime.workers import work
from benchmarks.harness.standins.server import Fault
from tests.connectors.cases.spend import settings_for
from tests.support.cast import ALLOW_ALL, at_once, table
from tests.support.targets import post, spend

WITHIN = '[[rule]]\nname = "within"\nwhen = "spend.has_budget && spend.amount <= spend.budget_left"\neffect = "allow"\n'


def codes(proposal):
    return [warning["code"] for warning in proposal["warnings"]]


def test_the_reviewer_sees_what_is_left_now(agent, reviewer, payments):
    first, second = agent.proposes(actions=[spend(6000)]), agent.proposes(actions=[spend(4500)])
    assert "100.00 EUR this month; 55.00 EUR after this" in reviewer.opens(second).text
    reviewer.approves(first)
    work()
    page = reviewer.opens(second).text
    assert "40.00 EUR this month" in page
    assert "Over budget" in page


def test_spends_that_each_fit_cannot_pass_it_together(team, agent, payments):
    team.load_policy(ALLOW_ALL)
    proposals = [agent.proposes(actions=[spend(3000 + number)]) for number in range(5)]
    at_once(work, work, work)
    assert sorted(agent.state(proposal) for proposal in proposals) == ["applied"] * 3 + ["failed"] * 2
    assert len(payments.made) == 3
    for answer in map(agent.reads, proposals):  # Racing workers may take them in any order.
        assert ("has left this month" in answer["explanation"]) == (answer["state"] == "failed")


def test_one_proposals_spends_add_up_and_another_currency_has_nothing(team, agent, payments):
    team.load_policy(WITHIN)
    assert agent.proposes(actions=[spend(6000), spend(4000)])["state"] == "approved"
    for actions in ([spend(6000), spend(4001)], [spend(1, "USD")]):
        proposal = agent.proposes(actions=actions)
        assert (proposal["state"], codes(proposal)) == ("pending", ["over-budget"])


def test_what_may_have_been_paid_counts(team, agent, payments):
    team.load_policy(WITHIN)
    agent.proposes(actions=[spend(10_000)])
    payments.break_request(Fault.DROPPED)
    work()
    assert codes(agent.proposes(actions=[spend(1)])) == ["over-budget"]


def test_an_undo_or_a_new_month_frees_it(team, agent, payments):
    team.load_policy(ALLOW_ALL)
    first = agent.proposes(actions=[spend(10_000)])
    work()
    agent.http.post(f"/proposals/{first['id']}/undo").raise_for_status()
    work()
    assert codes(agent.proposes(actions=[spend(10_000)])) == []
    work()
    Action.objects.update(sent_at=F("sent_at") - timedelta(days=31))
    assert codes(agent.proposes(actions=[spend(10_000)])) == []


def test_without_a_budget_the_reviewer_is_told(team, agent, reviewer, payments):
    team.change_target("bank", **settings_for(payments))
    team.load_policy(WITHIN)
    assert "has no budget" in reviewer.opens(agent.proposes(actions=[spend(1)])).text


def test_a_retry_in_a_later_month_counts_in_that_month(team, agent, reviewer, payments):
    team.load_policy(ALLOW_ALL)
    proposal = agent.proposes(actions=[spend(9000)])
    payments.break_request(Fault.REFUSED)
    work()
    ago = timezone.now() - timedelta(days=32)
    Action.objects.update(attempted_at=ago, sent_at=ago)
    reviewer.submit(reviewer.opens(proposal), "/retry/")
    work()
    assert (agent.state(proposal), codes(agent.proposes(actions=[spend(9000)]))) == (
        "applied",
        ["over-budget"],
    )


def test_nothing_is_sent_ahead_of_a_payment_that_is_over_budget(team, agent, slack, payments):
    team.load_policy(ALLOW_ALL)
    proposal = agent.proposes(actions=[post(), spend(6000), spend(6001)])
    work()
    assert [action["state"] for action in agent.reads(proposal)["actions"]] == [
        "waiting",
        "waiting",
        "failed",
    ]
    assert (slack.posts(), payments.made) == ([], type(payments.made)())


def test_the_blast_radius_shows_an_agents_budget_as_used_at_every_target(team, agent, slack):
    team.load_policy(
        ALLOW_ALL
        + table("budget", "two", per="agent", window="1h", actions=["git.change", "chat.post"], max_actions=2)
    )
    for n in range(2):
        assert agent.proposes({f"{n}.txt": "x\n"})["state"] == "approved"
    powers = radius.radius_of(Agent.objects.get(name="coder")).powers
    left = {power.place: text.partition(" left")[0] for power in powers for _, text in power.limits}
    assert left == {"shop": "0 of 2 actions", "chat": "0 of 2 actions"}


def test_a_shadow_policy_counts_a_proposal_once(team, agent):
    rules = ALLOW_ALL + table("budget", "two", per="agent", window="1h", max_actions=2)
    team.load_policy(rules)
    policies.start_shadow(team.operator, f"version = 1\n{rules}".encode())
    for n in range(3):
        agent.calls("search", {"n": n})
    verdicts = ShadowVerdict.objects.order_by("id").values_list("live_effect", "effect")
    assert list(verdicts) == [("allow", "allow"), ("allow", "allow"), ("deny", "deny")]
