"""A file's row in the index, and its section. Plain strings, because a change can have thousands of files."""

from html import escape
from urllib.parse import quote

from django import template
from django.utils.safestring import SafeString, mark_safe

from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK
from approvals.diffs.severity import label
from approvals.diffs.visible import visible_code, visible_html
from approvals.proposals.previews import path_text
from approvals.web.filters import warning_tone
from approvals.web.review.sheet import Item

register = template.Library()

_SIGNS = {"added": "+", "deleted": "−", "modified": "~", "renamed": "→", "copied": "+"}
_MODES = {REGULAR: "file", EXECUTABLE: "executable", SYMLINK: "symlink", SUBMODULE: "submodule"}


@register.filter
def index_row(item: Item) -> SafeString:
    chips = "".join(_chip(code) for code in dict.fromkeys(w["code"] for w in item.file["warnings"]))
    chips += f'<span class="chip info">{modes}</span>' if (modes := _modes(item)) else ""
    return mark_safe(
        f'<li>{_kind(item)}<a href="#file-{item.number}">{_name(item)}</a>{chips}{_size(item)}</li>'
    )


@register.filter
def file_section(item: Item, body: str) -> SafeString:
    """`body` is HTML from the drawer."""
    number = item.number
    notes = [note for note in (_modes(item), item.tag) if note]
    warnings = "".join(
        f"<li>{_chip(w['code'])} <span>{visible_html(w['message'])}</span></li>"
        for w in item.file["warnings"]
    )
    sides = (item.file[side]["sha256"][:16] if item.file[side] else "" for side in ("before", "after"))
    return mark_safe(
        f'<article class="file" id="file-{number}" tabindex="-1" data-number="{number}" '
        f'data-action="{item.action.position}" data-path="{quote(item.path)}" data-mark="{item.fingerprint}" '
        # A comment can only go on a side that is the revision's own.
        + ('data-old="" data-new="{1}">' if item.computed else 'data-old="{0}" data-new="{1}">').format(
            *sides
        )
        + f"<header>{_kind(item)}<h2>{_name(item)}</h2>"
        + "".join(f'<span class="chip info">{note}</span>' for note in notes)
        + f'{_size(item)}<label class="viewed js"><input type="checkbox"> Viewed</label></header>'
        + (f'<ul class="warnings">{warnings}</ul>' if warnings else "")
        + f'<div class="body">{body}</div></article>'
    )


def _name(item: Item) -> str:
    name = visible_code(item.path)
    if old := item.file["old_path"]:
        verb = "copied from" if item.file["kind"] == "copied" else "was"
        return f'{name} <span class="muted">{verb} {visible_code(path_text(old))}</span>'
    return name


def _kind(item: Item) -> str:
    kind = item.file["kind"]
    return f'<span class="kind {kind}" role="img" aria-label="{kind}" title="{kind}">{_SIGNS[kind]}</span>'


def _chip(code: str) -> str:
    return f'<span class="chip {warning_tone(code)}">{escape(label(code))}</span>'


def _size(item: Item) -> str:
    if item.file["binary"] and not item.lines:
        return '<span class="size muted">binary</span>'
    added, removed = item.file["added"], item.file["removed"]
    return f'<span class="size"><span class="plus">+{added:,}</span> <span class="minus">−{removed:,}</span></span>'


def _modes(item: Item) -> str:
    before, after = (item.file[side] and _MODES[item.file[side]["mode"]] for side in ("before", "after"))
    if before and after and before != after:
        return f"{before} → {after}"
    return "" if (after or before) == "file" else str(after or before)
