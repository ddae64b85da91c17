"""Count a reading against its limits as it goes, so that a refusal comes early."""

from approvals.diffs.model import MAX_CHANGED_LINES, MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES
from approvals.diffs.reading.errors import show, too_large

MAX_PATCH_BYTES = MAX_TOTAL_BYTES * 3 // 2  # Base 85 takes 67 bytes to carry 52.
MAX_PATCH_LINES = 3_000_000
MAX_PROSE_LINES = 100_000
MAX_SECTIONS = 4 * MAX_FILES  # A series may return to a file.
# Each return to a file passes over all of it, so a short patch could otherwise ask for endless work.
MAX_WORK = 4 * MAX_TOTAL_BYTES
_LINE_COST = 16


def check_patch_size(patch: bytes) -> None:
    if len(patch) > MAX_PATCH_BYTES:
        raise too_large(f"The patch is over {MAX_PATCH_BYTES >> 20} MiB.")
    if patch.count(b"\n") > MAX_PATCH_LINES:
        raise too_large(f"The patch has over {MAX_PATCH_LINES:,} lines.")


def check_file_size(path: bytes, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise too_large(f"{show(path)}: the file is over {MAX_FILE_BYTES >> 20} MiB.", "Leave it out.")


def check_total_size(size: int) -> None:
    if size > MAX_TOTAL_BYTES:
        raise too_large(f"The files, before and after, come to over {MAX_TOTAL_BYTES >> 20} MiB.")


def check_file_count(count: int) -> None:
    if count > MAX_FILES:
        raise too_large(f"The change touches over {MAX_FILES:,} files.")


class Budget:
    def __init__(self) -> None:
        self._sections = self._changed_lines = self._prose_lines = self._work = 0

    def count_section(self) -> None:
        self._sections += 1
        if self._sections > MAX_SECTIONS:
            raise too_large(f"The patch has over {MAX_SECTIONS:,} file headers or commits.")

    def count_changed_lines(self, count: int) -> None:
        self._changed_lines += count
        if self._changed_lines > MAX_CHANGED_LINES:
            raise too_large(f"The patch adds and removes over {MAX_CHANGED_LINES:,} lines.")

    def count_prose_line(self) -> None:
        self._prose_lines += 1
        if self._prose_lines > MAX_PROSE_LINES:
            raise too_large(f"Over {MAX_PROSE_LINES:,} lines are outside any diff.", "Send the diff alone.")

    def spend(self, size: int, lines: int = 0) -> None:
        self._work += size + lines * _LINE_COST
        if self._work > MAX_WORK:
            raise too_large(
                "The patch passes over too much text.", "Send the net change as one diff, or split it."
            )
