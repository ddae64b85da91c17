"""Judge the text around the diffs: packaging, prose to warn of, or a change that can't be read."""

import re

from approvals.diffs.reading.errors import REGENERATE, RESEND, malformed, show
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.sections import Section
from approvals.diffs.reading.syntax import BULLET, CLOSER, FENCE, is_signature, looks_changed

_UNIFIED = "Send a unified diff: `git diff --binary` or `diff -ruN`."
_REFUSED = [
    (rb"diff --(?:cc|combined) |@@@+ -", "is a merge's combined diff", "Send `git diff --binary BASE HEAD`."),
    (rb"\* Unmerged path ", "is an unresolved conflict", "Resolve it and make the patch again."),
    (rb"(?:Binary files|Files) .* differ\s*$", "leaves out the file's bytes", REGENERATE),
    (rb"Only in .*: |Common subdirectories: ", "leaves out the content", "Use `diff -ruN`."),
    (rb"Symbolic links .* differ|File .* while file ", "is a change that `diff` can't write", REGENERATE),
    (rb"Submodule .* (?:\w{7,64}\.\.|contains )", "only sums up a submodule", "Use `--submodule=short`."),
    (rb"Property changes on: |Cannot display: ", "is a change that git can't hold", REGENERATE),
    (
        rb"\*\*\* .*\t\w|\*{15}$|\d+(?:,\d+)?[acd]\d+(?:,\d+)?$|<{7} SEARCH",
        "is in another diff format",
        _UNIFIED,
    ),
    (
        rb"\s*+\*\*\* (?:(?:Add|Update|Delete) File|Move to):",
        "is outside an envelope",
        "Put it between `*** Begin Patch` and `*** End Patch`.",
    ),
    (
        rb".*\\n(?:@@|\+\+\+ |\*\*\* End Patch)",
        "has its line breaks written as `\\n`",
        "Escape the patch for JSON only once.",
    ),
    (
        rb"@@|[\s>|]*+@@ -\d",
        "is a hunk with no file header",
        "Put `--- a/PATH` and `+++ b/PATH` before it, and nothing between hunks.",
    ),
    (
        rb".*diff --git \S+ \S+\s*$|[\s>|]++diff --git |(?:old|new|new file|deleted file) mode \d"
        rb"|GIT binary patch|(?:rename|copy) (?:from|to) \S+$|index \w+\.\.\w"
        rb"|(?:literal|delta) \d+$|\\ No newline",
        "is a piece of a diff, out of place",
        REGENERATE,
    ),
    (
        rb"\s*+(?:[\[(<]|\.\.\.|\xe2\x80\xa6).{0,60}(?:truncated|omitted|more lines)",
        "says that the patch was cut short",
        RESEND,
    ),
]
_REFUSALS = [(re.compile(pattern), problem, remedy) for pattern, problem, remedy in _REFUSED]
_PACKAGING = re.compile(
    rb"Index: |={20,}$|---$|(?:base-commit|prerequisite-patch-id): | \S.*\| +(?:\d+|Bin)\b"
    rb"| (?:create|delete) mode | mode change | (?:rename|copy|rewrite) .*%\)$|:\d{6} \d{6} |[\d-]+\t[\d-]+\t"
)
_TOTALS = re.compile(rb" (\d{1,9}) files? changed")
_DIFF_FENCE = re.compile(rb"[`~]++\s*+(?:diff|patch|udiff)\b")
_JUDGED_BYTES = 500  # Keeps the patterns' backtracking small.


class Prose:
    """Hears every line of a piece that belongs to no file."""

    def __init__(self, notes: Notes, *, in_mail: bool) -> None:
        self._notes = notes
        self._in_mail = in_mail
        self._last: Section | None = None  # The section above, until a fence or signature closes it.
        self._in_signature = self._in_diff_fence = self._after_fence = self._unclosed = False
        self._command: bytes | None = None
        self._owed = 0  # Files that a diffstat lists and that haven't come yet.
        self.signed = False

    def hear_section(self, section: Section) -> None:
        self._last = None if section.style == "envelope" else section
        self._unclosed |= self._after_fence and section.style != "envelope"
        self._in_signature = self._after_fence = self.signed = False
        self._command = None
        self._owed -= 1

    def hear(self, lines: list[bytes], index: int) -> None:
        line = lines[index][:_JUDGED_BYTES]
        if not line.strip():
            self._in_signature = False
            return
        if is_signature(lines, index, in_mail=self._in_mail):
            self._last, self._in_signature, self.signed = None, True, True
            return
        self._refuse_change(line)
        if self._in_signature:
            return
        if line.startswith(b"diff -"):
            self._check_command()
            self._command = line
        elif totals := _TOTALS.match(line):
            self._owed = int(totals[1])
        elif FENCE.match(line) or CLOSER.match(line):
            self._last, self._unclosed = None, False
            self._after_fence, self._in_diff_fence = bool(FENCE.match(line)), bool(_DIFF_FENCE.match(line))
        elif not _PACKAGING.match(line):
            self._after_fence = self._after_fence and self._in_diff_fence
            self._notes.add("text-ignored", "Text around the diff was ignored.")
            if self._last and self._last.hunks:
                self._last.hunks[-1].open_ended = True
                if BULLET.match(line):
                    self._last.bullets.append(lines[index][1:].strip())

    def finish(self) -> None:
        self._check_command()
        if self._unclosed:
            raise malformed("The code fence around the diff is not closed, so it may be cut short.", RESEND)
        if self._owed > 0 and not self.signed:
            raise malformed("The diffstat lists more files than follow it.", RESEND)

    def _check_command(self) -> None:
        if self._command:
            raise malformed(f"No unified diff follows `{show(self._command)}`.", _UNIFIED)

    def _refuse_change(self, line: bytes) -> None:
        for pattern, problem, remedy in _REFUSALS:
            if pattern.match(line):
                raise malformed(f"`{show(line)}` {problem}.", remedy)
        if BULLET.match(line):
            stray = self._in_diff_fence or (self._last is not None and line.startswith(b"+"))
        else:
            stray = looks_changed(line) and not (line.startswith(b"-\t-\t") and not self._last)
        if stray:
            where = f" after {show(self._last.name)}" if self._last else ""
            raise malformed(f"`{show(line)}`{where} looks like a changed line but is in no hunk.")
