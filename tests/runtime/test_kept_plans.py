"""PostgreSQL keeps the plans of a batch's statements, unless a pooler stands between."""

import os
import shutil
import subprocess
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection, transaction

from approvals.accounts.models import Task
from approvals.runtime import batch, plans
from approvals.runtime.lookups import Lookup
from benchmarks.harness.processes import free_port, is_listening, until
from tests.support.cast import Agent, at_once

pytestmark = pytest.mark.scaled_only
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


def test_a_plan_made_for_a_tiny_table_goes_by_its_index_and_outlasts_a_rollback(team, agent):
    task = Task.objects.get()
    lookup = Lookup(lambda: Task.objects.exclude(name="it's 100%"), "id")
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {Task._meta.db_table}")
        for _ in range(2):
            with transaction.atomic(), batch.opened():
                assert lookup.all(task.id) == [task]
                (call,) = plans.calls(connection, [lookup._form(1).plan])
                cursor.execute(f"EXPLAIN {call}", [task.id])
                plan = "\n".join(line for (line,) in cursor.fetchall())
                assert ("Index Cond: (id = $1)" in plan, "it''s 100%" in plan) == (True, True), plan
                transaction.set_rollback(True)

        with batch.opened():
            lookup.all(task.id)
        cursor.execute("SHOW enable_seqscan")
        assert cursor.fetchone() == ("on",)


@pytest.fixture
def pooled(installation, tmp_path):
    """The installation's database, through a PgBouncer that gives each transaction the next connection."""
    if PGBOUNCER is None:
        pytest.skip("This needs PgBouncer.")
    url, port = urlsplit(installation.env["DATABASE_URL"]), free_port()
    place = (
        f"host={url.hostname} port={url.port or 5432} user={url.username} password={url.password or 'none'}"
    )
    settings = [f"listen_port = {port}", "listen_addr = 127.0.0.1", "unix_socket_dir =", "auth_type = any"]
    settings += ["pool_mode = transaction", "server_round_robin = 1", "query_wait_timeout = 20"]
    settings += ["min_pool_size = 2", "default_pool_size = 2"]  # The least that the docs allow.
    (file := tmp_path / "pgbouncer.ini").write_text(
        "\n".join(["[databases]", f"* = {place}", "[pgbouncer]", *settings])
    )
    with subprocess.Popen([PGBOUNCER, "--quiet", *["--user=nobody"] * (os.geteuid() == 0), file]) as pooler:
        try:
            until(lambda: is_listening(port), "PgBouncer")
            yield url._replace(netloc=f"{url.username}@127.0.0.1:{port}").geturl()
        finally:
            installation.stop()
            pooler.terminate()


def test_migrating_calling_and_verifying_go_through_a_pooler(installation, pooled, repo):
    installation.env["DATABASE_URL"] = pooled
    starts = [lambda: installation.attempt("user", "list")] * 3
    key = installation.set_up(repo.path)
    assert [(done.returncode, done.stderr) for done in at_once(*starts)] == [(0, "")] * 3
    installation.run()
    agent = Agent(installation.url, key)
    calls = [
        lambda n=n: [agent.calls("crm.search", {"n": n, "turn": turn}) for turn in range(3)] for n in range(6)
    ]
    assert len({proposal["id"] for made in at_once(*calls) for proposal in made}) == 18
    assert "is whole" in installation.command("ledger", "verify")
    with psycopg.connect(pooled) as other:
        held = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()"
        assert other.execute(f"{held} WHERE locktype = 'advisory'").fetchone() == (0,)
