"""A local copy of a target's branch. Only a cache: any machine rebuilds it from the remote."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from django.conf import settings

from approvals.connectors.errors import Refused, Unavailable
from approvals.connectors.git import process, upkeep
from approvals.connectors.git.remote import Remote, quote
from approvals.connectors.git.turns import turn
from approvals.connectors.model import Destination
from approvals.runtime.disk import DiskFull

_LOCAL_PATIENCE = 300  # Local work says nothing until it is done.
_NO_ROOM = re.compile(r"(^|\r)(fatal|error): .*(No space left|quota exceeded|Out of diskspace)", re.MULTILINE)
_DROPPED = "Foureyes's copy of the repository was dropped just now, and will be rebuilt."
_ahead: ContextVar[dict[tuple[Path, str], tuple["Mirror", Future[str]]]] = ContextVar("ahead")


class Damaged(Unavailable):
    pass


class Mirror:
    def __init__(self, destination: Destination, branch: str | None = None) -> None:
        self.remote = Remote(destination)
        self.branch = branch or destination.settings["branch"]
        self.object_format = destination.settings["object_format"]
        name = hashlib.sha256(f"{self.remote.url}\n{self.object_format}".encode()).hexdigest()[:32]
        self.path: Path = folder_of(destination.workspace) / f"{name}.git"
        self._met: tuple[int, int] | None = None

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        result = self.attempt(*args, stdin=stdin, env=env)
        if result.code:
            raise self.damaged(quote(result.err))
        return result.out

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> process.Result:
        self._met = self._met or self.identity()
        result = process.run(
            *args, env=process.environment(self.path, env), stdin=stdin, patience=_LOCAL_PATIENCE
        )
        if self.was_dropped:  # Or a commit that went with it would seem never to have landed.
            raise Unavailable(_DROPPED)
        return result

    def store(self, kind: str, data: bytes) -> str:
        """Writes a loose object, and returns its id. Starting git for each would take most of a commit's time."""
        raw = b"%s %d\0%s" % (kind.encode(), len(data), data)
        oid = hashlib.new(self.object_format, raw).hexdigest()
        folder = self.path / "objects" / oid[:2]
        try:
            folder.mkdir(exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=folder, prefix="tmp_obj_")  # gc clears these away.
            with os.fdopen(handle, "wb") as file:
                file.write(zlib.compress(raw, zlib.Z_BEST_SPEED))
            Path(draft).replace(folder / oid[2:])
        except OSError as error:
            cause = f"Foureyes's copy of the repository can't be written to: {error.strerror}."
            raise Unavailable(_DROPPED if self.was_dropped else cause) from error
        return oid

    @property
    def was_dropped(self) -> bool:
        return self._met is not None and self._met != self.identity()

    def identity(self) -> tuple[int, int] | None:
        """Changes when the folder is made anew."""
        try:
            head = (self.path / "HEAD").stat()
        except OSError:
            return None
        return head.st_ino, head.st_mtime_ns

    def fetch(self, branch: str | None = None) -> str:
        """Bring a branch, by default the mirror's own, up to date. Returns its head."""
        branch = branch or self.branch
        if begun := _ahead.get({}).pop((self.path, branch), None):
            fetcher, fetched = begun
            head, self._met = fetched.result(), fetcher._met
            return head
        return self.fetch_ref(f"refs/heads/{branch}")

    @contextmanager
    def fetching_ahead(self) -> Iterator[None]:
        """Begins now the first fetch of this branch that the block will ask for. Any later one is made anew."""
        fetched: Future[str] = Future()

        def fetch() -> None:
            try:
                fetched.set_result(self.fetch_ref(f"refs/heads/{self.branch}"))
            except BaseException as error:
                fetched.set_exception(error)

        (thread := threading.Thread(target=fetch, name="fetch", daemon=True)).start()
        token = _ahead.set({(self.path, self.branch): (self, fetched)})
        try:
            yield
        finally:
            _ahead.reset(token)
            thread.join()

    @property
    def last_fetched(self) -> str:
        return _local_ref(self.branch)

    def fetch_ref(self, ref: str) -> str:
        with turn(self.path.with_suffix(".lock")):
            try:
                return self._fetch(ref)
            except Damaged:
                return self._fetch(ref)

    def damaged(self, cause: str) -> Damaged:
        """Has the next fetch start afresh, and gives the error to raise."""
        self.path.with_suffix(".damaged").touch()
        return Damaged(f"Foureyes's copy of the repository is damaged, and will be rebuilt. {cause}")

    def _fetch(self, ref: str) -> str:
        self._met = None
        self._create()
        branch = ref.removeprefix("refs/heads/")
        local = _local_ref(branch)
        (self.path / f"{local}.lock").unlink(missing_ok=True)  # Left by a fetch that was killed.
        options = ("--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        refspec = f"+{ref}:{local}"
        result = self.remote.run("fetch", *options, "--", self.remote.url, refspec, git_dir=self.path)
        if "couldn't find remote ref" in result.err:
            raise Refused(f"The repository has no branch {branch!r}. Restore it, or change the target.")
        if result.code and _NO_ROOM.search(result.err):
            for part in self.path.glob("objects/*/tmp_*"):  # Or half a pack would keep the disk full.
                part.unlink(missing_ok=True)
            raise DiskFull("has no room for its copy of the repository")
        if result.code and (self.path.name in result.err or "refs/foureyes/" in result.err):
            raise self.damaged(quote(result.err))
        if result.code:
            raise self.remote.explain(result)
        self._met = self.identity()
        try:
            head = (self.path / local).read_text().strip()
            os.utime(self.path / local)
            upkeep.start_if_due(self.path)
        except FileNotFoundError as error:  # Someone has packed the refs, or deleted the folder.
            raise self.damaged("It lacks the branch that was just fetched.") from error
        return head

    def resolve(self, commit: str) -> str | None:
        """The full id of a commit named by hex digits, if the mirror holds it."""
        result = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{commit}}")
        return None if result.code else result.out.decode().strip()

    def holds(self, commit: str) -> bool:
        """By its full id. One that was stored a moment ago is found without starting git."""
        self._met = self._met or self.identity()
        with suppress(OSError):
            if (self.path / "objects" / commit[:2] / commit[2:]).stat().st_size:  # A power cut can empty it.
                return True
        return self.resolve(commit) is not None

    def is_sound_and_holds(self, commit: str) -> bool:
        """Ahead of a fetch, which would mend it."""
        return not self.path.with_suffix(".damaged").exists() and self.path.exists() and self.holds(commit)

    def contains(self, head: str, commit: str) -> bool:
        """Whether a commit is in the history of a head that was fetched."""
        if head == commit:
            return True
        result = self.attempt("merge-base", "--is-ancestor", "--end-of-options", commit, head)
        if result.code > 1 and self.resolve(commit):
            raise self.damaged(quote(result.err))
        return result.code == 0

    def first_on_branch(self, commits: Sequence[str]) -> str | None:
        head = self.fetch()
        listed = self.git("cat-file", "--batch-check", stdin="\n".join([*commits, ""]).encode()).decode()
        known = [line.split()[0] for line in listed.splitlines() if line.split()[1] == "commit"]
        elsewhere = self.git("rev-list", "--stdin", stdin="\n".join([*known, f"^{head}", ""]).encode())
        off_branch = set(elsewhere.decode().split())
        return next((commit for commit in known if commit not in off_branch), None)

    def _create(self) -> None:
        if (mark := self.path.with_suffix(".damaged")).exists():
            shutil.rmtree(self.path, ignore_errors=True)
            mark.unlink()
        if self.path.exists():
            return
        draft = self.path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = ("--quiet", "--bare", "--template=", f"--object-format={self.object_format}")
        self.git("init", *options, env={"GIT_DIR": str(draft)})
        draft.rename(self.path)


def folder_of(workspace: str) -> Path:
    return Path(settings.DATA_DIR, "mirrors", workspace)


def drop_all(folder: Path) -> None:
    """Each vanishes in one step, and never during a fetch."""
    with turn(folder / "dropping.lock"):
        for name in {path.stem for path in folder.iterdir() if path.is_dir()}:
            path = folder / f"{name}.git"
            with turn(path.with_suffix(".lock")):
                for remains in (path.with_suffix(".old"), path.with_suffix(".new")):
                    if remains.exists():
                        shutil.rmtree(remains)
                if path.exists():
                    shutil.rmtree(path.rename(path.with_suffix(".old")))


def _local_ref(branch: str) -> str:
    """One flat name for each branch, so that `a` and `a/b` can't clash here."""
    return f"refs/foureyes/{hashlib.sha256(branch.encode()).hexdigest()[:32]}"
