"""The checks of the database, and of what it holds."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone

from approvals.accounts import people, policies, workspaces
from approvals.accounts.models import Agent, Target, Workspace
from approvals.connectors.registry import action_types
from approvals.notify import checkpoints as witnesses
from approvals.notify.models import Channel
from approvals.runtime.errors import Problem
from approvals.runtime.text import count, duration, one_line
from foureyes import environment, folder_use, key_fit, startup
from foureyes.backups import making
from foureyes.doctor.findings import Finding, fail, listed, ok, skip, unless_any, warn
from ledger import audit, checkpoints, guards
from ledger.models import Entry, Log
from ledger.notes import CannotSign
from ledger.verifier import Broken, say_broken

LATEST_ENTRIES = 100
CLOCK_SKEW = timedelta(seconds=5)
BACKUP_EVERY = timedelta(days=2)
_RESTORE = "If it is damaged, `foureyes restore --replace FILE` brings a backup back."


def database() -> Iterator[Finding]:
    if settings.SCALED:
        remedy = "Check DATABASE_URL, and that PostgreSQL is up and takes connections from this machine."
    elif folder_use.holds_data(settings.DATA_DIR):
        remedy = f"Check its permissions and its disk. {_RESTORE}"
    else:
        remedy = "Set FOUREYES_DATA, or restore a backup. If this is a new set-up, `foureyes serve` makes it."
        yield fail(f"There is no database in {settings.DATA_DIR}.", remedy)
        return
    try:
        tables = connection.introspection.table_names()
        version = ".".join(map(str, connection.get_database_version()))
        with connection.cursor() as cursor:
            is_standby = (
                settings.SCALED and cursor.execute("SHOW transaction_read_only").fetchone()[0] == "on"
            )
    except DatabaseError as error:
        yield fail(f"It can't be read: {one_line(str(error)).rstrip('.')}.", remedy)
        return
    if is_standby:
        yield fail("It is read-only.", "Point DATABASE_URL at the primary.")
    else:
        yield ok(f"{connection.display_name} {version}, with {count(len(tables), 'table')}.")


def migrations() -> Iterator[Finding]:
    try:
        due = startup.migrations_due()
    except environment.BadSetting as newer:
        yield fail(str(newer), "Upgrade Foureyes, or restore a backup that this version made.")
        return
    if due or not Workspace.objects.exists():
        remedy = (
            "Any other command, such as `foureyes serve`, brings it up to date. Back up what it holds first."
        )
        yield fail(f"The database is not set up for this version: {count(due, 'migration')} to run.", remedy)
    else:
        yield ok("The database is up to date.")


def credentials() -> Iterator[Finding]:
    if names := key_fit.unopened():
        yield fail(
            f"No encryption key opens the secrets of {listed(names)}.",
            f"Put the right key back in encryption.key or {environment.ENCRYPTION_KEYS}. If it is lost, have an "
            "admin enter them again, and run `foureyes user reset-totp` for each person.",
        )
    else:
        yield ok("The encryption key opens every stored secret.")


def ledger() -> list[Finding]:
    said = (
        "Each is signed by the key at hand, and its latest entries hold. `foureyes ledger verify` checks all."
    )
    return unless_any(_ledger_faults(), said)


def _ledger_faults() -> Iterator[Finding]:
    if not guards.are_installed(connection):
        remedy = (
            "Run `foureyes ledger verify --since CHECKPOINT`, and restore a backup from before they went."
        )
        yield fail("The triggers that keep the ledger append-only are gone.", remedy)
    for workspace in Workspace.objects.order_by("name"):
        log = Log.objects.get(id=workspace.id)
        try:
            latest = log.entries.filter(index__gte=log.size - LATEST_ENTRIES, index__lt=log.size)
            audit.vouch_for(log.id, list(latest))
            checkpoints.at(log, log.size)
        except Broken as broken:
            said = say_broken(f"The ledger of {workspace.name}", broken)
            yield fail(said, f"Run `foureyes ledger verify`. {_RESTORE}")
        except CannotSign as refusal:
            yield fail(f"The ledger of {workspace.name} can't be signed.", str(refusal))


def clock() -> list[Finding]:
    return unless_any(_clock_faults(), f"It is {timezone.now():%Y-%m-%d %H:%M} UTC, and nothing disagrees.")


def _clock_faults() -> Iterator[Finding]:
    remedy = "Keep every machine's clock set by NTP. Leases, expiry and TOTP depend on it."
    for id, name in Workspace.objects.values_list("id", "name"):
        last = Entry.objects.filter(log=id).order_by("-index").values_list("time", flat=True).first()
        if last and (ahead := last - timezone.now()) > CLOCK_SKEW:
            yield fail(
                f"The last entry of {name} is {duration(ahead.total_seconds())} in the future.", remedy
            )
    if settings.SCALED:
        with connection.cursor() as cursor:
            before = timezone.now()
            theirs = cursor.execute("SELECT clock_timestamp()").fetchone()[0]
        if (apart := max(before - theirs, theirs - timezone.now())) > CLOCK_SKEW:
            yield fail(f"This clock and PostgreSQL's are {duration(apart.total_seconds())} apart.", remedy)


def policy() -> list[Finding]:
    return unless_any(_policy_faults(), "The rules in force are valid, and pass their own tests.")


def _policy_faults() -> Iterator[Finding]:
    for workspace in Workspace.objects.order_by("name"):
        remedy = f"Mend what `foureyes policy show{flag(workspace)}` prints, and load it."
        try:
            source = policies.current_policy(workspace.id).source.value
            _, rules = policies.check_policy(source.encode(), action_types())
        except Problem as problem:
            yield fail(f"The policy of {workspace.name} is not valid: {one_line(str(problem))}", remedy)
        else:
            for idle in policies.idle_budgets(workspace.id, rules):
                yield warn(f"In {workspace.name}: {idle}", remedy)


def admins() -> list[Finding]:
    faults = (
        warn(f"{each.name} has no admin.", f"Run `foureyes user add NAME --role admin{flag(each)}`.")
        for each in Workspace.objects.order_by("name")
        if not people.has_admin(each.id, accepted=True)
    )
    return unless_any(faults, "Every workspace has one.")


def pauses() -> list[Finding]:
    return unless_any(_pauses(), "Nothing is paused.")


def _pauses() -> Iterator[Finding]:
    for workspace in Workspace.objects.order_by("name"):
        resume = f"When it may go on, run `foureyes resume{flag(workspace)}"
        if workspaces.is_paused_by_restore(workspace):
            remedy = f"Redo what the backup lacks, as docs/backups.md lists it. {resume}`."
            yield warn(
                f"All work in {workspace.name} is paused, since it was restored from a backup.", remedy
            )
        elif workspace.paused:
            yield warn(f"All work in {workspace.name} is paused.", f"{resume}`.")
        for noun, rows in (("agent", Agent.objects), ("target", Target.objects)):
            for name in rows.filter(workspace=workspace, paused=True, retired=False).values_list(
                "name", flat=True
            ):
                yield warn(f"The {noun} {name} is paused.", f"{resume} --{noun} {name}`.")


def witnessed() -> list[Finding]:
    faults = (
        warn(
            f"No checkpoint of {each.name} leaves this server, so nobody could show that its ledger was rewritten.",
            f"Run `foureyes channel add NAME --kind webhook --url URL{flag(each)}`, or set up mail to an auditor.",
        )
        for each in Workspace.objects.order_by("name")
        if not witnesses.is_witnessed(each.id)
    )
    return unless_any(faults, "Every ledger's checkpoints go to a channel or a person.")


def channels() -> list[Finding]:
    faults = (
        warn(
            f"The channel {each.name} is {'off' if each.off else 'failing'}: {each.off or each.error}",
            f"Mend it, then run `foureyes channel {'enable' if each.off else 'test'} {each.name}"
            f"{flag(each.workspace)}`.",
        )
        for each in Channel.objects.filter(member=None).select_related("workspace").order_by("name")
        if each.is_failing
    )
    return unless_any(faults, "None is failing.")


def backups() -> Iterator[Finding]:
    note, remedy = settings.DATA_DIR / making.LAST, "Run `foureyes backup FOLDER` from a daily timer."
    if settings.SCALED:
        yield skip("PostgreSQL's backups can't be seen from here.")
    elif not note.exists():
        yield warn("No backup of this folder has been made.", remedy)
    else:
        detail = f"The last was made {duration(age := time.time() - note.stat().st_mtime)} ago."
        yield warn(detail, remedy) if age > BACKUP_EVERY.total_seconds() else ok(detail)


def flag(workspace: Workspace) -> str:
    return "" if workspace.name == "default" else f" --workspace {workspace.name}"
