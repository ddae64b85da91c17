"""Turns changes into commits on one base, and submits their patches to Foureyes."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import httpx

from benchmarks.diff.changes import Change
from benchmarks.harness.repository import Repository, git, git_bytes, write_files
from sandbox_bridge import git_change


class Invalid(Exception):
    """A figure could not be taken, or would not mean what the table says."""


@dataclass(frozen=True)
class Commit:
    change: Change
    id: str
    patch: bytes


def base_files(changes: Sequence[Change]) -> dict[str, str]:
    return {path: text for change in changes for path, text in change.before.items()}


def commit_on_branch(repository: Repository, change: Change) -> Commit:
    """In the clone alone. Main stays still, so that no proposal is overtaken."""
    clone, branch = repository.clone, f"change/{min(change.after).partition('/')[0]}"
    git(clone, "switch", "--quiet", "--create", branch, "main")
    write_files(clone, change.after)
    git(clone, "commit", "--quiet", "--all", "--message=A simulated change")
    counts = (line.split()[:2] for line in git(clone, "diff", "--numstat", "main", branch).splitlines())
    if (lines := sum(int(added) + int(removed) for added, removed in counts)) != change.lines:
        raise Invalid(f"Git finds {lines:,} changed lines in {branch}, not {change.lines:,}.")
    return Commit(change, git(clone, "rev-parse", branch), git_bytes(clone, "diff", "main", branch))


class Agent:
    """Plain HTTP, so that only the request is timed, and nothing is retried."""

    def __init__(self, url: str, key: str) -> None:
        self._http = httpx.Client(base_url=f"{url}/api/v1", timeout=300, trust_env=False)
        issued = self._http.post("/tokens", headers={"Authorization": f"Bearer {key}"}).raise_for_status()
        self._http.headers["Authorization"] = f"Bearer {issued.json()['token']}"

    def post(self, patch: bytes) -> tuple[httpx.Response, float]:
        claim = {"title": "A simulated change", "justification": "To be timed."}
        body = json.dumps({**claim, "actions": [asdict(git_change("shop", patch))]}).encode()
        start = time.perf_counter()
        answer = self._http.post("/proposals", content=body, headers={"Content-Type": "application/json"})
        return answer, time.perf_counter() - start

    def submit(self, patch: bytes) -> tuple[str, float]:
        """The review page's address, and the seconds that the submission took."""
        answer, seconds = self.post(patch)
        if answer.status_code != 201 or answer.json()["state"] != "pending":
            raise Invalid(f"Foureyes did not queue a change: {answer.status_code} {answer.text[:300]}")
        return answer.json()["url"], seconds


def timed_get(http: httpx.Client, url: str) -> tuple[httpx.Response, float]:
    """Until the answer's last byte."""
    start = time.perf_counter()
    answer = http.get(url, follow_redirects=False)
    return answer.raise_for_status(), time.perf_counter() - start
