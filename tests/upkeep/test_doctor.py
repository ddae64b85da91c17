import json
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.db import connection
from django.utils import timezone

from approvals.accounts import workspaces
from approvals.proposals.models import Proposal
from benchmarks.harness.installation import Installation
from benchmarks.harness.mailpit import PASSWORD, USER
from benchmarks.harness.processes import free_port
from foureyes.doctor.examining import examine
from foureyes.environment import DATABASE
from foureyes.peers import MailServer
from ledger import guards
from tests.upkeep.copies import copy_data, files_in

pytestmark = pytest.mark.embedded_only


def faults(findings):
    """By check: its status, and all that it says. Each must name a remedy."""
    found = {}
    for each in findings:
        if each["status"] in ("warn", "fail"):
            assert each["remedy"], each
            assert "could not be checked" not in each["detail"]
            found[each["name"]] = (
                f"{found.get(each['name'], '')}{each['status']}: {each['detail']} {each['remedy']} "
            )
    return found


def examined():
    return faults({"name": name, **vars(finding)} for name, finding in examine(offline=False))


def doctor(foureyes):
    before = files_in(foureyes.folder)
    done = foureyes.attempt("doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if report["ok"] else 1, "")
    assert files_in(foureyes.folder) == before
    return report["ok"], faults(report["checks"])


def test_it_names_each_fault_of_a_running_set_up(team, agent, reviewer, repo, settings, mailpit, monkeypatch):
    # The tests' database has another name, and is made without migrations.
    monkeypatch.setattr("foureyes.folder_use.holds_data", lambda _: True)
    monkeypatch.setattr("foureyes.startup.migrations_due", lambda: 0)
    settings.PUBLIC_URL = team.url
    settings.MAIL = MailServer("127.0.0.1", mailpit.port, "none", "foureyes@example.com", USER, PASSWORD)
    assert {"admin", "checkpoints", "backups"} <= (first := examined().keys())
    team.add_member("admin", "admin")
    team.change_person("admin", email="admin@example.com")
    usual = examined().keys()
    assert first - usual == {"admin", "checkpoints"}
    assert not usual & {
        "public_url",
        "mail",
        "targets",
        "ledger",
        "credentials",
        "clock",
        "policy",
        "stuck_work",
    }
    assert mailpit.messages() == []

    reviewer.approves(agent.proposes())
    Proposal.objects.update(state_since=timezone.now() - timedelta(minutes=3))
    assert "fail: No worker has taken up 1 approved proposal" in examined()["stuck_work"]

    workspaces.pause_workspace(team.operator, paused=True)
    repo.path.rename(repo.path.with_name("away"))
    guards.remove(connection)
    settings.PUBLIC_URL = str(mailpit.api.base_url).rstrip("/")
    settings.MAIL = MailServer("127.0.0.1", free_port(), "none", "foureyes@example.com", "", "")
    an_hour_ago = timezone.now() - timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: an_hour_ago)
    found = examined()
    assert found.keys() - usual == {"pauses", "targets", "ledger", "public_url", "mail", "clock"}
    assert "`foureyes resume`" in found["pauses"]
    assert "fail: shop: The repository can't be reached" in found["targets"]

    other = Fernet.generate_key().decode()
    settings.ENCRYPTION_KEYS = settings.SIGNING_KEYS = lambda: [other]
    found = examined()
    assert "the target shop" in found["credentials"]
    assert "rotate-key --lost" in found["ledger"]


@pytest.mark.long
def test_it_changes_nothing_of_a_broken_folder(team, agent, tmp_path):
    data = copy_data(tmp_path / "foureyes" / "data")
    (data / "signing.key").unlink()
    (data / "encryption.key").write_text("not a key")
    (data / DATABASE).chmod(0o644)
    is_ok, found = doctor(Installation(tmp_path / "foureyes", {"PATH": str(tmp_path)}))
    assert not is_ok
    assert "encryption.key is damaged" in found["keys"]
    assert "signing.key is missing" in found["keys"]
    assert f"chmod go= {data / DATABASE}" in found["permissions"]
    assert "Install git 2.34" in found["git"]


@pytest.mark.long
def test_it_works_whatever_is_broken(team, agent, tmp_path):
    foureyes = Installation(tmp_path / "foureyes")
    is_ok, found = doctor(foureyes)
    assert (is_ok, "no folder" in found["data_folder"], "no database" in found["database"]) == (
        False,
        True,
        True,
    )

    data = copy_data(foureyes.folder / "data")
    assert doctor(foureyes)[0]
    foureyes.command("backup", tmp_path)
    assert "backups" not in doctor(foureyes)[1]
    assert (
        "FOUREYES_LEASE_SECONDS"
        in doctor(Installation(foureyes.folder, {"FOUREYES_LEASE_SECONDS": "x"}))[1]["settings"]
    )

    closed = f"127.0.0.1:{free_port()}"
    servers = {
        "DATABASE_URL": f"postgresql://me:hush-1414@{closed}/x",
        "REDIS_URL": f"redis://:hush-1414@{closed}/0",
    }
    found = doctor(Installation(foureyes.folder, servers))[1]
    assert "Check DATABASE_URL" in found["database"]
    assert "Check REDIS_URL" in found["redis"]
    assert "move-to-postgresql" in found["data_folder"]
    assert "hush-1414" not in str(found)

    (data / DATABASE).write_bytes(b"x" * 5000)
    assert "not a database" in doctor(foureyes)[1]["database"]
