"""What the process can't take on is refused at once, and reviewers keep their own room."""

import contextvars
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partialmethod
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from django.db import OperationalError
from django.db.backends.utils import CursorWrapper

from approvals.api import asgi, transfer
from approvals.proposals.models import Proposal
from approvals.runtime import room
from benchmarks.harness.processes import until
from tests.support.cast import body, call

ROOMS = [
    room.CALLS,
    room.CLAIMS,
    room.PREVIEWS,
    room.READS,
    room.WAITS,
    room.API_BYTES,
    room.PAGES,
    room.PAGE_BYTES,
]


@pytest.fixture(autouse=True)
def all_room_is_given_back():
    yield
    until(lambda: not any(each.used for each in ROOMS), "the room to be given back")


def test_each_kind_of_request_has_its_limit(agent, reviewer, monkeypatch):
    waiting = agent.proposes()
    path = f"/proposals/{waiting['id']}"
    for full, request in (
        (room.CALLS, lambda: agent.posts(actions=[call("search")])),
        (room.CLAIMS, lambda: agent.claims(waiting)),
        (
            room.PREVIEWS,
            lambda: agent.posts(
                actions=[{"type": "tool.call", "args": {"tool": "Write", "file": {"path": "a"}}}]
            ),
        ),
        (room.PREVIEWS, lambda: agent.posts({"new.txt": "new\n"})),
        (room.API_BYTES, lambda: agent.posts({"big.txt": "line\n" * 400_000})),
        (room.READS, lambda: agent.http.get(path)),
        (room.WAITS, lambda: agent.http.get(path, params={"wait": 60})),
    ):
        with monkeypatch.context() as patched:
            patched.setattr(full, "most", 0)
            refusal = request()
            assert (refusal.status_code, refusal.json()["code"]) == (503, "overloaded")
            assert full.what in refusal.json()["detail"]
            assert 1 <= int(refusal.headers["Retry-After"]) <= 5
            assert reviewer.opens(waiting).status_code == 200
    assert Proposal.objects.count() == 1


def test_pages_have_a_limit_too(agent, reviewer, monkeypatch):
    monkeypatch.setattr(room.PAGES, "most", 0)
    refusal = reviewer.http.get("/")
    assert (refusal.status_code, "too busy" in refusal.text, "Retry-After" in refusal.headers) == (
        503,
        True,
        True,
    )
    assert agent.calls("search")["state"] == "pending"


def test_a_waiting_agent_takes_no_place_among_those_at_work(agent, reviewer, monkeypatch):
    waiting = agent.calls("search")
    monkeypatch.setattr(room.READS, "most", 1)
    with ThreadPoolExecutor() as threads:
        answers = []
        for number in range(3):
            answers.append(threads.submit(agent.reads, waiting, wait=60))
            until(lambda n=number: n < room.WAITS.used, "it to wait")
        reviewer.approves(waiting)
    assert [answer.result()["state"] for answer in answers] == ["approved"] * 3


def test_one_token_can_have_half_of_the_room(team, agent, reviewer, monkeypatch):
    other = team.add_agent("other")
    ours, theirs = agent.calls("search"), other.calls("search")
    monkeypatch.setattr(room.WAITS, "most", 2)
    with ThreadPoolExecutor() as threads:
        threads.submit(agent.reads, ours, wait=60)
        until(lambda: room.WAITS.used, "it to wait")
        assert "this token" in agent.http.get(f"/proposals/{ours['id']}?wait=60").json()["detail"]
        assert other.reads(theirs, wait=0.01)["state"] == "pending"
        reviewer.approves(ours)


@pytest.mark.parametrize(
    ("limit", "has_token", "status"),
    [("SILENCE_SECONDS", True, 408), ("LONGEST_SECONDS", True, 408), (None, False, 401)],
)
def test_an_upload_that_stalls_or_is_a_strangers_holds_no_room(
    team, agent, monkeypatch, limit, has_token, status
):
    if limit:
        monkeypatch.setattr(transfer, limit, 0.3)
    with socket.create_connection(("127.0.0.1", urlsplit(team.url).port), timeout=50) as client:
        head = "POST /api/v1/proposals HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1000000\r\n"
        client.sendall(
            f"{head}Authorization: Bearer {agent.token * has_token}\r\n\r\n".encode() + b" " * 200_000
        )
        assert client.recv(100).startswith(b"HTTP/1.1 %d" % status)
        assert room.API_BYTES.used == 0


@pytest.mark.parametrize("working", [0, 1])
def test_a_batch_meets_an_outage_once(agent, settings, working):
    ours = threading.current_thread()

    def fail(cursor, execute, *statement):
        if threading.current_thread() is ours:  # The server's threads go on as they were.
            asked.append(statement)
            if len(asked) > working:
                raise OperationalError("gone")
        return execute(cursor, *statement)

    headers = [(b"host", b"127.0.0.1"), (b"authorization", f"Bearer {agent.token}".encode())]
    scope = {"type": "http", "method": "POST", "query_string": b"", "headers": headers}
    sent = json.dumps(body(actions=[call("search")])).encode()
    stopped = ([503] * 5, working + 1)
    # PostgreSQL is asked for a claim's token and proposal in one exchange, so no second one can fail.
    of_claim = ([404] * 5, 1) if working and settings.SCALED else stopped
    claim = f"/api/v1/proposals/{uuid4()}/claim"
    for path, given, expected in (("/api/v1/proposals", sent, stopped), (claim, b"", of_claim)):
        asked, waiting = [], asgi._Waiting(scope | {"path": path}, given, agent.token, contextvars.Context())
        with pytest.MonkeyPatch.context() as patched:
            patched.setattr(CursorWrapper, "_execute", partialmethod(fail, CursorWrapper._execute))
            answers = asgi._respond_to_all(None, [waiting] * 5)
        assert ([answer.status_code for answer in answers], len(asked)) == expected
