"""Take off what a model writes around a file's name, in headers that no tool wrote."""

import re
from dataclasses import replace

from approvals.diffs.model import FOLDER
from approvals.diffs.reading.errors import malformed, show
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.paths import find_fault, without_dot_slash
from approvals.diffs.reading.sections import Section
from approvals.diffs.reading.stage import Stage

_REMARK = re.compile(rb" [(\[](?:new|new file|added|created)[)\]]\Z", re.I)
_WRAPPED = re.compile(rb"([ab]/)?([`\"']|\*\*)(.+)\2")
_ODD = re.compile(rb"[`\"]|\A'| [(\[#][^/.]*+\Z")
_PREFIXES = (b"a/", b"b/")


def tidy_names(section: Section, stage: Stage, notes: Notes) -> Section:
    if not section.loose_names:
        return section
    old, new = (name and _tidy(name, section, stage, notes) for name in (section.old_name, section.new_name))
    return replace(section, old_name=old, new_name=new)


def _tidy(given: bytes, section: Section, stage: Stage, notes: Notes) -> bytes:
    if find_fault(without_dot_slash(given)) or any(map(stage.has, _paths(given, section))):
        return given
    name = _REMARK.sub(b"", given).rstrip(b" ")
    if wrapped := _WRAPPED.fullmatch(name):
        name = (wrapped[1] or b"") + wrapped[3]
    if b"\\" in name:
        name = name.replace(b"\\", b"/")
        if not any(_is_in_folder(path, stage) for path in _paths(name, section)):
            raise malformed(
                f"{show(given)}: a backslash may divide folders or be part of the name.",
                "Divide folders with `/`, or send the file in `args.files`.",
            )
    doubtful = bool(_ODD.search(name))
    if not section.prefixed and name.startswith(_PREFIXES) and not stage.base_entry(name[:1]):
        if _is_in_folder(name[2:], stage):
            name = name[2:]
        else:
            doubtful = True
    if name != given:
        notes.repaired(f"The name {show(given)} was read as {show(name)}.")
    if doubtful:
        notes.repaired(f"The name {show(name)} was kept as written, though part of it may not be meant.")
    return name


def _paths(name: bytes, section: Section) -> list[bytes]:
    name = without_dot_slash(name)
    return [name, name[2:]] if section.prefixed and name.startswith(_PREFIXES) else [name]


def _is_in_folder(path: bytes, stage: Stage) -> bool:
    """Whether the path starts with one of the base's folders."""
    folder, slash, _ = path.partition(b"/")
    entry = stage.base_entry(folder) if slash else None
    return entry is not None and entry.mode == FOLDER
