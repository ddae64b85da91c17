"""The prepared reads and writes, held against the ORM."""

import sys
from datetime import datetime
from itertools import product
from zoneinfo import ZoneInfo

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.db.models import JSONField, TextField
from django.db.models.functions import Cast
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.accounts import current
from approvals.accounts.models import Agent, Member, Task, User, Workspace
from approvals.commits.models import Claim, Lease
from approvals.erasure.models import Retention
from approvals.fatigue.models import Drill
from approvals.notify.models import Channel
from approvals.proposals.models import Practice, Proposal, PullRequest, Review
from approvals.runtime import batch, rows
from approvals.runtime.lookups import Lookup, read_now
from approvals.runtime.models import Delivery
from approvals.runtime.prepared import ID, TEXT, TIME, Prepared
from tests.support.cast import ALLOW_ALL, table

AWKWARD = 'it\'s 100% \\x00 "{a,b}" %s é 🦉 \r\n NULL $$ \\$1 $'


def whole(row):
    """Its loaded fields, and those of the rows that were loaded with it."""
    own = {name: value for name, value in vars(row).items() if name != "_state"}
    joined = {name: each and model_to_dict(each) for name, each in row._state.fields_cache.items()}
    return own, joined


def json_as_text(model):
    """Queries search the very text, so its spacing and escapes matter."""
    names = [field.name for field in model._meta.concrete_fields if isinstance(field, JSONField)]
    return {f"{name}_text": Cast(name, TextField()) for name in names}


def can_preload(lookup):
    return len(lookup._by) == 1 and not lookup._limit


@pytest.fixture
def busy(team, agent, reviewer):
    reviewer.approves(agent.calls("mail.send", {"body": AWKWARD}))
    reviewer.decide(reviewer.opens(agent.proposes()), "request_changes", comment="No.", ground="fault")
    team.load_policy(ALLOW_ALL)
    agent.runs("web.fetch", output=AWKWARD, labels={"untrusted": True})
    agent.posts(headers={"Idempotency-Key": "k"})


@pytest.fixture
def lookups():
    modules = [module for name, module in sys.modules.items() if name.startswith("approvals.")]
    return {each for module in modules for each in vars(module).values() if isinstance(each, Lookup)}


@pytest.mark.embedded_only
def test_every_lookup_starts_from_its_key(busy, lookups):
    """Without statistics, SQLite would as soon go through all that share a state."""
    for lookup in lookups:
        columns = [name.rpartition("__")[2] for name in lookup._by]
        for count in [1, 2, 16, 128] if can_preload(lookup) else [len(columns)]:
            with transaction.atomic(), connection.cursor() as cursor:
                compiled = lookup._compile(count)
                cursor.execute(f"EXPLAIN QUERY PLAN {compiled.sql}", [str(p) for p in compiled._params])
                plan = [row[-1] for row in cursor.fetchall()]
            assert any(f"({column}=?" in plan[0] for column in columns), plan
            assert not any(step.startswith("SCAN") for step in plan), plan


def test_every_lookup_gives_what_its_query_does(busy, lookups):
    compared = 0
    with transaction.atomic():
        for lookup in lookups:
            for key in lookup._rows().values_list(*lookup._by):
                wanted = lookup._rows().filter(**dict(zip(lookup._by, key, strict=True)))[: lookup._limit]
                assert list(map(whole, lookup.all(*key))) == list(map(whole, wanted))
                compared += 1
                if can_preload(lookup):
                    with batch.opened():
                        lookup.preload(lookup._rows().values_list(*lookup._by, flat=True))
                        assert list(map(whole, lookup.all(*key))) == list(map(whole, wanted))
    assert compared > len(lookups) > 10


def test_reading_now_takes_any_number_of_keys_and_nothing_that_a_batch_has_kept(team, agent):
    own = Agent.objects.get()
    names = [f"task {number}" for number in range(1100)]
    Task.objects.bulk_create(Task(agent=own, name=name) for name in names)
    named = Lookup(Task.objects.all, "name")
    with batch.opened():
        named.one(names[0]).name = "changed in memory"
        (found,) = read_now([*names, names[0], "none such"], named)
    assert sorted(task.name for task in found) == sorted(names)
    assert read_now([], named, named) == [[], []]


def make_one_of_each_due(team, agent):
    agent.proposes({"allowed.txt": "x\n"})
    team.load_policy(table("rule", "all", effect="review"))
    agent.proposes({"new.txt": "x\n"})
    one, workspace, now = Proposal.objects.latest("position"), team.workspace, timezone.now()
    action = one.current.ordered_actions[0]
    Lease.objects.create(proposal=one, revision=one.current, until=now, tries=1)
    Proposal.objects.filter(pk=one.pk).update(expires_at=now, judge_at=now)
    Review.objects.filter(closed_at=None).update(due_at=now, purpose=Review.Purpose.DRILL)
    Claim.objects.update(watched=True, report_by=now)
    Member.objects.update(away_until=now)
    Drill.objects.create(workspace=workspace, due_at=now)
    Channel.objects.create(workspace=workspace, kind=Channel.Kind.values[0], due_at=now)
    Retention.objects.update_or_create(workspace=workspace, defaults={"due_at": now})
    Delivery.objects.create(workspace_id=workspace.id, payload={"text": AWKWARD})
    about = {"target": action.target, "agent": one.agent, "action": action, "number": 1}
    PullRequest.objects.create(**about, vouched=True, approved=False, changed_at=now, look_at=now)


def test_every_prepared_query_gives_what_the_orm_does(team, busy, agent):
    make_one_of_each_due(team, agent)
    ids = [
        each
        for model in (Proposal, Review, User, Workspace)
        for each in model.objects.values_list("id", flat=True)
    ]
    choices = {id(ID): ids, id(TIME): [timezone.now()], id(TEXT): ["%", User.objects.first().id.hex]}
    modules = [module for name, module in sys.modules.items() if name.startswith("approvals.")]
    for query in {each for module in modules for each in vars(module).values() if isinstance(each, Prepared)}:
        found = 0
        for values in product(*(choices[id(kind)] for kind in query._kinds)):
            wanted = query._rows(*values)
            assert list(map(whole, query.all(*values))) == list(map(whole, wanted))
            found += len(wanted)
        assert found, query._compiled.sql


@pytest.mark.parametrize("held_back", [False, True])
def test_a_row_is_stored_as_the_orm_would(team, busy, held_back):
    """Every table but the ledger's own is emptied and filled again, and then each row is written over itself."""
    models = [
        m for m in apps.get_app_config("approvals").get_models() if not m._meta.proxy and m.__name__ != "User"
    ]

    def stored():
        found = {
            model: list(model.objects.annotate(**json_as_text(model)).order_by("pk").values())
            for model in models
        }
        return {
            m: [row | {"id": 0} if m._meta.pk.db_returning else row for row in its]
            for m, its in found.items()
        }

    Proposal.objects.update(
        explanation=AWKWARD, judge_at=datetime(2031, 3, 1, tzinfo=ZoneInfo("Asia/Kolkata"))
    )
    Agent.objects.update(declared={AWKWARD: [None, 1.5, 2**60, "null", {}]})
    before = stored()
    with transaction.atomic(), batch.opened(team.workspace.id if held_back else None):
        loaded = [row for model in models for row in model.objects.order_by("pk")]
        for model in models:
            model.objects.all()._raw_delete("default")
        for row in loaded:
            rows.insert(row)
    assert stored() == before
    with transaction.atomic(), batch.opened(team.workspace.id if held_back else None):
        for row in [row for model in models for row in model.objects.all()]:
            rows.update(row)
    assert stored() == before


def test_a_drill_cannot_be_stored_this_way_either(team):
    for write in (rows.insert, rows.update):
        with pytest.raises(TypeError, match="save"):
            write(Practice(workspace_id=team.workspace.id))


def test_a_batch_reads_once_and_never_what_is_stale(team, agent):
    first, named = Task.objects.get(), Lookup(Task.objects.all, "name")
    with transaction.atomic(), batch.opened(team.workspace.id):
        with CaptureQueriesContext(connection) as asked:
            named.preload([first.name, "second", "third"])
            assert (named.all(first.name), named.all("second")) == ([first], [])
        assert len(asked) == 1

        second = rows.insert(Task(agent_id=first.agent_id, name="second"))
        assert named.all("second") == [second]

        assert current.TASKS.one(first.id).reads == 0
        first.reads = 1
        rows.update(first, "reads")
        assert (named.one(first.name).reads, current.TASKS.one(first.id).reads) == (1, 1)
        Task.objects.update(reads=2)
        assert current.TASKS.one(first.id).reads == 2

        with transaction.atomic():
            rows.insert(Task(agent_id=first.agent_id, name="third"))
            assert named.all("third")
            transaction.set_rollback(True)
        assert named.all("third") == []
