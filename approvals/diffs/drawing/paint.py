"""Write one line as HTML."""

import re
from collections.abc import Callable, Sequence

from approvals.diffs.hidden import find_oddities, is_plain
from approvals.diffs.visible import isolate_rtl, oddity_html

_RUN = re.compile("([kscnfta])\\1*+")

# Gives the HTML of a line's characters from one index to another.
Cut = Callable[[slice], str]


def paint(line: str, mask: str, marks: Sequence[tuple[int, int]] = (), *, starts_file: bool = False) -> str:
    """`mask` has a class letter for each character, or is empty. `marks` are ordered and apart."""
    cut = _cutter(line, starts_file)
    html: list[str] = []
    at = 0
    for start, stop in marks:
        _colour(html, cut, mask, at, start)
        html.append("<mark>")
        _colour(html, cut, mask, start, stop)
        html.append("</mark>")
        at = stop
    _colour(html, cut, mask, at, len(line))
    return isolate_rtl("".join(html))


def _cutter(line: str, starts_file: bool) -> Cut:
    if not is_plain(line) and (oddities := list(find_oddities(line, starts_file=starts_file))):
        cells = list(map({char: _escape(char) for char in "&<>"}.get, line, line))
        drawn: dict[tuple[str, str], str] = {}
        for at, code in oddities:
            key = line[at], code
            cells[at] = drawn.get(key) or drawn.setdefault(key, oddity_html(*key))
        return lambda part: "".join(cells[part])
    if "<" in line or ">" in line or "&" in line:
        return lambda part: _escape(line[part])
    return line.__getitem__


def _colour(html: list[str], cut: Cut, mask: str, at: int, stop: int) -> None:
    if mask:
        for run in _RUN.finditer(mask, at, stop):
            start, end = run.span()
            html.append(f'{cut(slice(at, start))}<span class="{run[1]}">{cut(slice(start, end))}</span>')
            at = end
    html.append(cut(slice(at, stop)))


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
