"""Collect the warnings about a reading, each said once."""

from approvals.diffs.model import Notice

_HUNKS_LISTED = 5


class Notes:
    def __init__(self) -> None:
        self._hunks: dict[Notice, set[int]] = {}

    def __len__(self) -> int:
        return len(self._hunks)

    def __contains__(self, code: str) -> bool:
        return any(notice.code == code for notice in self._hunks)

    def add(self, code: str, message: str, path: bytes | None = None, hunk: int | None = None) -> None:
        hunks = self._hunks.setdefault(Notice(code, message, path), set())
        if hunk is not None:
            hunks.add(hunk)

    def repaired(self, message: str, path: bytes | None = None, hunk: int | None = None) -> None:
        self.add("repaired", message, path, hunk)

    def extend(self, other: "Notes") -> None:
        for notice, hunks in other._hunks.items():
            self._hunks.setdefault(notice, set()).update(hunks)

    def notices(self) -> list[Notice]:
        return [Notice(n.code, _list(hunks) + n.message, n.path) for n, hunks in self._hunks.items()]


def _list(hunks: set[int]) -> str:
    if not hunks:
        return ""
    listed = ", ".join(map(str, sorted(hunks)[:_HUNKS_LISTED]))
    more = f" and {len(hunks) - _HUNKS_LISTED:,} more" if len(hunks) > _HUNKS_LISTED else ""
    return f"{'Hunks' if len(hunks) > 1 else 'Hunk'} {listed}{more}: "
