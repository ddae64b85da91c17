"""The server-side commands, as real processes."""

import json
import re
import sqlite3
import stat

import pytest

from benchmarks.harness.person import PASSWORD, Person
from sandbox_bridge import Client, git_change
from tests.support.cast import DENY_ALL, at_once


def propose(client, path):
    return client.propose(title=path, justification="x", actions=[git_change("shop", files={path: "x\n"})])


def test_commands_take_effect_in_a_running_server(installation, repo, tmp_path):
    installation.run()
    key = installation.set_up(repo.path)
    assert re.fullmatch(r"fek_[0-9a-f]{48}", key)
    client, reviewer = Client(installation.url, key=key), installation.reviewer()
    proposal = propose(client, "a.txt")
    reviewer.decide(reviewer.http.get(proposal.url), "approve")
    assert client.wait(proposal, timeout=60).applied

    # The push must leave the repository as readable to others as a colleague's would.
    assert (repo.path / "refs/heads/main").stat().st_mode == (repo.path / "HEAD").stat().st_mode

    policy = tmp_path / "policy.toml"
    policy.write_bytes(f"version = 1\n{DENY_ALL}".replace("\n", "\r\n").encode("utf-8-sig"))
    installation.command("policy", "load", policy)
    policy.write_text("version = 1\n[[rule]]\nname = 'all'\neffect = 'alow'\n")
    refused = installation.attempt("policy", "load", policy)
    assert (refused.returncode, "line 4" in refused.stderr) == (1, True)
    assert propose(client, "b.txt").state == "denied"

    report = json.loads(installation.command("report", "--json"))
    assert (report["approvals"], report["time_to_approve_seconds"].keys()) == (1, {"p50", "p90"})
    assert "is whole" in installation.command("ledger", "verify")


@pytest.mark.first_use
@pytest.mark.long
def test_first_uses_at_once_set_it_up_once(installation):
    outputs = at_once(*[lambda: installation.command("policy", "show")] * 3)
    assert len(set(outputs)) == 1
    assert "is whole: 2 entries" in installation.command("ledger", "verify")


@pytest.mark.embedded_only
@pytest.mark.first_use
def test_secrets_are_made_on_first_start_for_the_owner_alone(installation):
    installation.command("policy", "show")
    data = installation.folder / "data"
    assert {"secret.key", "encryption.key", "foureyes.sqlite3"} <= {path.name for path in data.iterdir()}
    private = [data, *(path for path in data.iterdir() if path.suffix != ".lock")]  # A lock is empty.
    assert [path.name for path in private if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert (data / "secret.key").read_text() != (data / "encryption.key").read_text()


@pytest.mark.embedded_only
def test_verify_exits_1_for_a_ledger_that_was_edited(installation):
    installation.command("workspace", "add", "second")
    with sqlite3.connect(installation.folder / "data" / "foureyes.sqlite3") as database:
        database.execute("DROP TRIGGER ledger_no_delete")
        database.execute("DELETE FROM ledger_entry WHERE id = (SELECT max(id) FROM ledger_entry)")
    broken = installation.attempt("ledger", "verify")
    assert (broken.returncode, "of second is broken at entry 1" in broken.stderr) == (1, True)
    assert installation.attempt("ledger", "verify", "--workspace", "default").returncode == 0


@pytest.mark.embedded_only
@pytest.mark.long
def test_a_person_without_a_password_gets_a_link(installation):
    installation.serve()
    link = installation.command("user", "add", "someone", "--role", "admin", "--role", "reviewer")
    person = Person(installation.url)
    assert person.submit(person.http.get(link), password=PASSWORD).url.path == "/"


@pytest.mark.embedded_only
@pytest.mark.long
def test_each_error_is_one_line(installation, tmp_path):
    installation.serve()
    (tmp_path / "file").touch()
    for args, variables, code, cause in [
        ("agent add coder --owner nobody", {}, 1, "no person named 'nobody'"),
        ("user add x --role admin --password-stdin", {}, 1, "too short"),
        ("user add x --role boss", {}, 2, "invalid choice"),
        ("target add shop --kind svn", {}, 1, "no kind 'svn'"),
        ("target add shop --kind git --set url=missing", {}, 1, "can't be reached"),
        ("target add shop --kind git --set url", {}, 2, "KEY=VALUE"),
        ("policy load missing.toml", {}, 1, "missing.toml: No such file"),
        ("policy load ~no-such-user/x", {}, 1, "no home folder"),
        (
            "report",
            {"DATABASE_URL": "postgresql://u:a/b#c@localhost/x", "REDIS_URL": "redis://"},
            1,
            "Percent-encode",
        ),
        ("report --workspace other", {}, 1, "no workspace 'other'"),
        ("worker", {}, 1, "has its own worker"),
        (f"serve --port {installation.port}", {}, 1, "already in use"),
        ("report", {"REDIS_URL": "redis://127.0.0.1:1"}, 1, "Set both"),
        ("report", {"FOUREYES_LEASE_SECONDS": "soon"}, 1, "FOUREYES_LEASE_SECONDS must be a number"),
        ("report", {"FOUREYES_ENCRYPTION_KEYS": "short"}, 1, "encryption key is damaged"),
        ("report", {"FOUREYES_DATA": str(tmp_path / "file")}, 1, "can't be used"),
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(installation, "env", installation.env | variables)
            done = installation.attempt(*args.split())
        assert (done.returncode, done.stdout, done.stderr.count("\n"), cause in done.stderr) == (
            code,
            "",
            1,
            True,
        ), done.stderr


@pytest.mark.first_use
@pytest.mark.also_scaled
def test_a_pause_or_a_check_in_the_wrong_place_is_refused(installation):
    assert installation.command("key", "new")
    for command in (["pause"], ["ledger", "verify"]):
        refused = installation.attempt(*command)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "There is no data in" in refused.stderr
