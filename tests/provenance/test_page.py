import html
import re

import pytest

from approvals.accounts.models import Workspace
from approvals.proposals.models import Proposal
from approvals.runtime.workers import work
from approvals.web import paging
from ledger.models import Entry
from tests.provenance.conftest import erase_all_of
from tests.support.cast import ALLOW_ALL, reading
from tests.support.drills import past_work, set_drill


def story(person, proposal, query=""):
    return person.http.get(f"/proposals/{proposal['id']}/provenance/{query}").raise_for_status().text


def words(page):
    return html.unescape(re.sub(r"<[^>]+>", "", page.partition("<main")[2].partition("</main>")[0]))


@pytest.mark.embedded_only
def test_it_answers_first_and_then_shows_each_link_of_the_chain(landed, auditor, reviewer):
    reviewer.submit(reviewer.opens(landed), "/incidents/", description="Refunds broke.")
    reviewer.submit(reviewer.opens(landed), "/undo/")
    before = Entry.objects.count()
    page = story(auditor, landed)
    in_order = [
        "the agent coder proposed this: change 1 file in shop",
        "was asked Do what ticket 12 says",
        "Its task had made 1 gated call",
        "Policy version 2 sent it to review, by the rule fares: Fares need a look.",
        "reviewer asked for changes to revision 1. reviewer approved revision 2 with a rubber stamp.",
        f"It was applied. Commit {landed['actions'][0]['outcome']['commit']} landed on main",
        "It has 1 incident on record. An undo of it was proposed.",
        *("some-model", "Edit the constant", "call tickets.get", "Children pay 1250", "Call 1: grep"),
        *("3 passed", "First try", 'when "fares.py" in change.paths', "The ticket says 1250."),
        *("Rubber stamp", "Landed", "Refunds broke.", "proposed its undo"),
    ]
    rest = words(page)
    for said in in_order:
        assert said in rest
        rest = rest.partition(said)[2]
    for entry in Entry.objects.filter(subject=f"proposal:{landed['id']}"):
        assert f"entry {entry.index}<" in page
    assert "<script>alert" not in page
    assert "\u202e" not in page
    assert Entry.objects.count() == before
    assert f"/proposals/{landed['id']}/provenance/" in auditor.opens(landed).text
    undo = story(auditor, {"id": Proposal.objects.get(undoes=landed["id"]).id})
    assert f'It undoes <a href="/proposals/{landed["id"]}/provenance/">' in undo
    assert "Run" not in undo


@pytest.mark.embedded_only
def test_a_role_sees_no_more_than_it_does_elsewhere(team, landed, reviewer, auditor):
    colleague = team.add_person("colleague", "reviewer")
    seen = story(colleague, landed)
    assert "Fares need a look." in seen
    assert not re.search(r"Receipt|ubber stamp|change\.paths|Where it lands|/packet/", seen)
    assert colleague.http.get(f"/proposals/{landed['id']}/packet/").status_code == 403
    assert "Receipt" in story(reviewer, landed)
    Workspace.objects.update(team_figures_only=True)
    assert "Receipt" not in story(auditor, landed)


@pytest.mark.embedded_only
def test_a_drill_looks_like_work_that_waits(team, agent, reviewer, auditor):
    past_work(agent, reviewer)
    drill, real = set_drill(team), agent.proposes()
    for person in (team.add_person("both", "reviewer", "admin"), team.add_person("manager", "manager")):
        for route in ("provenance", "packet"):
            answers = [(person.http.get(f"/proposals/{p['id']}/{route}/"), p["id"]) for p in (drill, real)]
            assert len({(a.status_code, words(a.text)) for a, _ in answers}) == 1
    assert "opens once its review has ended" in story(reviewer, real)
    assert "It waits for review." in story(auditor, real)
    assert "This is a drill" in story(auditor, drill)
    reviewer.approves(drill)
    assert "This was a drill" in story(reviewer, drill)


@pytest.mark.embedded_only
def test_an_open_blind_review_stays_blind(team, agent, auditor):
    judge = team.add_person("judge", "reviewer", "admin")
    team.load_policy(ALLOW_ALL)
    Workspace.objects.update(blind_percent=100)
    call = agent.runs("tickets.get", output="What came back")
    Workspace.objects.update(blind_percent=0)
    later = agent.proposes()
    blind = judge.opens(call, "blind/")
    assert "/provenance/" not in blind.text
    assert "allowed it" not in story(judge, call)
    assert "What came back" not in story(judge, later)
    packet = judge.http.get(f"/proposals/{later['id']}/packet/").text
    assert call["id"] not in packet
    assert "leaves out 1 call" in packet
    assert "What came back" in story(auditor, later)
    judge.decide(blind, "approve")
    assert "The agent ran it, and reports that it worked." in story(judge, call)


def test_earlier_calls_are_those_of_its_task_a_page_at_a_time(team, agent, auditor, monkeypatch):
    monkeypatch.setattr(paging, "SIZE", 2)
    team.load_policy(ALLOW_ALL)
    agent.runs("first.call", output="x" * 50_000)
    other = agent.narrowed()
    other.runs("other.task")
    handed_over = other.calls("claimed.here")
    agent.claims(handed_over).raise_for_status()
    agent.proposes(actions=[reading("ENG")])
    proposal = agent.proposes()
    agent.runs("later.call")
    agent.reports(handed_over, output="Late")
    work()
    pages = [story(auditor, proposal, query) for query in ("", "?page=2")]
    listed = [re.findall(r'provenance/">((?:call|read) [^<]+)', page) for page in pages]
    assert listed == [["read in ENG", "call claimed.here"], ["call first.call"]]
    assert "reported after this was proposed" in pages[0]
    assert "Older calls" in pages[0]
    assert "48,000 more characters" in pages[1]


@pytest.mark.embedded_only
def test_what_was_erased_says_so(team, landed, auditor):
    erase_all_of(team.operator, landed)
    said = words(story(auditor, landed))
    assert "the agent coder proposed this: git.change in shop (erased)" in said
    assert "The agent's account of why is erased." in said
    assert "The answer is erased." in said
    assert "Remarks: erased" in said


@pytest.mark.embedded_only
def test_other_endings_are_told_on_the_page_and_in_the_packet(team, agent, reviewer, auditor, repo):
    failed, call = agent.proposes(), agent.calls("mail.send", {"to": "someone"})
    repo.hook("pre-receive", "exit 1")
    for proposal in (failed, call):
        reviewer.approves(proposal)
    work()
    agent.claims(call).raise_for_status()
    agent.reports(call, ok=False, error="No such mailbox.").raise_for_status()
    denied = agent.narrowed(scope={"actions": ["docs.read"]}).proposes()
    for proposal, said in ((failed, "It failed."), (call, "No such mailbox."), (denied, "outside the token")):
        packet = auditor.http.get(f"/proposals/{proposal['id']}/packet/").raise_for_status().text
        for page in (story(auditor, proposal), packet):
            assert said in words(page).partition("Reason and plan")[0]
