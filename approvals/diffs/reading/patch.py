"""Read a patch: unwrap it, cut it into commits, parse each, and apply them all or none."""

from approvals.diffs.model import BadChange, Reading, Tree
from approvals.diffs.reading.commits import split_commits
from approvals.diffs.reading.errors import empty, malformed
from approvals.diffs.reading.limits import Budget, check_total_size
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.packaging import unwrap
from approvals.diffs.reading.scanner import scan
from approvals.diffs.reading.sections import Section
from approvals.diffs.reading.series import Series


def read_patch(patch: bytes, base: Tree) -> Reading:
    """What the patch does to the base, with a warning for each liberty taken in reading it."""
    notes, budget = Notes(), Budget()
    text = unwrap(patch, notes)
    if not text.strip():
        raise empty("The patch is empty.")
    scanned = [(piece.source, scan(piece, notes, budget)) for piece in split_commits(text, notes, budget)]
    commits = [sections for _, sections in scanned if sections]
    if not commits:
        raise malformed("The text holds no diff.")
    for sections in commits:  # By the sizes that they declare, before any is inflated.
        whole = (s.blocks[0] for s in sections if s.blocks and not s.blocks[0].is_delta)
        check_total_size(sum(block.size for block in whole))
    if len(commits) > 1:
        notes.add("several-commits", f"The patch holds {len(commits):,} commits. They land as one change.")
        if all(source == "log" for source, sections in scanned if sections):
            return _read_log(commits, base, notes, budget)
    return _apply(commits, base, budget).finish(notes)


def _apply(commits: list[list[Section]], base: Tree, budget: Budget) -> Series:
    series = Series(base, budget)
    for sections in commits:
        series.apply_commit(sections)
    return series


def _read_log(commits: list[list[Section]], base: Tree, notes: Notes, budget: Budget) -> Reading:
    """`git log` prints the newest first unless reversed, and doesn't say which. Only the fit can tell."""
    fitting, refusals = [], []
    for order in (commits[::-1], commits):
        try:
            fitting.append(_apply(order, base, budget))
        except BadChange as refusal:
            if refusal.code == "too_large":
                raise
            refusals.append(refusal)
    if not fitting:
        raise refusals[0]
    fewest = min(series.doubts for series in fitting)
    readings = [series.finish(notes) for series in fitting if series.doubts == fewest]
    if readings[0].edits != readings[-1].edits:
        raise malformed(
            "The log's commits fit in either order, with different results.",
            "Send `git diff --binary BASE HEAD`.",
        )
    return readings[0]
