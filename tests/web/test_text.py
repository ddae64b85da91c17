"""An agent's text stays text."""

import pytest

from approvals.runtime.workers import work
from benchmarks.harness.repository import git, git_bytes
from tests.support.cast import action

pytestmark = pytest.mark.embedded_only
NASTY = "<img src=x onerror=alert(1)>\"'{{7*7}}\u202e\x1b[2J"


def test_on_every_page(team, agent):
    person = team.add_person("everyone", "reviewer", "admin")
    lock = '{"lockfileVersion": 3, "packages": {"node_modules/<img src=x>": {"version": "<img src=x>"}}}\n'
    proposal = agent.proposes(
        actions=[action({f"{NASTY}.py": f"def f():  # {NASTY}\n", "package-lock.json": lock})],
        title=NASTY,
        justification=NASTY,
        plan=[NASTY],
        run={"command": [NASTY], "stdout": NASTY, "stderr": NASTY, NASTY: NASTY},
        provenance={"model": NASTY, "prompt": NASTY, "tool_calls": [NASTY]},
        metadata={NASTY: NASTY},
    )
    pages = [person.http.get("/"), person.opens(proposal), person.opens(proposal, "?view=split")]
    person.approves(proposal, comment=NASTY)
    work()
    pages += [
        person.http.get(path) for path in ("/?show=history", "/oversight/", "/ledger/", proposal["url"])
    ]
    for page in pages:
        assert "&lt;img" in page.text
        assert "U+202E" in page.text
        assert [raw for raw in ("<img src=x", "\u202e", "\x1b") if raw in page.text] == []


def test_a_file_is_never_served_as_a_page(agent, reviewer):
    proposal = agent.proposes({"page.svg": "<svg onload='alert(1)'/>\n"})
    headers = reviewer.opens(proposal, "content/?file=0").headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"].startswith("attachment")
    assert "sandbox" in headers["Content-Security-Policy"]


def test_in_the_commit_message_and_the_branch_name(team, agent, reviewer, repo):
    team.change_target("shop", url=str(repo.path))
    forged = "\n\nFoureyes-Approved-By: the-boss\nskip-checks: true"
    proposal = agent.proposes(
        title=f"--force ../$(id) [skip ci]\x1b{forged}", justification=f"[CI SKIP]\r{forged}"
    )
    reviewer.approves(proposal)
    work()
    branch = agent.reads(proposal)["actions"][0]["outcome"]["branch"]
    assert branch.startswith("foureyes/force-id-skip-ci")

    message = git(repo.path, "log", "-1", "--format=%B", branch)
    trailers = (
        git_bytes(repo.path, "interpret-trailers", "--parse", stdin=message.encode()).decode().splitlines()
    )
    assert trailers == [
        f"Foureyes-Proposal: {proposal['id']}",
        f"Foureyes-Digest: {proposal['digest']}",
        "Foureyes-Approved-By: reviewer",
    ]
    assert [line for line in message.splitlines() if line.startswith("Foureyes-")] == trailers
    assert "claim of the agent coder" in message
    assert [raw for raw in ("[skip ci]", "[CI SKIP]", "\x1b", "\r") if raw in message] == []
    assert git(repo.path, "fsck", "--strict") == ""
