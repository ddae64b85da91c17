"""SQLite plans a query in the same way at any size, so a small database shows what a large one would read whole."""

import re

import pytest
from django.db.backends.sqlite3.base import SQLiteCursorWrapper

from approvals.runtime.workers import work
from tests.support.cast import table
from tests.support.targets import spend

pytestmark = pytest.mark.embedded_only

GROWING = re.compile(
    r"approvals_(action|attempt|claim|decision|event|proposal|review|revision|showing|submission|term|usage)|ledger_(content|entry)"
)
COMMON = {"workspace_id", "log_id", "agent_id", "user_id", "target_id"}
RULES = (
    table("rule", "reads", actions=["tool.call"], effect="allow")
    + table("budget", "calls", per="agent", window="1h", max_actions=100)
    + table("budget", "changes", per="target", window="1h", max_actions=100)
)


def read_whole(cursor, execute, sql, params):
    """The steps that go through a growing table, or all of one workspace's, agent's, person's or target's."""
    partial = {
        name for (name,) in execute(cursor, "SELECT name FROM sqlite_master WHERE sql LIKE '%INDEX%WHERE%'")
    }
    partial -= {"action_by_target", "usage_by_target", "proposal_for_worker"}  # These hold every change.
    plan = [(row[1], row[-1]) for row in execute(cursor, f"EXPLAIN QUERY PLAN {sql}", params).fetchall()]
    tables = {alias: name for name, alias in re.findall(r'"(\w+)" ([A-Z]\d+)', sql)}
    has_limit = re.search(r" (ASC|DESC) LIMIT \d", sql)
    states = {"applied", "approved", "pending"}.intersection(map(str, params or ()))
    common = COMMON | ({"state"} if states == {"applied"} else set())
    for query, step in plan:
        stops_early = has_limit and (query, "USE TEMP B-TREE FOR ORDER BY") not in plan
        verb, name, *rest = step.split()
        if verb not in ("SCAN", "SEARCH") or not GROWING.fullmatch(tables.get(name, name)):
            continue
        is_narrow = partial & set(rest) or set(re.findall(r"(\w+)[=<>]\?", step)) - common
        if not (is_narrow or (stops_early and verb == "SEARCH")):
            yield f"{step}, in {sql[sql.find(' FROM ') :]}"


@pytest.fixture
def faults(monkeypatch):
    execute, seen = SQLiteCursorWrapper.execute, {}

    def explain_first(cursor, sql, params=None):
        if sql.startswith(("SELECT", "UPDATE", "DELETE")) and sql not in seen:
            seen[sql] = list(read_whole(cursor, execute, sql, params))
        return execute(cursor, sql, params)

    monkeypatch.setattr(SQLiteCursorWrapper, "execute", explain_first)
    return lambda: [fault for found in list(seen.values()) for fault in found]


def test_a_days_work_reads_no_table_whole(team, agent, reviewer, payments, faults):
    team.load_policy(RULES)
    agent.runs("search")
    change, other, payment = (
        agent.proposes(),
        agent.proposes({"b.txt": "b\n"}),
        agent.proposes(actions=[spend(100)]),
    )
    reviewer.approves(change)
    reviewer.approves(payment)
    reviewer.decide(reviewer.opens(other), "reject", comment="No.", ground="fault")
    work()
    assert [agent.state(each) for each in (change, other, payment)] == ["applied", "rejected", "applied"]
    agent.http.get("/proposals").raise_for_status()
    agent.http.post(f"/proposals/{change['id']}/undo").raise_for_status()
    reader = team.add_person("ines", "admin", "auditor", "manager", "reviewer")
    its = f"/proposals/{change['id']}/"
    for path in (
        "/",
        "/worker/",
        its,
        f"{its}provenance/",
        "/ledger/?until=2100-01-01",
        "/trust/",
        "/agents/",
    ):
        reader.http.get(path).raise_for_status()
    assert faults() == []


def test_it_would_notice(team, faults):
    proposals = team.workspace.proposals
    list(proposals.filter(digest="x"))
    proposals.filter(digest="y").exists()
    list(proposals.filter(state="applied", digest="z"))
    list(proposals.model.objects.filter(agent_run=False))
    assert [fault.split()[1] for fault in faults()] == ["approvals_proposal"] * 4
