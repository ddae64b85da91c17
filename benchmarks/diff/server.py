"""A fresh, warmed Foureyes process for each memory figure."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.diff.changes import Change, edited_source
from benchmarks.diff.staging import Agent, Invalid, base_files, commit_on_branch, timed_get
from benchmarks.harness.installation import Installation
from benchmarks.harness.repository import Repository


@dataclass(frozen=True)
class Server:
    agent: Agent
    reviewer: httpx.Client
    pid: int

    def peak_mib(self) -> float:
        """The process's own high-water mark, without the git commands that it runs."""
        status = Path(f"/proc/{self.pid}/status")
        found = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
        if found is None:
            raise Invalid("Peak memory is read from Linux's /proc. Elsewhere, use --only comparison.")
        return int(found[1]) / 1024


class Site:
    """One data folder, whose target holds the base of these changes."""

    def __init__(self, folder: Path, changes: Sequence[Change] = ()) -> None:
        self._folder, self._started = folder / "foureyes", 0
        self.repository = Repository(folder / "repository", {"README": "Simulated.\n", **base_files(changes)})
        foureyes = Installation(self._folder)
        self._key = foureyes.set_up(self.repository.path)
        foureyes.command("policy", "load", "-", stdin="version = 1\n")  # With no rules, all goes to review.

    def patch(self, change: Change) -> bytes:
        return commit_on_branch(self.repository, change).patch

    @contextmanager
    def fresh_server(self) -> Iterator[Server]:
        self._started += 1
        warm_up = new_files(edited_source(f"warm_{self._started}", 200, 1).after)
        with Installation(self._folder) as foureyes:
            pid = foureyes.serve().pid
            with closing(foureyes.reviewer().http) as reviewer:
                agent = Agent(foureyes.url, self._key)
                timed_get(reviewer, agent.submit(warm_up)[0])
                yield Server(agent, reviewer, pid)


def new_files(files: dict[str, str]) -> bytes:
    """A patch that adds these files."""
    parts = []
    for path, text in files.items():
        lines = text.splitlines(keepends=True)
        parts.append(f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n")
        parts += [f"@@ -0,0 +1,{len(lines)} @@\n", *(f"+{line}" for line in lines)]
    return "".join(parts).encode()
