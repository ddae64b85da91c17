"""Apply sections in turn.

Within one git diff, every rename and copy reads the tree as it was before the diff, which is how a swap
works. Joined diffs build on one another instead. So changes are held back, and settle on the stage when a
section comes that one diff couldn't hold.
"""

from approvals.diffs.model import SUBMODULE, SYMLINK, File, Reading, Tree
from approvals.diffs.reading.content import Patcher
from approvals.diffs.reading.errors import misfit, show
from approvals.diffs.reading.limits import Budget, check_total_size
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.prefixes import find_paths
from approvals.diffs.reading.sections import Paths, Section
from approvals.diffs.reading.stage import Stage


class Series:
    def __init__(self, base: Tree, budget: Budget) -> None:
        self._stage = Stage(base)
        self._notes = Notes()
        self._patcher = Patcher(base.object_format, self._notes, budget)
        self._written: dict[bytes, tuple[File, bytes | None]] = {}  # With the origin of each.
        self._removed: dict[bytes, str] = {}  # With the action that removed each.
        self._arrivals: set[bytes] = set()  # Paths that must be free once the removals are done.
        self._settled: set[bytes] = set()  # What earlier diffs of the same commit changed.
        self._held_bytes = 0

    @property
    def doubts(self) -> int:
        return len(self._notes) + self._patcher.stale

    def apply_commit(self, sections: list[Section]) -> None:
        self._settled.clear()
        for section, paths in zip(sections, find_paths(sections, self._stage, self._notes), strict=True):
            if section.style == "envelope" or self._builds_on_held(section, paths):
                self._settle()
            self._apply(section, paths)
        self._settle()

    def finish(self, notes: Notes) -> Reading:
        self._patcher.finish()
        merged = Notes()
        merged.extend(notes)
        merged.extend(self._notes)
        return self._stage.finish(merged)

    def _builds_on_held(self, section: Section, paths: Paths) -> bool:
        if paths.new in self._written:
            return True
        if section.action == "create":
            return False
        if section.action in ("modify", "delete"):
            return paths.old in self._removed
        if paths.old not in self._written:
            return section.action == "rename" and paths.old in self._removed
        source = self._stage.get(paths.old)
        if source is None:
            return True
        if self._patcher.is_version(source, section.old_hash):
            return False
        if self._patcher.is_version(self._written[paths.old][0], section.old_hash):
            return True
        # One diff may copy a file that it edits, or move one that it replaces, but never moves one it edits.
        return section.action == "rename" and (paths.old not in self._arrivals or paths.old in self._removed)

    def _apply(self, section: Section, paths: Paths) -> None:
        creates = section.action == "create" or self._creates_unannounced(section, paths)
        before = None if creates else self._stage.require(paths.old)
        again = paths.old in self._settled
        after = self._patcher.apply(paths.new, section, before, again=again)
        if again or paths.new in self._settled or (creates and self._is_remade(paths.new, after)):
            message = "The patch changes this file more than once. The net change is shown."
            self._notes.add("same-file-twice", message, paths.new)
        if section.action in ("delete", "rename"):
            self._removed[paths.old] = section.action
        if after:
            if creates or paths.old != paths.new:
                self._arrivals.add(paths.new)
            self._written[paths.new] = after, None if creates else self._stage.origin(paths.old)
            self._held_bytes += len(after.data)
            check_total_size(self._held_bytes)

    def _creates_unannounced(self, section: Section, paths: Paths) -> bool:
        if section.action != "modify" or section.style == "envelope" or self._stage.has(paths.old):
            return False
        if section.old_hash or len(section.hunks) != 1 or section.hunks[0].old() or section.hunks[0].start:
            return False
        self._notes.repaired("The header doesn't say that the file is new.", paths.new)
        return True

    def _is_remade(self, path: bytes, after: File | None) -> bool:
        """Deleted and then created, other than as git writes a change of type."""
        before = self._stage.get(path) if self._removed.get(path) == "delete" else None
        if before is None or after is None:
            return False
        return before.mode == after.mode or not {before.mode, after.mode} & {SYMLINK, SUBMODULE}

    def _settle(self) -> None:
        for path in sorted(self._arrivals - self._removed.keys()):
            if self._stage.has(path):
                raise misfit(
                    f"{show(path)}: the patch adds this file, but it exists already.",
                    "Patch the existing file, or delete it first.",
                )
        for path in self._removed:
            self._stage.put(path, None)
        for path, (file, origin) in self._written.items():
            self._stage.put(path, file, origin)
        self._settled.update(self._removed, self._written)
        self._written, self._removed, self._arrivals, self._held_bytes = {}, {}, set(), 0
