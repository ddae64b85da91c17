import base64
import json
from uuid import uuid4

import pytest
import rfc8785
from django.db import DatabaseError, connection, transaction

from ledger import audit, guards, log, tree
from ledger.models import Content, Entry, Log
from ledger.verifier import Broken
from tests.support.cast import at_once


def append(log_id, **data):
    with transaction.atomic():
        return log.append(log_id, kind="thing.done", actor="system", subject="thing:1", data=data)


@pytest.fixture
def log_id(database):
    log_id = uuid4()
    log.open_log(log_id)
    for number in range(6):
        append(log_id, number=number, note=log.keep(log_id, f"note {number}").reference)
    return log_id


def test_an_entry_is_canonical_json_with_the_documented_fields(log_id):
    raw = bytes(append(log_id, b="é", a=1).raw)
    entry = json.loads(raw)
    assert raw == rfc8785.dumps(entry)
    assert entry.pop("time").endswith("Z")
    assert base64.b64decode(entry.pop("prior_root")) == tree.root_at(log_id, 6)
    assert entry == {
        "v": 1,
        "index": 6,
        "kind": "thing.done",
        "actor": "system",
        "subject": "thing:1",
        "data": {"a": 1, "b": "é"},
    }


def test_the_same_text_gets_a_different_reference_each_time(log_id):
    assert log.keep(log_id, "secret").reference != log.keep(log_id, "secret").reference


def test_an_entry_needs_a_transaction(log_id):
    with pytest.raises(RuntimeError, match="share a transaction"):
        log.append(log_id, kind="thing.done", actor="system", subject="thing:1", data={})


def replace(rows):
    if connection.vendor == "sqlite":
        connection.cursor().execute("INSERT OR REPLACE INTO ledger_entry SELECT * FROM ledger_entry")
    else:
        connection.cursor().execute("TRUNCATE ledger_entry CASCADE")


@pytest.mark.parametrize(
    "change", [lambda rows: rows.update(kind="other"), lambda rows: rows.delete(), replace]
)
def test_the_database_refuses_to_change_an_entry(log_id, change):
    with pytest.raises(DatabaseError, match="append-only"):
        change(Entry.objects.filter(index=2))
    assert audit.verify(log_id).size == 6


def entry(index):
    return Entry.objects.filter(index=index)


def edit_bytes():
    entry(3).update(raw=bytes(entry(3).get().raw).replace(b'"number":3', b'"number":9'))


def swap():
    for old, new in ((2, 99), (3, 2), (99, 3)):
        entry(old).update(index=new)


def note(index):
    return Content.objects.filter(pk=entry(index).get().data["note"])


@pytest.mark.parametrize(
    ("tamper", "first_bad"),
    [
        (edit_bytes, 3),
        (swap, 2),
        (lambda: entry(1).delete(), 1),
        (lambda: entry(5).delete(), 5),
        (lambda: entry(4).update(raw=b"\xff{"), 4),
        (lambda: entry(4).update(subject="thing:2"), 4),
        (lambda: note(2).update(raw=b'"another"'), 2),
        (lambda: note(0).delete(), 0),
        (lambda: Log.objects.update(size=4), 4),
        (lambda: Log.objects.update(peaks=bytes(64)), 5),
    ],
)
def test_verifying_names_the_first_bad_entry(log_id, tamper, first_bad):
    guards.remove(connection)
    tamper()
    with pytest.raises(Broken) as caught:
        audit.verify(log_id)
    assert caught.value.index == first_bad


def test_sixteen_writers_at_once_leave_no_gap_and_do_not_disturb_a_verifier(log_id):
    writers = [lambda: [append(log_id) for _ in range(5)]] * 16
    *_, sizes = at_once(*writers, lambda: [audit.verify(log_id).size for _ in range(10)])
    assert sizes == sorted(sizes)
    assert audit.verify(log_id).size == 86


@pytest.mark.also_scaled
def test_content_pays_for_one_index(database):
    with connection.cursor() as cursor:
        found = connection.introspection.get_constraints(cursor, Content._meta.db_table).values()
    assert [each["primary_key"] for each in found if each["columns"] == ["reference"]] == [True]
