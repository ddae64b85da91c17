from collections import defaultdict

import pytest
from django.utils import timezone

from approvals.runtime import outbox
from approvals.runtime.models import Delivery
from approvals.runtime.transaction import writes
from approvals.runtime.workers import work
from tests.support.cast import at_once


@pytest.fixture(autouse=True)
def own_handlers(monkeypatch):
    monkeypatch.setattr(outbox, "_handlers", defaultdict(dict))


@writes
def publish(workspace, *, then_fail=False):
    outbox.publish(workspace.id, "thing.done", name="x")
    if then_fail:
        raise ValueError("rolled back")


def test_an_event_is_heard_once_and_only_if_its_transaction_commits(team):
    heard = []
    outbox.subscribe("thing.done", "note", lambda name: heard.append(name))
    with pytest.raises(ValueError, match="rolled back"):
        publish(team.workspace, then_fail=True)
    publish(team.workspace)
    at_once(work, work, work)
    assert (heard, Delivery.objects.count()) == (["x"], 0)


def test_a_handler_that_fails_is_tried_again_later_and_holds_up_no_other(team):
    heard, failures = [], [OSError("once")]

    def flaky(name):
        if failures:
            raise failures.pop()
        heard.append("flaky")

    outbox.subscribe("thing.done", "flaky", flaky)
    outbox.subscribe("thing.done", "steady", lambda name: heard.append("steady"))
    publish(team.workspace)
    work()
    assert heard == ["steady"]
    Delivery.objects.update(due_at=timezone.now())
    work()
    assert heard == ["steady", "flaky"]
