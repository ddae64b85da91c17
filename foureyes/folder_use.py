"""Who may use an embedded data folder: any number of commands, or one restore or move."""

import fcntl
from pathlib import Path
from typing import IO

from foureyes.environment import DATABASE, BadSetting

MOVED = "moved-to-postgresql"  # Left by a move. It names where to.
RESTORING = "restore-under-way"  # Left behind only by a restore that was interrupted.
DATABASE_FILES = [f"{DATABASE}{ending}" for ending in ("", "-wal", "-shm", "-journal")]
_LOCK = "in-use.lock"
_held: dict[Path, IO[str]] = {}  # Until the process ends.


def holds_data(folder: Path) -> bool:
    return any((folder / name).exists() and (folder / name).stat().st_size for name in DATABASE_FILES)


def share(folder: Path) -> None:
    if folder not in _held and not _take(folder, fcntl.LOCK_SH):
        raise BadSetting(f"A restore or a move is under way in {folder}. Wait for it to end.")


def have_alone(folder: Path) -> None:
    if not _take(folder, fcntl.LOCK_EX):
        raise BadSetting(
            f"A Foureyes server or command is using {folder}, so nothing was changed. Stop it first."
        )


def require_in_place(folder: Path) -> None:
    if (folder / RESTORING).exists():
        raise BadSetting(
            f"A restore into {folder} was interrupted. Run `foureyes restore --replace` again. What it was replacing "
            "is in that folder, or under before-restore-* there."
        )
    if (note := folder / MOVED).exists():
        raise BadSetting(
            f"This data was moved to the PostgreSQL database {note.read_text().strip()}. Set DATABASE_URL and "
            f"REDIS_URL to use it there. Only if that never served, delete {note} to go back to {DATABASE}."
        )


def _take(folder: Path, kind: int) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / _LOCK).open("a+")
    except OSError as error:
        raise BadSetting(f"The data folder {folder} can't be used: {error.strerror}.") from error
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return False
    _held[folder] = lock
    return True
