"""Build small changes, and read drawn HTML back."""

import html
import re

from approvals.diffs.compare import compare
from approvals.diffs.model import REGULAR, Edit, File, FileDiff, Reading

Content = str | bytes | File | None


def file_of(content: Content) -> File | None:
    if isinstance(content, str):
        content = content.encode()
    return File(REGULAR, content) if isinstance(content, bytes) else content


def diffs_of(before: dict, after: dict, origins: dict[str, str] | None = None) -> list[FileDiff]:
    edits = [
        Edit(p.encode(), file_of(before.get(p)), file_of(after.get(p))) for p in sorted({*before, *after})
    ]
    hints = {new.encode(): old.encode() for new, old in (origins or {}).items()}
    return compare(Reading([edit for edit in edits if edit.before != edit.after], hints))


def diff_of(before: Content, after: Content, path: str = "notes.txt") -> FileDiff:
    (diff,) = diffs_of({path: before}, {path: after})
    return diff


def warnings_of(before: Content, after: Content, path: str = "notes.txt") -> dict[str, str]:
    return {warning.code: warning.message for warning in diff_of(before, after, path).warnings}


def numbered(count: int, word: str = "stop") -> str:
    return "".join(f"{word} number {n}\n" for n in range(count))


def undraw(drawn: str) -> str:
    """The text that some HTML stands for. Fails on any markup but ours."""

    def character(match: re.Match[str]) -> str:
        return f"&#{int(match[2], 16) + (0xDC00 if match[1] == '0x' else 0)};"

    drawn = re.sub(r'<span class="cp(?: quiet)?">(U\+|0x)([0-9A-F]+)</span>', character, drawn)
    drawn = re.sub(r'<span class="(?:[kscnfta]|la" title="[^"<>]*)">|</span>|</?mark>', "", drawn)
    assert not {"<", ">"} & set(drawn)
    return re.sub(r"&#(\d+);|&[^;]*;", lambda m: chr(int(m[1])) if m[1] else html.unescape(m[0]), drawn)
