"""From this pass's SQLite to a real PostgreSQL."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest

from benchmarks.harness.installation import Installation
from foureyes import folder_use
from foureyes.environment import DATABASE, BadSetting
from ledger.models import Log
from ledger.notes import encode
from tests.upkeep.copies import copy_data
from tests.upkeep.test_backups import refusal

pytestmark = pytest.mark.embedded_only


@contextmanager
def on_postgresql(folder):
    if not (url := os.environ.get("FOUREYES_TEST_DATABASE_URL")):
        pytest.skip("A move needs PostgreSQL. Run the tests with scripts/with-servers.")
    name = f"test_{uuid4().hex}"
    servers = {
        "DATABASE_URL": urlsplit(url)._replace(path=f"/{name}").geturl(),
        "REDIS_URL": os.environ["FOUREYES_TEST_REDIS_URL"],
    }
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            with Installation(folder, servers) as foureyes:
                yield foureyes
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def scaled(history, tmp_path):
    copy_data(tmp_path / "foureyes" / "data")
    with on_postgresql(tmp_path / "foureyes") as foureyes:
        yield foureyes


def sql(foureyes, statement):
    with psycopg.connect(foureyes.env["DATABASE_URL"], autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def test_a_move_forgets_nothing(scaled, team):
    source = scaled.folder / "data" / DATABASE
    before = source.read_bytes()
    assert "verified every ledger" in (done := scaled.attempt("move-to-postgresql")).stderr, done.stderr
    assert source.read_bytes() == before
    assert sorted(sql(scaled, "SELECT id, size, peaks FROM ledger_log")) == sorted(
        Log.objects.values_list("id", "size", "peaks")
    )
    with pytest.raises(psycopg.IntegrityError, match="append-only"):
        sql(scaled, "DELETE FROM ledger_entry")
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        sql(scaled, "DELETE FROM approvals_agent")
    assert sql(scaled, "SELECT nextval('ledger_entry_id_seq') > max(id) FROM ledger_entry") == [(True,)]
    with pytest.raises(BadSetting, match="was moved to"):
        folder_use.require_in_place(source.parent)


@pytest.mark.long
def test_work_goes_on_after_a_move_and_after_a_pg_restore(scaled, history, agent, reviewer, repo, tmp_path):
    scaled.command("move-to-postgresql")
    assert "was moved to" in refusal(Installation(scaled.folder), "serve")
    log = Log.objects.get(id=sql(scaled, "SELECT id FROM approvals_workspace WHERE name = 'default'")[0][0])
    assert encode(log.frontier().root()) in scaled.command("ledger", "verify")
    scaled.serve()
    scaled.start("worker")
    dump, restore = (program(name) for name in ("pg_dump", "pg_restore"))
    subprocess.run(
        [dump, "--format=custom", f"--file={tmp_path / 'dump'}", scaled.env["DATABASE_URL"]], check=True
    )

    # With the token and the session from before.
    agent.http.base_url, reviewer.http.base_url = f"{scaled.url}/api/v1", scaled.url
    reviewer.approves(history.waiting)
    assert agent.reads(history.waiting, wait=30)["state"] == "applied"
    assert agent.runs("note")["state"] == "applied"
    (tmp_path / "later").write_text(scaled.command("ledger", "checkpoint"))
    report = json.loads(scaled.command("doctor", "--json"))
    assert {"redis", "worker", "ledger"} <= {
        each["name"] for each in report["checks"] if each["status"] == "ok"
    }
    assert "pg_dump" in refusal(scaled, "backup", tmp_path)
    assert "Stop every server" in refusal(scaled, "restore", "--in-place")
    scaled.stop()

    with on_postgresql(scaled.folder) as again:
        assert "Run pg_restore first" in refusal(again, "restore", "--in-place")
        options = ["--no-owner", "--single-transaction", f"--dbname={again.env['DATABASE_URL']}"]
        subprocess.run([restore, *options, tmp_path / "dump"], check=True)
        assert "restore --in-place" in refusal(again, "ledger", "checkpoint")
        assert "1 had landed" in again.attempt("restore", "--in-place").stderr
        again.command("ledger", "checkpoint")
        again.command("ledger", "verify")
        assert "records a restore" in refusal(again, "ledger", "verify", "--since", tmp_path / "later")
        assert history.waiting["id"] in again.command("trace", repo.head(), "--json")
        again.command("ledger", "packet", history.waiting["id"], packet := tmp_path / "packet.html")
        again.command("ledger", "verify", packet, "--key", again.command("ledger", "key"))
        assert "No person&#x27;s decision on it" in packet.read_text().replace("'", "&#x27;")
        assert "No worker is running" in again.attempt("doctor").stdout


@pytest.mark.long
def test_a_move_that_is_refused_changes_nothing(scaled):
    with Installation(scaled.folder) as embedded:
        assert "Set DATABASE_URL" in refusal(embedded, "move-to-postgresql")
        embedded.serve()
        assert "Stop it first" in refusal(scaled, "move-to-postgresql")
    sql(scaled, "CREATE TABLE orders (id integer)")
    assert "is not empty: see its table orders" in refusal(scaled, "move-to-postgresql")
    sql(scaled, "DROP TABLE orders")

    with closing(sqlite3.connect(scaled.folder / "data" / DATABASE, isolation_level=None)) as source:
        source.execute("UPDATE approvals_proposal SET explanation = 'a' || char(0)")
        assert "a row of approvals_proposal" in refusal(scaled, "move-to-postgresql")
        source.execute("UPDATE approvals_proposal SET explanation = '', state = 'approved'")
    assert "is broken at entry" in refusal(scaled, "move-to-postgresql")
    assert sql(scaled, "SELECT count(*) FROM ledger_entry") == [(0,)]
    embedded.command("policy", "show")

    scaled.command("move-to-postgresql", "--no-verify")
    (scaled.folder / "data" / "moved-to-postgresql").unlink()
    assert "is not empty" in refusal(scaled, "move-to-postgresql")


def program(name):
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
