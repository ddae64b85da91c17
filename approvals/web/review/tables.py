"""Diff rows as HTML. Plain strings, because a template costs more than everything else about a row."""

from collections.abc import Iterable

from approvals.diffs.layout import Row

_CLASS = {"same": "", "added": "add", "removed": "del"}
_NO_NEWLINE = '<span class="eof">No newline at end of file</span>'
_UNIFIED = (
    '<table class="lines"><colgroup><col class="no"><col class="no"><col></colgroup>'
    '<thead><tr><th scope="col"><span>Old line</span><th scope="col"><span>New line</span>'
    '<th scope="col"><span>Text</span></thead><tbody>'
)
_SPLIT = (
    '<table class="lines split"><colgroup><col class="no"><col><col class="no"><col></colgroup>'
    '<thead><tr><th scope="col"><span>Old line</span><th scope="col"><span>Before</span>'
    '<th scope="col"><span>New line</span><th scope="col"><span>After</span></thead><tbody>'
)


def unified(rows: Iterable[Row]) -> str:
    drawn = [f"<tr{_classes(row)}><td>{row.old or ''}<td>{row.new or ''}<td>{_text(row)}" for row in rows]
    return f"{_UNIFIED}{''.join(drawn)}</tbody></table>"


def split(pairs: Iterable[tuple[Row | None, Row | None]]) -> str:
    drawn = [
        f"<tr>{_half(left, left and left.old)}{_half(right, right and right.new)}" for left, right in pairs
    ]
    return f"{_SPLIT}{''.join(drawn)}</tbody></table>"


def _half(row: Row | None, number: object) -> str:
    if row is None:
        return '<td class="none"><td class="none">'
    classes = _classes(row)
    return f"<td{classes}>{number}<td{classes}>{_text(row)}"


def _classes(row: Row) -> str:
    if row.kind == "same":
        return ""
    return f' class="{_CLASS[row.kind]} moved"' if row.moved else f' class="{_CLASS[row.kind]}"'


def _text(row: Row) -> str:
    return row.html + _NO_NEWLINE if row.no_newline else row.html
