"""Warn of a lock file that changes what is downloaded in a way that its versions don't explain."""

from approvals.diffs.checks.change import Findings, join_some
from approvals.diffs.lockfiles import package_changes
from approvals.diffs.model import FileDiff


def check_packages(diff: FileDiff) -> Findings:
    if names := [change.name[:100] for change in package_changes(diff) or () if change.suspect]:
        yield "package-source", f"The download address or hash changes unexpectedly for {join_some(names)}."
