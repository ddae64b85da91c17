"""A local copy of a target's branch. Only a cache: any machine rebuilds it from the remote."""

import fcntl
import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from approvals.connectors.base import Destination, Refused, Unavailable
from approvals.connectors.git import process
from approvals.connectors.git.remote import Remote, quote

_LOCAL_PATIENCE = 300  # Local work says nothing until it is done.


class Mirror:
    def __init__(self, destination: Destination) -> None:
        self.remote = Remote(destination)
        self.branch = destination.settings["branch"]
        self.object_format = destination.settings["object_format"]
        name = hashlib.sha256(f"{self.remote.url}\n{self.object_format}".encode()).hexdigest()[:32]
        self.path: Path = settings.DATA_DIR / "mirrors" / destination.workspace / f"{name}.git"

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        result = self.attempt(*args, stdin=stdin, env=env)
        if result.code:
            raise Unavailable(f"git {args[0]} failed in Foureyes's mirror. {quote(result.err)}")
        return result.out

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> process.Result:
        return process.run(
            *args, env=process.environment(self.path, env), stdin=stdin, patience=_LOCAL_PATIENCE
        )

    def fetch(self, branch: str | None = None) -> str:
        """Bring a branch, by default the target's, up to date. Returns its head."""
        branch = branch or self.branch
        # One flat name for each branch, so that `a` and `a/b` can't clash here.
        local = f"refs/foureyes/{hashlib.sha256(branch.encode()).hexdigest()[:32]}"
        with self._turn():
            self._create()
            (self.path / f"{local}.lock").unlink(missing_ok=True)  # Left by a fetch that was killed.
            options = ("--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
            refspec = f"+refs/heads/{branch}:{local}"
            result = self.remote.run("fetch", *options, "--", self.remote.url, refspec, git_dir=self.path)
            if "couldn't find remote ref" in result.err:
                raise Refused(f"The repository has no branch {branch!r}. Restore it, or change the target.")
            if result.code:
                raise self.remote.explain(result)
            return self.git("rev-parse", "--verify", local).decode().strip()

    def resolve(self, commit: str) -> str | None:
        """The full id of a commit named by hex digits, if the mirror holds it."""
        result = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{commit}}")
        return None if result.code else result.out.decode().strip()

    def contains(self, head: str, commit: str) -> bool:
        """Whether a commit is in the history of a head that was fetched."""
        if head == commit:
            return True
        if self.resolve(commit) is None:
            return False
        result = self.attempt("merge-base", "--is-ancestor", commit, head)
        if result.code > 1:
            raise Unavailable(f"Foureyes's mirror can't be read. {quote(result.err)}")
        return result.code == 0

    def first_on_branch(self, commits: Sequence[str]) -> str | None:
        head = self.fetch()
        listed = self.git("cat-file", "--batch-check", stdin="\n".join([*commits, ""]).encode()).decode()
        known = [line.split()[0] for line in listed.splitlines() if line.split()[1] == "commit"]
        elsewhere = self.git("rev-list", "--stdin", stdin="\n".join([*known, f"^{head}", ""]).encode())
        off_branch = set(elsewhere.decode().split())
        return next((commit for commit in known if commit not in off_branch), None)

    def _create(self) -> None:
        if self.path.exists():
            return
        draft = self.path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = ("--quiet", "--bare", "--template=", f"--object-format={self.object_format}")
        self.git("init", *options, env={"GIT_DIR": str(draft)})
        draft.rename(self.path)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        deadline = time.monotonic() + settings.TARGET_TIMEOUT
        with self.path.with_suffix(".lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise Unavailable("An earlier fetch from the repository is still running.") from None
                    time.sleep(0.01)
            yield
