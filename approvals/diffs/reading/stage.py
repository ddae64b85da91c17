"""The base with the change so far laid over it, and the checks that the result is a tree."""

from bisect import bisect_left

from approvals.diffs.model import FOLDER, SUBMODULE, SYMLINK, BadChange, Edit, Entry, File, Reading, Tree
from approvals.diffs.reading.errors import empty, misfit, show, unsafe
from approvals.diffs.reading.gitmodules import check_gitmodules
from approvals.diffs.reading.limits import check_file_count, check_file_size, check_total_size
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.paths import check_entry, find_fault, is_gitmodules


class Stage:
    def __init__(self, base: Tree) -> None:
        self.object_format = base.object_format
        self._base = base
        self._entries: dict[bytes, Entry | None] = {}
        self._before: dict[bytes, File | None] = {}
        self._after: dict[bytes, File | None] = {}
        self._origins: dict[bytes, bytes | None] = {}
        self._size = 0

    def base_entry(self, path: bytes) -> Entry | None:
        if path not in self._entries:
            self._entries[path] = None if find_fault(path) else self._base.entry(path)
        return self._entries[path]

    def has(self, path: bytes) -> bool:
        if path in self._after:
            return self._after[path] is not None
        entry = self.base_entry(path)
        return entry is not None and entry.mode != FOLDER

    def get(self, path: bytes) -> File | None:
        return self._after[path] if path in self._after else self._original(path)

    def require(self, path: bytes) -> File:
        if file := self.get(path):
            return file
        if self.base_entry(path) and path not in self._after:
            raise misfit(f"{show(path)}: this is a folder.", "Name each file in it.")
        self._check_parents(path)
        raise misfit(f"{show(path)}: there is no such file.", "Check the path and the base commit.")

    def origin(self, path: bytes) -> bytes | None:
        """The base's path that the file now at `path` descends from."""
        return self._origins.get(path, path)

    def put(self, path: bytes, file: File | None, origin: bytes | None = None) -> None:
        self._original(path)
        replaced = self._after.get(path)
        size = len(file.data) if file else 0
        check_file_size(path, size)
        self._grow(size - (len(replaced.data) if replaced else 0))
        self._after[path], self._origins[path] = file, origin

    def finish(self, notes: Notes) -> Reading:
        edits = [Edit(path, self._before[path], after) for path, after in sorted(self._after.items())]
        edits = [edit for edit in edits if edit.before != edit.after]
        if not edits:
            raise empty("The change leaves every file as it is.")
        written = {edit.path: edit.after for edit in edits if edit.after}
        origins = {path: origin for path in written if (origin := self._origins[path]) and origin != path}
        renamed = {origin for origin in origins.values() if not self.has(origin)}
        check_file_count(len(edits) - len(renamed))
        self._check_tree(written)
        return Reading(edits, origins, notes.notices())

    def _original(self, path: bytes) -> File | None:
        if path not in self._before:
            entry, file = self.base_entry(path), None
            if entry and entry.mode == SUBMODULE:
                file = File(SUBMODULE, entry.oid.encode())
            elif entry and entry.mode != FOLDER:
                try:
                    file = File(entry.mode, self._base.read(entry.oid))
                except BadChange as error:
                    raise BadChange(error.code, f"{show(path)}: {error}") from None
                self._grow(len(file.data))
            self._before[path] = file
        return self._before[path]

    def _grow(self, size: int) -> None:
        self._size += size
        check_total_size(self._size)

    def _check_tree(self, written: dict[bytes, File]) -> None:
        paths = list(written)  # Sorted, so whatever lies below a path is found by bisection.
        for path, file in written.items():
            check_entry(path, file)
            if is_gitmodules(path):
                check_gitmodules(path, file.data)
            index = bisect_left(paths, path + b"/")
            if index < len(paths) and paths[index].startswith(path + b"/"):
                raise _blocked(paths[index], path, file.mode)
            if self._before[path] is not None:
                continue
            self._check_parents(path)
            if self.base_entry(path):
                for below in self._base.files_under(path):
                    if below not in self._after or self._after[below]:
                        problem = f"{show(path)}: this is a folder, which still holds {show(below)}."
                        raise misfit(problem, "Delete its files too, or use another path.")

    def _check_parents(self, path: bytes) -> None:
        end = path.find(b"/")
        while end > 0 and (entry := self.base_entry(parent := path[:end])):
            staged = self._after.get(parent, entry)
            if staged and staged.mode != FOLDER:
                raise _blocked(path, parent, staged.mode)
            end = path.find(b"/", end + 1)


def _blocked(path: bytes, parent: bytes, mode: str) -> BadChange:
    if mode == SYMLINK:
        return unsafe(path, f"the path passes through the symlink {show(parent)}", "Use the real path.")
    if mode == SUBMODULE:
        return unsafe(path, f"the path is inside the submodule {show(parent)}", "Change that repository.")
    return misfit(f"{show(path)}: {show(parent)} is a file, not a folder.", "Delete it, or use another path.")
