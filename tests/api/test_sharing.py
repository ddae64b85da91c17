"""Calls that wait together share a commit, and each is answered as if it had been alone."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import psycopg
import pytest
from django.conf import settings
from django.db import IntegrityError, OperationalError, connection
from django.db.backends.utils import CursorWrapper

from approvals.accounts.models import Agent, Task
from approvals.api import asgi
from approvals.proposals import integrity, sampling
from approvals.proposals.models import Proposal
from approvals.runtime import gathering, rows, sharing, statements
from approvals.runtime.lookups import Lookup
from approvals.runtime.transaction import writes
from benchmarks.harness.processes import until
from tests.support.cast import body, call, table

pytestmark = pytest.mark.also_scaled

# The first is for the call that was ahead. PostgreSQL gets half of a large batch early.
LARGE_BATCH = ["run", *["begin"] * settings.SCALED, "run"]
LOOK_UPS = table("rule", "look-ups", when='tool.name == "search"', effect="allow")


@contextmanager
def turn_held(team):
    taken, done = threading.Event(), threading.Event()

    def hold():
        writes(lambda _: taken.set() or done.wait(60))(team.operator)
        connection.close()

    threading.Thread(target=hold).start()
    assert taken.wait(60)
    try:
        yield
    finally:
        done.set()


@pytest.fixture
def in_one_batch(team):
    """Sends the requests in order, while another waits for the workspace's turn ahead of them."""
    ahead = team.add_agent("ahead")
    team.load_policy(LOOK_UPS)

    def send(*requests):
        with ThreadPoolExecutor(len(requests) + 1) as threads, turn_held(team):
            answers = []
            for queued, request in enumerate([asks(ahead), *requests]):
                answers.append(threads.submit(request))
                until(
                    lambda n=queued: len(asgi._writing._waiting.get(team.workspace.id, [0] * 99)) == n,
                    "it to queue",
                )
        integrity.verify(team.workspace.id)
        return [answer.result() for answer in answers[1:]]

    return send


def asks(agent, tool="search", given=None, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else None
    return partial(
        agent.http.post, "/proposals", json=body(actions=[call(tool, given)], **fields), headers=headers
    )


def outcomes(answers):
    return [(a.status_code, a.json().get("state") or a.json()["code"]) for a in answers]


def exchanges(monkeypatch):
    """The name of each that stores rows, from now on."""
    sent = []
    for name in ("run", "begin"):
        real = getattr(statements, name)
        monkeypatch.setattr(
            statements, name, lambda *given, n=name, real=real, **more: sent.append(n) or real(*given, **more)
        )
    return sent


def test_many_calls_take_one_exchange_with_the_database(agent, in_one_batch, monkeypatch):
    sent = exchanges(monkeypatch)
    answers = in_one_batch(*(asks(agent, given={"n": n}, key=f"k{n}", claim_now={}) for n in range(8)))
    assert outcomes(answers) == [(201, "applying")] * 8
    assert [answer.json()["claim"]["args"]["input"] for answer in answers] == [{"n": n} for n in range(8)]
    assert sent == LARGE_BATCH
    assert Task.objects.get(agent__name="coder").unreported == 8


def test_so_do_many_results(agent, in_one_batch, monkeypatch):
    monkeypatch.setattr(sampling._chance, "random", lambda: 1)
    claimed = [agent.calls("search", {"n": n}, claim_now={}) for n in range(6)]
    sent = exchanges(monkeypatch)
    answers = in_one_batch(*(partial(agent.reports, each) for each in claimed))
    assert (outcomes(answers), sent) == ([(200, "applied")] * 6, LARGE_BATCH)
    checkpoints = [answer.json()["checkpoint"] for answer in answers]
    assert checkpoints == [agent.reads(each)["checkpoint"] for each in claimed]
    assert len(set(checkpoints)) == 6


def test_and_calls_under_a_budget(team, agent, in_one_batch, monkeypatch):
    team.load_policy(LOOK_UPS + table("budget", "five", per="task", max_actions=5, agents=["coder"]))
    agent.calls("search")
    sent = exchanges(monkeypatch)
    answers = in_one_batch(*(asks(agent, given={"n": n}, claim_now={}) for n in range(4)))
    assert (outcomes(answers), len(sent)) == ([(201, "applying")] * 4, 2)
    assert agent.calls("search")["state"] == "denied"


def test_a_list_takes_as_many_queries_however_long_it_is(team, agent, reviewer, monkeypatch):
    team.load_policy(LOOK_UPS)
    for n in range(3):
        agent.runs("search", {"n": n})
        reviewer.approves(agent.calls("send", {"n": n}))
    asked, execute = [], CursorWrapper.execute
    monkeypatch.setattr(CursorWrapper, "execute", lambda *given: asked.append(given[1]) or execute(*given))

    def listed(limit):
        asked.clear()
        return agent.http.get("/proposals", params={"limit": limit}).json()["proposals"], len(asked)

    (_, for_two), (six, for_six) = listed(2), listed(6)
    assert for_two == for_six
    assert six == [agent.reads(each) for each in six]


def test_only_a_crowd_is_waited_for_and_only_until_it_is_back(monkeypatch):
    now, rush = [0.0], gathering.Rush()
    monkeypatch.setattr(gathering, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def after(note, times):
        for _ in range(times):
            note()
        return rush.is_on()

    assert not after(rush.note_answer, 3)
    assert after(rush.note_answer, 2)
    assert after(rush.note_arrival, 4)
    assert not after(rush.note_arrival, 1)
    assert after(rush.note_answer, 5)
    now[0] += 0.01
    assert not rush.is_on()
    assert not after(rush.note_arrival, 1)


def test_repeats_within_a_batch_are_known(team, agent, in_one_batch):
    other = team.add_agent("other")
    answers = in_one_batch(
        asks(agent, key="k"),
        asks(agent, key="k"),
        asks(agent, given={"another": 1}, key="k"),
        asks(other, key="k"),
        asks(agent, "delete"),
        asks(agent, "delete"),
        asks(other, "delete"),
    )
    assert [answer.status_code for answer in answers] == [201, 200, 422, 201, 201, 200, 201]
    ids = [answer.json().get("id") for answer in answers]
    assert (ids[0], ids[4]) == (ids[1], ids[5])


def test_limits_count_those_earlier_in_the_batch(team, agent, in_one_batch):
    limited = team.add_agent("limited", requests_a_minute=3)  # Its token took one.
    team.load_policy(
        LOOK_UPS
        + table("budget", "two", per="agent", window="1h", agents=["coder"], max_actions=2, effect="deny")
    )
    answers = in_one_batch(*(asks(each) for each in (agent, limited) * 3))
    assert outcomes(answers) == [(201, "approved")] * 4 + [(201, "denied"), (429, "rate_limited")]


def test_a_label_from_one_call_bears_on_the_next(team, agent, in_one_batch):
    label = table("label", "web", actions=["tool.call"], when='tool.name == "search"', untrusted=True)
    team.load_policy(LOOK_UPS + label + table("rule", "tainted", when="task.untrusted", effect="deny"))
    answers = in_one_batch(asks(agent, claim_now={}), asks(agent, claim_now={}))
    assert outcomes(answers) == [(201, "applying"), (201, "denied")]


def test_one_claim_and_one_result_win_within_a_batch(agent, in_one_batch):
    allowed = agent.calls("search")
    claim, report = partial(agent.claims, allowed), partial(agent.reports, allowed)
    answers = in_one_batch(
        claim, claim, partial(report, output=1), partial(report, output=1), partial(report, output=2)
    )
    assert [answer.status_code for answer in answers] == [200, 409, 200, 200, 409]


def test_a_refusal_half_way_takes_nothing_else_with_it(team, agent, in_one_batch):
    full = team.add_agent("full", max_waiting=1)
    full.calls("delete")
    answers = in_one_batch(
        asks(agent, key="a", provenance={"model": "new"}),
        asks(full, "delete", {"more": True}, provenance={"model": "new"}),
        asks(agent, key="b"),
    )
    assert outcomes(answers) == [(201, "approved"), (429, "too_many_waiting"), (201, "approved")]
    assert (
        Proposal.objects.filter(agent__name="coder").count(),
        Proposal.objects.filter(agent__name="full").count(),
    ) == (2, 1)
    assert [bool(Agent.objects.get(name=name).declared) for name in ("coder", "full")] == [True, False]


def test_a_row_that_the_database_refuses_fails_its_own_request(team, agent):
    agent_id = Agent.objects.get().id
    add = writes(lambda _, name: rows.insert(Task(agent_id=agent_id, name=name)).name)
    work = [partial(add, team.operator, name) for name in "aab"]
    first, second, third = sharing.together(team.workspace.id, work, lambda: None)
    assert (first, type(second).__name__, third) == ("a", "IntegrityError", "b")
    assert Task.objects.filter(name__in="ab").count() == 2


def test_a_batch_of_one_returns_or_raises_as_any_write_does(team, agent):
    agent_id = Agent.objects.get().id

    @sharing.writes_as_batch
    def add(_, *names):
        for name in names:
            rows.insert(Task(agent_id=agent_id, name=name.lower()))
        return names

    assert add(team.operator, "a") == ("a",)
    with pytest.raises(AttributeError):
        add(team.operator, "b", None)
    with pytest.raises(IntegrityError):
        add(team.operator, "c", "a")
    assert sharing.together(team.workspace.id, [partial(add, team.operator, "d")], lambda: None) == [("d",)]
    assert sorted(Task.objects.filter(name__in="abcd").values_list("name", flat=True)) == ["a", "d"]


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("names", ["aabcdefg", "abcdaefg", "a\0bcdefg"])
def test_so_does_one_in_the_half_that_was_sent_ahead(team, agent, names, reads):
    agent_id, named = Agent.objects.get().id, Lookup(Task.objects.all, "name")

    @writes
    def add(_, name):
        if reads and name == "e":
            assert named.all("b")
        return rows.insert(Task(agent_id=agent_id, name=name)).name

    found = sharing.together(team.workspace.id, [partial(add, team.operator, n) for n in names], lambda: None)
    refused = [type(each).__name__ for each in found if isinstance(each, Exception)]
    assert refused == (["DataError"] * settings.SCALED if "\0" in names else ["IntegrityError"])
    assert Task.objects.filter(name__in="abcdefg").count() == 7


@pytest.mark.scaled_only
def test_losing_the_connection_with_half_sent_ahead_stores_none(team, agent):
    agent_id = Agent.objects.get().id

    def add(_, name):
        if name == "d":
            with psycopg.connect(os.environ["DATABASE_URL"]) as other:
                other.execute(
                    "SELECT pg_terminate_backend(%s, 10000)", [connection.connection.info.backend_pid]
                )
        rows.insert(Task(agent_id=agent_id, name=name))

    work = [partial(writes(add), team.operator, name) for name in "abcdefgh"]
    found = sharing.together(team.workspace.id, work, lambda: None)
    assert {type(each) for each in found} == {OperationalError}
    connection.close()
    assert not Task.objects.filter(name__in="abcdefgh").exists()


def test_an_outage_stores_none_and_tells_each(agent, in_one_batch, monkeypatch):
    run = statements.run

    def fail_at_the_end(work, **options):
        run(work, **options)
        if any(len(its) == 3 and isinstance(its[0], Proposal) for _, its in work):
            raise OperationalError("gone")

    monkeypatch.setattr(statements, "run", fail_at_the_end)
    answers = in_one_batch(*(asks(agent, given={"n": n}) for n in range(3)))
    assert outcomes(answers) == [(503, "database_unavailable")] * 3
    assert not Proposal.objects.filter(agent__name="coder").exists()
