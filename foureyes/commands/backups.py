"""`backup`, `restore` and `move-to-postgresql`. The last two start Django themselves, once it is safe to."""

import signal
import sqlite3
import sys
import tempfile
from argparse import Namespace
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from approvals.runtime.errors import Problem
from approvals.runtime.text import count
from foureyes import environment, folder_use, startup
from foureyes.backups import archive, files, restoring
from foureyes.commands.offline import progress_bar

_IN_PLACE = "run `foureyes restore --in-place` before anything else uses it"


def backup(options: Namespace) -> None:
    if environment.scaled_urls():
        raise Problem("scaled", f"Back PostgreSQL up with pg_dump. After a pg_restore, {_IN_PLACE}.")
    if not folder_use.holds_data(folder := environment.data_dir()):  # Or a timer would save an empty one.
        raise Problem("no_data", f"There is no data in {folder} to back up. Set FOUREYES_DATA.")
    if options.file == "-" and sys.stdout.isatty():
        raise Problem("terminal", "A backup is not for a terminal. Name a file, or pipe it to a program.")
    if options.file.endswith("/") and not (place := environment.expand(options.file)).is_dir():
        # A path forgets its last slash, and each day's backup would then replace the one before.
        raise Problem("no_folder", f"There is no folder {place}. Make it first.")
    _tidy_up_when_stopped()
    startup.load()  # It migrates nothing, so a new version can save the data as the old one left it.
    from foureyes.backups import making

    if options.file == "-":
        where, manifest = "standard output", making.to_stream(sys.stdout.buffer, with_keys=options.keys)
    else:
        path, manifest = making.to_file(environment.expand(options.file), with_keys=options.keys)
        where = f"{path} ({files.megabytes(path.stat().st_size)})"
        print(path)
    _say(f"Backed up {_contents(manifest)} to {where}.")
    if len(manifest.files) > 1:
        _say(
            "It holds the keys, so whoever has it can read targets' credentials. Keep it as you would those."
        )
    if lacking := [name for name in archive.NAMES if name not in manifest.files]:
        _say(f"It lacks {' and '.join(lacking)}, which a restore needs. Keep a copy elsewhere.")


def restore(options: Namespace) -> None:
    if options.in_place:
        if options.replace or options.check:
            raise Problem("invalid_request", "--replace and --check are for a backup's file.")
        _restore_in_place(options)
        return
    if environment.scaled_urls():
        raise Problem(
            "scaled",
            "A backup's file restores an embedded server, so unset DATABASE_URL and REDIS_URL. For PostgreSQL, "
            f"use pg_restore, and {_IN_PLACE}.",
        )
    _tidy_up_when_stopped()
    source = (
        nullcontext(sys.stdin.buffer) if options.file == "-" else environment.expand(options.file).open("rb")
    )
    with source as file:
        (_check if options.check else _restore)(archive.Reader(file), options)


def move(options: Namespace) -> None:
    folder = environment.data_dir()
    if not environment.scaled_urls():
        raise Problem("embedded", "Set DATABASE_URL to an empty PostgreSQL database, and REDIS_URL too.")
    if not folder_use.holds_data(folder):
        raise Problem("no_data", f"There is no data in {folder} to move. Set FOUREYES_DATA.")
    folder_use.have_alone(folder)
    folder_use.require_in_place(folder)
    startup.load()
    from foureyes.backups import moving

    try:
        with progress_bar() as progress:
            moved = moving.move(folder, verify=options.verify, progress=progress)
    except sqlite3.Error as error:
        raise Problem(
            "bad_source", f"{environment.DATABASE} can't be read: {error}. Nothing was moved."
        ) from error
    _say(
        f"Moved {count(moved.rows, 'row')} in {count(moved.tables, 'table')}"
        f"{', and verified every ledger' if options.verify else ''}.",
        "Start `foureyes serve` and `foureyes worker` with these settings and the same keys.",
        f"{folder / environment.DATABASE} is as it was, and will not be served. Delete it once you are content: "
        "erasures no longer reach it.",
    )


def _restore(reader: archive.Reader, options: Namespace) -> None:
    home = environment.data_dir()
    folder_use.have_alone(home)
    if folder_use.holds_data(home) and not options.replace:
        raise Problem(
            "has_data",
            f"{home} holds data already, so nothing was changed. Add --replace to set that aside, or name "
            "an empty folder in FOUREYES_DATA.",
        )
    with restoring.staged(reader, home) as staging:
        _require_keys(options)
        lines = _take_precautions(options, reader.manifest.made_at)
        _sign_anew()
        aside = restoring.put_in_place(staging, home)
    _say(f"Restored the backup of {_when(reader.manifest.made_at)} to {home}.", *lines)
    if aside:
        _say(f"What the folder held is in {aside}.")


def _restore_in_place(options: Namespace) -> None:
    home, is_scaled = environment.data_dir(), bool(environment.scaled_urls())
    if not is_scaled:
        if not folder_use.holds_data(home):
            raise Problem("no_data", f"There is no data in {home}. Put the database back first.")
        folder_use.have_alone(home)
    startup.load()
    from foureyes.backups import postgresql

    if is_scaled:
        postgresql.require_filled_and_idle()
    startup.bring_up_to_date()
    _require_keys(options)
    lines = _take_precautions(options, None)
    aside = restoring.set_aside(home, [restoring.MEMORY])
    _sign_anew()
    _say("Recorded that the database was restored.", *lines)
    if aside:
        _say(f"The checkpoints that this machine last signed are in {aside}.")
    if is_scaled:
        _say(
            f"On every other machine, move {restoring.MEMORY}/ out of the data folder, or it will sign no more."
        )


def _check(reader: archive.Reader, options: Namespace) -> None:
    with restoring.staged(reader, Path(tempfile.gettempdir())):
        from approvals.accounts.models import Workspace
        from approvals.proposals import integrity
        from ledger.verifier import Broken, say_broken

        _require_keys(options)
        for workspace in Workspace.objects.all():
            try:
                with progress_bar() as progress:
                    integrity.verify(workspace.id, progress=progress)
            except Broken as broken:
                said = say_broken(f"In the backup, the ledger of {workspace.name}", broken)
                raise Problem("ledger_broken", said) from broken
    manifest = reader.manifest
    print(f"The backup of {_when(manifest.made_at)} is whole: {_contents(manifest)}. Nothing was restored.")


def _require_keys(options: Namespace) -> None:
    from foureyes import key_fit

    lacking = ["signing.key"] * bool(key_fit.unsigned()) + ["encryption.key"] * bool(key_fit.unopened())
    if lacking and not options.lost_keys:
        raise Problem(
            "wrong_keys",
            f"This data needs the {' and '.join(lacking)} of its time, so it was not restored. Give keys in the "
            "data folder or in their variables. If they are gone for good, add --lost-keys.",
        )
    if lacking:
        _say(
            f"Going on without its {' and '.join(lacking)}. Afterwards, `foureyes doctor` names the remedies."
        )


def _take_precautions(options: Namespace, made_at: datetime | None) -> list[str]:
    from foureyes.backups import precautions

    with progress_bar() as progress:
        done = precautions.take(made_at=made_at, ask_targets=not options.offline, progress=progress)
    return [
        *(
            f"The workspace {each.workspace} is paused, and entry {each.entry} records the restore."
            + (
                f" Of its unfinished proposals, {each.work['landed']:,} had landed, {each.work['untouched']:,} had "
                f"not, and {each.work['unknown']:,} must be settled on the Worker page."
            )
            * bool(each.work)
            for each in done
        ),
        "Tokens, sessions, one-time links and recovery codes no longer work.",
        "All else that happened after the backup is forgotten. Before `foureyes resume`, do again any removal of "
        "a person, revocation of a key, demotion, change of policy, rejection and erasure.",
    ]


def _sign_anew() -> None:
    """So that this machine again has a history that it must not contradict."""
    from ledger import checkpoints
    from ledger.models import Log
    from ledger.notes import CannotSign

    for log in Log.objects.all():
        try:
            checkpoints.publish(log)
        except CannotSign as refusal:
            _say(str(refusal))


def _contents(manifest: archive.Manifest) -> str:
    entries = sum(head.size for head in manifest.ledgers.values())
    return f"{count(len(manifest.ledgers), 'workspace')} with {entries:,} ledger entries"


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def _tidy_up_when_stopped() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
