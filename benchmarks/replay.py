"""Replays a repository's last commits as proposals, and checks each resulting tree against the original's.

Usage: python -m benchmarks.replay REPOSITORY [--count 200]
"""

import argparse
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from benchmarks.harness.installation import Installation
from benchmarks.harness.repository import git, git_bytes
from sandbox_bridge import ApiError, Client, git_change


def replay(source: Path, count: int, folder: Path) -> Counter[str]:
    """Each commit goes through the API, the review page, a decision and the worker. Stops at the first miss."""
    commits = git(
        source, "rev-list", "--first-parent", "--reverse", f"--max-count={count + 1}", "HEAD"
    ).split()
    remote = folder / "remote.git"
    git(folder, "init", "--quiet", "--bare", str(remote))
    git(remote, "fetch", "--quiet", "--no-tags", str(source), f"{commits[0]}:refs/heads/main")

    tally: Counter[str] = Counter()
    with Installation(folder / "foureyes") as foureyes:
        key = foureyes.set_up(remote)
        foureyes.command("policy", "load", "-", stdin="version = 1\n")  # With no rules, all goes to review.
        foureyes.serve()
        client, reviewer = Client(foureyes.url, key=key), foureyes.reviewer()
        for parent, commit in pairwise(commits):
            patch = git_bytes(source, "diff", "--binary", "--find-renames", parent, commit)
            title = git(source, "log", "-1", "--format=%s", commit)[:300] or commit
            try:
                proposal = client.propose(
                    title=title, justification=commit, actions=[git_change("shop", patch)]
                )
                reviewer.decide(reviewer.http.get(proposal.url), "approve")
                state = client.wait(proposal, timeout=120).state
            except ApiError as error:
                state = (
                    "refused as empty" if error.code == "empty_change" and not patch else f"refused: {error}"
                )
            same = git(remote, "rev-parse", "main^{tree}") == git(source, "rev-parse", f"{commit}^{{tree}}")
            tally[state if same else f"DIFFERENT TREE at {commit} ({state})"] += 1
            if not same:
                break
        print(foureyes.command("ledger", "verify"))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = replay(options.repository.resolve(), options.count, Path(folder))
    for result, times in tally.items():
        print(f"{times:5}  {result}")
    return 0 if tally and tally.keys() <= {"applied", "refused as empty"} else 1


if __name__ == "__main__":
    sys.exit(main())
