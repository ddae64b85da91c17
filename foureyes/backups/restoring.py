"""Puts a backup in place. It is made safe in a folder apart, so the data folder never holds it as it was."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from approvals.runtime import disk
from approvals.runtime.errors import Problem
from foureyes import environment, folder_use, startup
from foureyes.backups import archive, files

MEMORY = "checkpoints"
_SESSIONS_KEY = environment.SECRETS["FOUREYES_SECRET_KEY"]
_KEY_FILES = [environment.SECRETS[variable] for variable in archive.KEYS]


@contextmanager
def staged(reader: archive.Reader, parent: Path) -> Iterator[Path]:
    """Starts Django on the unpacked backup, brought up to this version, with the data folder's keys if it has none."""
    home, needed = environment.data_dir(), sum(member.size for member in reader.manifest.files.values())
    with files.scratch(parent) as folder:
        if (room := disk.Room.at(parent)).total and room.free < needed:
            raise Problem(
                "no_room",
                f"The backup unpacks to {files.megabytes(needed)}, and {parent} has "
                f"{files.megabytes(room.free)} free. Make room.",
            )
        reader.unpack(folder)
        for name in _KEY_FILES:
            if not (folder / name).exists() and (home / name).exists():
                shutil.copy(home / name, folder / name)
        os.environ["FOUREYES_DATA"] = str(folder)
        try:
            startup.load()
            _require_as_listed(reader.manifest)
            startup.bring_up_to_date()
            yield folder
        finally:
            os.environ["FOUREYES_DATA"] = str(home)


def put_in_place(staging: Path, home: Path) -> Path | None:
    """Returns where what was in the way has gone. The database comes last, so an interruption leaves none."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("PRAGMA journal_mode=DELETE")  # Which leaves all of it in the one file.
    connection.close()
    keys = [name for name in _KEY_FILES if (staging / name).exists() and _differ(staging / name, home / name)]
    # Mirrors may hold what was erased after the backup, and nothing would now clear them.
    shutil.rmtree(home / "mirrors", ignore_errors=True)
    (mark := home / folder_use.RESTORING).touch()  # Or a start half way would make an empty Foureyes.
    files.sync(home)
    aside = set_aside(home, [*folder_use.DATABASE_FILES, *keys, MEMORY, folder_use.MOVED])
    if not (home / _SESSIONS_KEY).exists():
        keys.append(_SESSIONS_KEY)
    for name in [*keys, MEMORY, environment.DATABASE]:
        if (staging / name).exists():
            files.sync(staging / name)
            (staging / name).rename(home / name)
            files.sync(home)
    mark.unlink()
    files.sync(home)
    return aside


def set_aside(home: Path, names: list[str]) -> Path | None:
    if not (present := [name for name in names if (home / name).exists()]):
        return None
    aside = home / f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    aside.mkdir(mode=0o700)
    for name in present:
        (home / name).rename(aside / name)
    files.sync(aside)
    files.sync(home)
    return aside


def _require_as_listed(manifest: archive.Manifest) -> None:
    """Ahead of migrating, which would make an empty Foureyes of any other database."""

    from django.db import DatabaseError, connection

    from foureyes.backups.making import heads

    try:
        connection.ensure_connection()
        found = heads(connection.connection)
    except (DatabaseError, sqlite3.Error) as error:
        raise archive.BadBackup(f"The backup's database is not one of this Foureyes: {error}.") from error
    if found != manifest.ledgers:
        raise archive.BadBackup("The backup's database does not hold the ledgers that its manifest lists.")


def _differ(new: Path, old: Path) -> bool:
    return not old.exists() or new.read_text().split() != old.read_text().split()
