"""PostgreSQL on a real, small file system, which Foureyes can't see filling."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.harness.installation import Installation
from benchmarks.harness.person import PASSWORD
from benchmarks.harness.processes import until
from benchmarks.harness.servers import Postgres, Redis, scaled_settings
from tests.support.cast import Agent, body, call

pytestmark = [pytest.mark.long, pytest.mark.scaled_only]


class SmallPostgres(Postgres):
    def _command(self):
        # Not in its own folder, whose parents bubblewrap may be unable to list.
        script = 'echo $$ > pid && cp -a data /mnt/ && cd /mnt && touch filler && exec "$@"'
        mount = f"bwrap --unshare-user --dev-bind / / --size {80 * 2**20} --tmpfs /mnt".split()
        self._options["env"] = {"PATH": os.environ["PATH"]}
        return [*mount, "--die-with-parent", "sh", "-c", script, "sh", *super()._command()]

    @property
    def filler(self):
        return Path(f"/proc/{(self._folder / 'pid').read_text().strip()}/root/mnt/filler")


def test_it_refuses_new_work_and_damages_none(tmp_path):
    with (
        SmallPostgres() as postgres,
        Redis() as redis,
        Installation(tmp_path, scaled_settings(postgres, redis)) as server,
    ):
        server.command("user", "add", "reviewer", "--role", "reviewer", "--password-stdin", stdin=PASSWORD)
        key = server.command("agent", "add", "coder", "--owner", "reviewer")
        server.serve()
        coder, answered = Agent(server.url, key), []

        def submit():
            answer = coder.http.post("/proposals", json=body(actions=[call("note", {"n": len(answered)})]))
            answered.extend([answer.json()["id"]] if answer.status_code == 201 else [])
            return answer

        assert submit().status_code == 201
        with postgres.filler.open("r+b", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(2**20))
        (refusal,) = until(lambda: (answer := submit()).status_code != 201 and [answer], "a refusal")
        assert (refusal.status_code, refusal.json()["code"]) == (503, "disk_full"), refusal.text
        assert refusal.headers["Retry-After"] == "30"
        assert coder.reads({"id": answered[0]})["state"] == "pending"

        os.truncate(postgres.filler, 0)
        until(lambda: submit().status_code == 201, "a submission")
        listed = coder.http.get("/proposals", params={"limit": 200}).json()["proposals"]
        assert [each["id"] for each in listed] == answered
        assert "is whole" in server.command("ledger", "verify")
