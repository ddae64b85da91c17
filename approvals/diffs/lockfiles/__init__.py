"""Summarise a changed lock file as packages added, removed and changed."""

from approvals.diffs.lockfiles.changes import PackageChange, package_changes

__all__ = ["PackageChange", "package_changes"]
