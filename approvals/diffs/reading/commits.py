"""Cut mail and `git log` output into commits, and set their messages aside."""

import re
from dataclasses import dataclass
from typing import Literal

from approvals.diffs.reading.errors import RESEND, malformed
from approvals.diffs.reading.limits import Budget, check_patch_size
from approvals.diffs.reading.mime import decode_body, split_headers
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.packaging import restore_line_ends

_START = re.compile(
    rb"^(?:(?P<mail>From \S++ ++\w{3} \w{3} [ \d]\d [\d:]{8} .*+\n)(?=[\w-]++:)"
    rb"|commit [0-9a-f]{7,64}\b.*+\n(?=Author:|Merge:|tree |gpg:))",
    re.M,
)
_ONELINE = re.compile(rb"^[0-9a-f]{7,64} .*+\n", re.M)
_SUBJECT = re.compile(rb"^Subject:", re.M | re.I)
_COVER_LETTER = re.compile(rb"^Subject: *+\[[^]\n]{0,80}\b0+/\d+\]", re.M | re.I)
_DIFF = re.compile(
    rb"^(?:diff -|--- .*+\n\+\+\+ |@@+ -\d|\*\*\* Begin Patch"
    rb"|Only in .*: |Binary files .* differ$|Submodule .* \w{7,64}\.\.)",
    re.M,
)
_TOTALS = rb" \d+ files? changed.*+\n(?: (?:create|delete|rename|copy|mode|rewrite) .*+\n)*+"
_LANDMARK = re.compile(rb"^(?:(?P<rule>---\n)|(?P<totals>%s)(?=\n|\Z)|diff -|@@ )" % _TOTALS, re.M)


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of the patch that holds one commit's diff, or diffs that belong to no commit."""

    text: bytes
    source: Literal["text", "mail", "log"]
    endings_lost: bool
    undivided: bool = False  # A mail with nothing to show where its message ends.


def split_commits(text: bytes, notes: Notes, budget: Budget) -> list[Piece]:
    text, endings_lost = restore_line_ends(text, notes)
    starts = []
    for start in (_ONELINE if _ONELINE.match(text) else _START).finditer(text):
        budget.count_section()
        starts.append(start)
    lead = text[: starts[0].start()] if starts else text
    if _SUBJECT.search(split_headers(lead)[0]):
        pieces = [_read_mail(lead, endings_lost, notes)]
    else:
        pieces = [Piece(lead, "text", endings_lost)]
    ends = [*(start.start() for start in starts), len(text)][1:]
    for start, end in zip(starts, ends, strict=True):
        commit = text[start.end() : end]
        if start.lastgroup == "mail":
            pieces.append(_read_mail(commit, endings_lost, notes))
        else:
            pieces.append(Piece(_skip_log_message(commit), "log", endings_lost))
    return pieces


def _skip_log_message(commit: bytes) -> bytes:
    # The message is indented, so a diff quoted in it never reaches the margin.
    if diff := _DIFF.search(commit):
        return commit[diff.start() :]
    if commit.startswith(b"Merge:"):
        raise malformed(
            "The log has a merge commit, whose changes it doesn't show.",
            "Send `git diff --binary BASE HEAD`.",
        )
    return b""


def _read_mail(mail: bytes, endings_lost: bool, notes: Notes) -> Piece:
    headers, encoded = split_headers(mail)
    body, lost_inside = restore_line_ends(decode_body(headers, encoded), notes)
    check_patch_size(body)
    first_diff = _DIFF.search(body)
    start = len(body) if _COVER_LETTER.search(headers) else _find_diffstat(body)
    undivided = False
    if start is None:
        start = first_diff.start() if first_diff else len(body)
        undivided = b"\n---\n" not in b"\n" + body[:start]
        if not first_diff and not undivided and b"\n-- \n" not in body:
            raise malformed("A mail stops before its diff.", RESEND)
    if first_diff and first_diff.start() < start:
        notes.add("text-ignored", "A diff quoted in a commit message or cover letter was not applied.")
    return Piece(body[start:], "mail", endings_lost or lost_inside, undivided)


def _find_diffstat(body: bytes) -> int | None:
    """Where the totals under the `---` line start. The last wins, as a message may quote a whole mail."""
    start, under_rule = None, False
    for landmark in _LANDMARK.finditer(body):
        if landmark.lastgroup == "totals" and under_rule:
            start = landmark.start()
        under_rule = landmark.lastgroup == "rule"
    return start
