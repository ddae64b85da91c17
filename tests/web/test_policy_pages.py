"""Editing, replaying, shadowing and rolling back, and the blast radius."""

import re
from datetime import timedelta

import pytest
from django.db.models import F

from approvals.accounts import agents, policies, tools
from approvals.policy.file import parse
from approvals.proposals import replay
from approvals.proposals.models import Decision, Revision
from approvals.runtime.workers import work
from benchmarks.harness.person import Form
from ledger.models import Entry
from tests.support.cast import ALLOW_ALL, DENY_ALL, table

EDIT = "/settings/policy/edit/"
SEARCHES = table("rule", "searches", actions=["tool.call"], when='tool.name == "search"', effect="allow")


def checks(admin, rules):
    return admin.submit(admin.http.get(EDIT), source=f"version = 1\n{rules}".replace("\n", "\r\n"))


def words(page, id):
    part = page.text.partition(f'id="{id}"')[2].partition("<h2")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", part).split())


def in_force(team):
    version = policies.current_policy(team.workspace.id)
    return version.number, [rule.name for rule in policies.read(version).rules]


@pytest.fixture
def history(team, agent, reviewer):
    """Three searches and a deployment. People rejected one search, long ago."""
    team.load_policy("")
    searches = [
        agent.calls("search", {"q": q}, title=f"Search for {q}") for q in ("fares", "salaries", "ferries")
    ]
    reviewer.decide(reviewer.opens(searches[1]), "reject", comment="None of its business.")
    Revision.objects.filter(proposal=searches[1]["id"]).update(
        created_at=F("created_at") - timedelta(days=400)
    )
    for proposal in (searches[0], searches[2], agent.calls("deploy")):
        reviewer.approves(proposal)
    for decision in Decision.objects.all():
        Decision.objects.filter(pk=decision.pk).update(active_ms=45_000)
    return searches


def test_replay_comes_before_publishing_and_changes_nothing(team, admin, history):
    entries = Entry.objects.count()
    page = checks(admin, SEARCHES)
    assert (
        "Verdicts that change 2 2 from review to allow Reviewer time saved 1.5 min 2 reviews fewer"
        in " ".join(re.sub(r"<[^>]*>", " ", page.text).split())
    )
    assert "Search for salaries coder reviewer rejected (a fault): None of its business." in words(
        page, "let-through"
    )
    assert '<tr class="added">' in page.text
    assert (Entry.objects.count(), in_force(team)) == (entries, (2, []))

    assert "Version 3 of the policy is in force" in admin.submit(page, do="publish").text
    assert in_force(team) == (3, ["searches"])


def test_replay_uses_the_facts_of_the_time_and_runs_budgets_in_order(team, agent):
    team.load_policy(
        ALLOW_ALL + table("label", "web", actions=["tool.call"], when='tool.name == "web"', untrusted=True)
    )
    before, _, after = agent.calls("ls"), agent.runs("web"), agent.calls("ls")
    late = agent.narrowed().calls("ls")
    Revision.objects.filter(proposal=late["id"]).update(created_at=F("created_at") + timedelta(hours=2))

    def shifted(rules):
        result = replay.replay(team.workspace.id, parse(f"version = 1\n{ALLOW_ALL}{rules}"))
        return [(str(shift.proposal_id), shift.after.effect) for shift in result.shifts]

    assert shifted(table("rule", "wary", when="task.untrusted", effect="review")) == [(after["id"], "review")]
    assert shifted(table("budget", "two", per="agent", window="1h", max_actions=2)) == [(after["id"], "deny")]
    assert shifted(table("rule", "first", when="totals.agent_actions == 1", effect="review")) == [
        (before["id"], "review")
    ]


def test_mistakes_and_failing_tests_are_shown_by_line_and_the_text_is_kept(team, admin):
    failing = SEARCHES + table("test", "All <b>deploys</b>", action={"type": "tool.call"}, effect="allow")
    page = admin.submit(admin.http.get(EDIT), source=f"version = 1\n{failing}", do="publish")
    assert (page.status_code, in_force(team)[0]) == (422, 1)
    assert (
        "Line 8 : test &#x27;All &lt;b&gt;deploys&lt;/b&gt;&#x27; fails: it expects allow, and gets review"
        in words(page, "flaws")
    )
    assert "name = &quot;searches&quot;" in page.text


def test_two_editors_do_not_overwrite_each_other_unseen(team, admin):
    page = checks(admin, SEARCHES)
    team.load_policy(DENY_ALL)
    overtaken = admin.submit(page, do="publish")
    assert (overtaken.status_code, "A freeze is on" in overtaken.text, in_force(team)) == (
        409,
        True,
        (2, ["freeze"]),
    )
    admin.submit(overtaken, do="publish")
    assert in_force(team) == (3, ["searches"])


def test_shadow_rules_judge_live_traffic_and_decide_nothing(team, agent, admin, reviewer):
    admin.submit(
        checks(
            admin,
            SEARCHES
            + table("rule", "no-deploys", actions=["tool.call"], when='tool.name == "deploy"', effect="deny"),
        ),
        do="shadow",
    )
    proposals = [agent.calls(tool, title=f"Run {tool}") for tool in ("search", "deploy", "other")]
    assert [(p["state"], p["verdict"]["policy_version"]) for p in proposals] == [("pending", 1)] * 3
    reviewer.decide(reviewer.opens(proposals[0]), "reject")
    said = words(admin.http.get("/settings/policy/"), "shadow-title")
    assert (
        "judged 3 revisions beside those in force. 1 would have had allow instead of review. 1 would have had deny"
        in said
    )
    assert "allowed 1 revision that people refused. Proposal In force In shadow Run search" in said

    admin.submit(admin.submit(admin.http.get(f"{EDIT}?shadow")), do="publish")
    assert (in_force(team), policies.shadow_of(team.workspace.id)) == ((2, ["searches", "no-deploys"]), None)


def test_rolling_back_is_one_step_and_goes_further_each_time(team, agent, admin):
    team.load_policy(SEARCHES)
    team.load_policy(DENY_ALL)
    page = admin.http.get("/settings/policy/")
    after = admin.submit(page, "/roll-back/", replaces="3")
    assert (in_force(team), agent.calls("search")["verdict"]["policy_version"]) == ((4, ["searches"]), 4)
    assert admin.submit(page, "/roll-back/", replaces="3").status_code == 409  # A double click.
    admin.submit(after, "/roll-back/", replaces="4")
    assert "no-secrets" in in_force(team)[1]
    admin.submit(admin.http.get("/settings/policy/versions/3/"), "/roll-back/", to="3")
    assert in_force(team) == (6, ["freeze"])
    assert [entry.data["restores"] for entry in Entry.objects.filter(kind="policy.loaded").order_by("index")][
        3:
    ] == [2, 1, 3]


def test_the_blast_radius_follows_scope_rules_budgets_and_pauses(team, agent, reviewer):
    tools.set_tool(team.operator, "search", schema={})
    tools.set_tool(team.operator, "wipe", schema={})
    team.change_agent("coder", scope={"actions": ["git.*", "tool.call"], "tools": ["search", "wipe"]})
    team.load_policy(
        SEARCHES
        + table(
            "rule",
            "guides",
            actions=["git.change"],
            when='agent.name == "coder" && change.files < 3',
            effect="allow",
        )
        + table("rule", "others", when='agent.name == "other"', effect="allow")
        + table("rule", "never", actions=["tool.call"], when='tool.name == "wipe"', effect="deny")
        + table("budget", "hourly", per="agent", window="1h", max_actions=10, tools=["search"])
    )
    agent.runs("search")
    path = f"/agents/{agents.find_agent(team.operator, 'coder').id}/"
    page = reviewer.http.get(path)
    free = words(page, "unwatched")
    assert (
        "tool.call · search Within a budget Allowed searches : always Budgets hourly : 9 of 10 actions left"
        in free
    )
    assert "git.change · shop No budget Allowed guides : when agent.name == &quot;coder&quot;" in free
    assert [name in free for name in ("others", "wipe", "docs.read")] == [False] * 3
    assert "tool.call wipe deny never" in words(page, "watched")
    assert "Live tokens" not in page.text

    team.change_agent("coder", paused=True)
    page = reviewer.http.get(path)
    assert ("Nothing." in words(page, "unwatched"), "It is paused." in words(page, "held")) == (True, True)


def test_an_owner_can_take_access_away_and_not_give_it_back(team, agent, reviewer):
    team.change_agent("coder", owner="reviewer")
    team.load_policy(ALLOW_ALL)
    proposal, child = agent.proposes(), agent.delegates()
    page = reviewer.http.get(f"/agents/{agents.find_agent(team.operator, 'coder').id}/")
    reviewer.submit(page, "/pause/", paused="yes")
    work()
    assert (agent.state(proposal), reviewer.submit(page, "/pause/", paused="no").status_code) == (
        "approved",
        403,
    )
    assert "Revoked 2 tokens" in reviewer.submit(page, f"{agent.issued['id']}/revoke/").text
    assert child.posts().status_code == 401


def test_an_admin_describes_a_tool(team, agent, admin):
    page = admin.http.get("/settings/add-tool/")
    for schema, said in [
        ("{", "JSON"),
        ('{"type": "text"}', "is not a JSON Schema"),
        ('{"$ref": "other.json"}', "which is not in it"),
    ]:
        refused = admin.submit(page, name="gmail.send", schema=schema)
        assert (refused.status_code, said in refused.text) == (422, True)
    admin.submit(page, name="gmail.send", schema='{"required": ["to"]}')
    assert admin.submit(page, name="Gmail.Send").status_code == 409
    assert agent.http.get("/targets").json()["tools"][0]["schema"] == {"required": ["to"]}
    admin.submit(
        admin.http.get(f"/settings/tools/{tools.find_tool(team.operator, 'gmail.send').id}/"), "/remove/"
    )
    assert agent.calls("gmail.send")["state"] == "pending"


def test_dropping_a_label_is_not_passed_off_as_no_change(team, agent, admin, reviewer):
    rules = ALLOW_ALL + table("rule", "wary", when="task.untrusted", effect="review")
    team.load_policy(rules + table("label", "web", untrusted=True))
    agent.runs("web")
    reviewer.decide(reviewer.opens(agent.calls("send", title="Send it all")), "reject")
    page = checks(admin, rules + table("budget", "b", per="task", targets=["shpo"], max_actions=1))
    assert ("labels tasks differently" in page.text, "Send it all" in words(page, "let-through")) == (
        True,
        True,
    )
    assert "Budget b names the target shpo, and there is none." in page.text


def test_a_findings_link_replays_one_rule_with_another_effect(team, admin, reviewer):
    noisy = table(
        "rule",
        "noisy one",
        actions=["tool.call"],
        effect="review",
        attention=True,
        expires="4h",
        reason="Read it.",
    )
    team.load_policy(f"# Kept.\n{table('rule', 'other', actions=['docs.read'], effect='review')}{noisy}")
    reviewer.approves(team.add_agent("coder").calls("search"))
    before = in_force(team)
    page = admin.http.get(EDIT, params={"allow": "noisy one"})
    source = Form(page).fields["source"]
    assert [rule.effect for rule in parse(source).rules] == ["review", "allow"]
    assert ("# Kept." in source, "# attention = true" in source, in_force(team)) == (True, True, before)
    assert ("1 from review to allow" in page.text, '# reason = "Read it."' in source) == (True, True)
    assert "attention = true\n" in Form(admin.http.get(EDIT, params={"allow": "gone"})).fields["source"]
