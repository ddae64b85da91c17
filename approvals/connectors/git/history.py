"""Reads a branch's commits and what each changed. However many there are, it takes a few git processes."""

import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from approvals.connectors.git import process
from approvals.connectors.git.mirror import Mirror
from approvals.connectors.model import Destination
from approvals.diffs.model import MAX_FILE_BYTES, SUBMODULE, Entry, File

Changes = dict[bytes, tuple[Entry | None, Entry | None]]  # By path: before and after.

_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
_TOO_LARGE = "large"  # In place of a mode, so that it equals no approved file.


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    dated: int  # By its committer, who can write any time.


class Words(NamedTuple):
    """Anyone's text."""

    author: str
    message: str


class History:
    """The branch as a line of first parents. Each step is a commit of that line, after all that it merged in."""

    def __init__(self, destination: Destination) -> None:
        self.mirror = Mirror(destination)
        self.head = self.mirror.fetch()
        listed = self.mirror.git("rev-list", "--topo-order", "--timestamp", "--parents", self.head).decode()
        rows = (line.split() for line in reversed(listed.splitlines()))
        self.commits = {id: Commit(id, tuple(parents), int(dated)) for dated, id, *parents in rows}
        self.line = [self.head]
        while parents := self.commits[self.line[-1]].parents:
            self.line.append(parents[0])
        self.line.reverse()
        self.step_of: dict[str, int] = {}
        for step, id in enumerate(self.line):
            self.step_of |= dict.fromkeys(self.ancestors(id, self.step_of.__contains__), step)
        self.steps: list[list[Commit]] = [[] for _ in self.line]
        for commit in self.commits.values():
            self.steps[self.step_of[commit.id]].append(commit)

    def is_on_line(self, id: str) -> bool:
        return id in self.step_of and self.line[self.step_of[id]] == id

    def ancestors(self, id: str, until: Callable[[str], bool] = lambda _: False) -> set[str]:
        """With the commit itself."""
        found, ahead = set(), [id]
        while ahead:
            if (id := ahead.pop()) not in found and not until(id):
                found.add(id)
                ahead += self.commits[id].parents
        return found

    def merged_by(self, merge: Commit) -> list[Commit]:
        """Those that it brought in and that were new to the branch, oldest first."""
        step = self.step_of[merge.id]
        had, has = (
            self.ancestors(id, lambda id: self.step_of[id] < step) for id in (merge.parents[0], merge.id)
        )
        return [each for each in self.steps[step] if each.id in has and each.id not in had and each != merge]

    def changes(self, commits: Iterable[Commit]) -> dict[str, Changes]:
        """Of each, against its first parent."""
        asked = "".join(" ".join([commit.id, *commit.parents[:1]]) + "\n" for commit in commits)
        return _parse(
            self.mirror.git("diff-tree", "--stdin", "--always", "--root", *_RAW, stdin=asked.encode())
        )

    def between(self, old: str, new: str) -> Changes:
        return _parse(b"\0" + self.mirror.git("diff-tree", *_RAW, old, new))[""]


class Objects:
    def __init__(self, git: "subprocess.Popen[bytes]", mirror: Mirror) -> None:
        assert git.stdout
        self._git, self._answer, self._mirror = git, git.stdout, mirror

    def file(self, entry: Entry | None) -> File | None:
        if entry is None:
            return None
        data = entry.oid.encode() if entry.mode == SUBMODULE else self._read(entry.oid)
        return File(_TOO_LARGE, entry.oid.encode()) if data is None else File(entry.mode, data)

    def words(self, commit: str) -> Words:
        headers, _, message = (self._read(commit) or b"").decode(errors="replace").partition("\n\n")
        author = next((line for line in headers.split("\n") if line.startswith("author ")), "")
        return Words(author.removeprefix("author ").rsplit(" ", 2)[0], message)

    def _read(self, oid: str) -> bytes | None:
        """None for one that is too large, which anyone can push, and which must not stop an audit."""
        if (size := process.ask(self._git, oid)) is None:
            raise self._mirror.damaged(f"It lacks the object {oid}.")
        left = size + 1
        if left <= MAX_FILE_BYTES + 1:
            return self._answer.read(left)[:-1]
        while left and (chunk := self._answer.read(min(left, 2**20))):
            left -= len(chunk)
        return None


@contextmanager
def open_objects(mirror: Mirror) -> Iterator[Objects]:
    with process.cat_file(mirror.path) as git:
        yield Objects(git, mirror)


def _parse(raw: bytes) -> dict[str, Changes]:
    found: dict[str, Changes] = {}
    changes: Changes = {}
    fields = iter(raw.split(b"\0")[:-1])
    for field in fields:
        if field.startswith(b":"):
            old_mode, new_mode, old, new, _ = field[1:].decode().split()
            changes[next(fields)] = _entry(old_mode, old), _entry(new_mode, new)
        else:
            changes = found[field.decode()] = {}
    return found


def _entry(mode: str, oid: str) -> Entry | None:
    return Entry(mode, oid) if int(mode) else None
