"""The search's SQL, which differs between the two databases."""

import re
from datetime import timedelta
from random import Random

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.accounts.actors import record
from approvals.accounts.models import Task
from approvals.erasure import proposals as erasure
from approvals.proposals import terms
from approvals.proposals.catalogue import building, marks
from approvals.proposals.catalogue.finding import Candidates
from approvals.proposals.models import Erased, Proposal, Term
from approvals.proposals.names import Names
from approvals.runtime.errors import Problem
from approvals.runtime.workers import work
from approvals.search import finding
from approvals.search.finding import Search
from ledger.models import Entry, Log
from tests.support.cast import DENY_ALL


def found(team, **given):
    return [entry for batch in Search(team.workspace, given).batches() for entry in batch]


def subjects(team, **given):
    return {entry.subject for entry in found(team, **given)}


def withdraw(agent, proposal):
    agent.http.post(f"/proposals/{proposal['id']}/withdraw").raise_for_status()


def test_each_filter_finds_its_own_and_they_combine(team, other_team, agent, reviewer):
    fares = agent.narrowed(task="fares").proposes({"src/fares/child.py": "x = 1\n", "both.py": "1\n"})
    call = team.add_agent("mailer").calls("gmail.send")
    reviewer.approves(fares)
    waiting = agent.proposes({"old.py": "1\n", "both.py": "2\n"})
    agent.revises(waiting, {"new.py": "1\n"})
    a, b, c = (f"proposal:{each['id']}" for each in (fares, call, waiting))
    shop, coder = team.workspace.targets.get(), team.workspace.agents.get(name="coder")

    assert subjects(team, agent="coder") == subjects(team, agent=coder.actor) == {a, c, coder.actor}
    assert subjects(team, target="shop") == {a, c, f"target:{shop.id}"}
    assert subjects(team, task="fares") == subjects(team, proposal=fares["id"][:8]) == {a}
    assert subjects(team, proposal=call["url"]) == {b}
    for path in ("src", "src/fares/", "./src/fares/child.py"):
        assert subjects(team, path=path) == {a}
    assert subjects(team, path="src/far") == set()
    assert subjects(team, path="both.py") == {a, c}
    assert subjects(team, rule=call["verdict"]["reasons"][0]["rule"].strip("()")) == {a, b, c}
    kinds = [entry.kind for entry in found(team, person="reviewer", path="both.py")]
    assert kinds == ["review.decided", "proposal.approved"]
    assert subjects(team, kind="proposal.revised, review.decided") == {a, c}

    assert found(other_team, path="both.py") == found(other_team, proposal=fares["id"]) == []
    assert [Names(each.workspace, [a])[a] for each in (team, other_team)] == ["A change", a]
    with pytest.raises(Problem, match="no person named"):
        found(other_team, person="reviewer")

    team.load_policy(DENY_ALL)
    work()
    assert subjects(team, rule="freeze") == {a, b, c}

    terms.forget_paths(Proposal.objects.get(pk=waiting["id"]).revisions.get(number=1))
    assert subjects(team, path="old.py") == set()
    assert subjects(team, path="both.py") == {a}
    assert subjects(team, path="new.py", agent="coder") == {c}


@pytest.mark.parametrize("effort", [4, 64])
def test_a_task_name_that_many_agents_share_costs_no_more_queries(team, agent, monkeypatch, effort):
    monkeypatch.setattr(finding, "FIRST_EFFORT", effort)
    call = agent.narrowed(task="nightly").calls("search")
    for n in range(12):
        team.add_agent(f"other-{n}")
    tasks = [
        Task.objects.create(agent=a, name="nightly") for a in team.workspace.agents.exclude(name="coder")
    ]
    about = [f"task:{task.id}" for task in tasks]
    with transaction.atomic():
        for subject in [*about, *["task:another"] * 70]:
            record(team.operator, "x.one", subject)
    with CaptureQueriesContext(connection) as queries:
        assert subjects(team, task="nightly") == {f"proposal:{call['id']}", *about}
    assert max(query["sql"].count("UNION") for query in queries) == 1


def test_a_revision_costs_one_statement_however_many_paths(team, agent):
    proposal = Proposal.objects.get(pk=agent.proposes()["id"])
    proposal.revision.paths = "\n".join([*(f"d{n}/f.py" for n in range(600)), "deep/" * 2000 + "f.py"])
    with CaptureQueriesContext(connection) as queries:
        terms.add_revision(proposal, [])
        terms.add_rules(proposal, earlier=proposal.verdict)
    assert len(queries) == 1
    assert Term.objects.count() < 1250
    assert subjects(team, path="d599") == subjects(team, path="deep/" * 2000 + "f.py") == {proposal.subject}


def test_pages_both_ways_agree_with_a_plain_scan(team, monkeypatch):
    """With so little effort for a step, a small log takes every route that a large one does."""
    monkeypatch.setattr(finding, "FIRST_EFFORT", 4)
    monkeypatch.setattr(finding, "BATCH", 9)
    chance, start = Random(0), timezone.now()
    people = [team.add_member(name, "reviewer") for name in ("ann", "bo")]
    paths = {"common": range(30), "early": range(6), "rare": [17]}
    subject = [f"proposal:{n:032x}" for n in range(40)]
    Term.objects.bulk_create(
        Term(key=terms.key_of(team.workspace.id, "path", path), subject=subject[n], revision=1, is_path=True)
        for path, numbers in paths.items()
        for n in numbers
    )
    with transaction.atomic(), monkeypatch.context() as patch:
        for n in range(120):
            # The clock is set back now and then, and old proposals get late entries.
            patch.setattr(timezone, "now", lambda n=n: start + timedelta(hours=n if n % 25 else 3))
            about = chance.randrange(n // 3 + 1) if n % 10 == 0 else n // 3
            record(chance.choice(people), chance.choice(["x.one", "x.two"]), subject[about])

    since, until = start + timedelta(hours=2), start + timedelta(hours=40)
    plain = {
        "path": lambda e, path: e.subject in [subject[n] for n in paths[path]],
        "person": lambda e, _: people[0].actor in (e.actor, e.subject),
        "kind": lambda e, kind: e.kind == kind,
        "since": lambda e, _: e.time >= since,
        "until": lambda e, _: e.time < until,
    }
    entries = list(Entry.objects.order_by("index"))
    for given in (
        {"path": "common", "kind": "x.one"},
        {"path": "early"},
        {"path": "rare", "person": "ann"},
        {"person": "ann", "kind": "x.two"},
        {"since": since.isoformat(), "until": until.isoformat()},
    ):
        expected = [e for e in entries if all(plain[name](e, value) for name, value in given.items())]
        assert found(team, **given) == expected != []
        search = Search(team.workspace, given)
        with CaptureQueriesContext(connection) as queries:
            pages = [search.page(8)]
            while pages[-1].older is not None:
                pages.append(search.page(8, before=pages[-1].older))
            back = [search.page(8, after=page.newer) for page in pages[1:]]
        assert [entry for page in pages for entry in page.entries] == expected[::-1]
        assert (pages[0].newer, back) == (None, pages[:-1])
        # Only a probe skips rows, and then as many as its step may read, however deep the page is.
        skipped = {int(count) for query in queries for count in re.findall(r"OFFSET (\d+)", query["sql"])}
        assert skipped <= {count for effort in (4, 16, 64) for count in (effort - 1, effort // 4)}
        assert not [query for query in queries if "COUNT(" in query["sql"]]


def test_common_filters_that_seldom_meet_are_settled_by_the_catalogue(team, agent, monkeypatch):
    monkeypatch.setattr(finding, "FIRST_EFFORT", 4)
    monkeypatch.setattr(finding, "MOST_EFFORT", 4)  # So that each step without the catalogue shows.
    mailer = team.add_agent("mailer")

    def change(by, path, *, ends=True):
        proposal = by.proposes({path: f"{Proposal.objects.count()}\n"})
        if ends:
            withdraw(by, proposal)
        return proposal

    def search(**given):
        with CaptureQueriesContext(connection) as queries:
            return subjects(team, **given), len(queries)

    def catalogue():
        building.extend(team.workspace.id, Log.objects.get(id=team.workspace.id).size)

    met = [change(agent, "b.py"), change(agent, "b.py", ends=False), change(agent, "a.py", ends=False)]
    counts = []
    for _ in range(2):
        for _ in range(3):
            change(agent, "a.py"), change(mailer, "b.py")
        unaided = search(agent="coder", path="b.py")
        catalogue()
        aided = search(agent="coder", path="b.py")
        assert aided[0] == unaided[0] == {f"proposal:{each['id']}" for each in met[:2]}
        assert search(agent="mailer", path="a.py")[0] == set()
        counts.append((aided[1], unaided[1]))
    assert counts[0][0] == counts[1][0] < counts[0][1]

    # Since the catalogue was made: one gained the path and then ended, and another is new.
    withdraw(agent, agent.revises(met[2], {"b.py": "late\n"}))
    met.append(change(agent, "b.py"))
    everyone = {f"proposal:{each['id']}" for each in met}
    assert subjects(team, agent="coder", path="b.py") == everyone
    catalogue()
    assert subjects(team, agent="coder", path="b.py", target="shop") == everyone


def test_erasing_takes_a_path_out_of_the_catalogue_and_leaves_the_rest(team, agent):
    proposal = agent.proposes({"secret.py": "1\n"})
    withdraw(agent, proposal)
    building.extend(team.workspace.id, Log.objects.get(id=team.workspace.id).size)
    row = Proposal.objects.get(pk=proposal["id"])

    def candidates(facet, value):
        wanted = [[mark] for mark in marks.of_term(terms.key_of(team.workspace.id, facet, value))]
        return len(list(Candidates(team.workspace.id, wanted).indexes(newest_first=True)))

    asked = [("path", "secret.py"), ("agent", row.agent_id), ("target", team.workspace.targets.get().id)]
    assert [candidates(*each) for each in asked] == [1, 1, 1]
    erasure.erase(team.operator, row, Erased.EVERYTHING, "A leak.")
    assert [candidates(*each) for each in asked] == [0, 1, 1]
