"""Work out which part of a header's names is a prefix, such as `a/`, and which is the path."""

import re
from collections import defaultdict
from functools import reduce

from approvals.diffs.reading.errors import malformed, show, unsafe
from approvals.diffs.reading.loose_names import tidy_names
from approvals.diffs.reading.names import common_prefix, common_suffix
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.paths import check_path, find_fault, leaves_repository, without_dot_slash
from approvals.diffs.reading.sections import GIT_PREFIX, Paths, Section
from approvals.diffs.reading.stage import Stage

_BACKUP = re.compile(rb"(?:[._-](?:orig|original|old|bak|new|modified|fixed)|~)\Z")
_MAX_CUTS = 8

Heads = tuple[bytes, bytes]


def find_paths(sections: list[Section], stage: Stage, notes: Notes) -> list[Paths]:
    sections = [tidy_names(section, stage, notes) for section in sections]
    found: dict[int, bytes] = {}
    groups: dict[Heads, dict[int, bytes]] = defaultdict(dict)
    used: set[Heads] = set()
    for number, section in enumerate(sections):
        old, new = section.old_name, section.new_name
        if not section.prefixed:
            continue
        if leaves_repository(section.name):
            raise unsafe(section.name, find_fault(section.name) or "the path leaves the repository")
        if not old or not new:
            continue
        if GIT_PREFIX.match(old) and GIT_PREFIX.match(new) and old[0] != new[0]:
            used.add((old[:2], new[:2]))
            found[number] = old[2:] if old[2:] == new[2:] else _choose_name(old[2:], new[2:], stage, notes)
        else:
            tail = common_suffix(old, new)
            groups[old.removesuffix(tail), new.removesuffix(tail)][number] = tail
    for heads, tails in groups.items():
        cut = _choose_cut(heads, tails, sections, stage, notes)
        for number, tail in tails.items():
            if cut is None:
                found[number] = _choose_name(heads[0] + tail, heads[1] + tail, stage, notes)
            else:
                found[number] = tail[cut:]
                used.add((heads[0] + tail[:cut], heads[1] + tail[:cut]))
    paths = []
    for number, section in enumerate(sections):
        if not section.prefixed:
            old, new = section.old_name or b"", section.new_name or b""
        else:
            old = new = found[number] if number in found else _strip_lone_name(section, used, stage)
        paths.append(Paths(check_path(without_dot_slash(old)), check_path(without_dot_slash(new))))
    return paths


def _choose_cut(
    heads: Heads, tails: dict[int, bytes], sections: list[Section], stage: Stage, notes: Notes
) -> int | None:
    """How much of the names' common tail is still prefix. The plain guess holds unless the base objects."""
    shared = reduce(common_prefix, tails.values())
    cuts = [0, *(mark.end() for mark in re.finditer(rb"[/:_-]", shared))][:_MAX_CUTS]
    whole_folders = all(head[-1:] in b"/" for head in heads)
    plain = 0 if whole_folders else shared.find(b"/") + 1 or None
    existing = {n: tail for n, tail in tails.items() if sections[n].action != "create"}

    def evidence(cut: int | None) -> tuple[int, int]:
        if cut is None:
            return 0, 0
        paths = [(sections[n].old_hash, without_dot_slash(tail[cut:])) for n, tail in existing.items()]
        hashed = sum(bool(h and (e := stage.base_entry(path)) and e.oid.startswith(h)) for h, path in paths)
        return hashed, sum(stage.has(path) for _, path in paths)

    scores = {cut: evidence(cut) for cut in [plain, *cuts]}
    best = max(scores, key=lambda cut: scores[cut])
    if best is not None and best != plain and list(scores.values()).count(scores[best]) == 1:
        if scores[best][0]:
            return best
        # Without a hash, a missing file must not be taken for its namesake in another folder.
        folder = shared[plain or 0 : best].partition(b"/")[0]
        is_prefix = heads != (b"", b"") or shared[:best] in (b"a/", b"b/")
        if is_prefix and plain is not None and not scores[plain][1] and not stage.base_entry(folder):
            notes.repaired(f"`{show(heads[1] + shared[:best])}` was taken off the front of the paths.")
            return best
    if plain is None:
        # A prefix need not end in a slash, but only git writes one that doesn't.
        odd = [cut for cut in cuts if all((head + shared[:cut])[-1:] in b":_-" for head in heads)]
        return odd[0] if odd and not existing and all(sections[n].style == "git" for n in tails) else None
    if heads != (b"", b"") and not scores[plain][0]:
        for tail in existing.values():
            if stage.has(heads[0] + tail) and heads[0] and heads[1] not in (b"", b"./", b"."):
                return None  # The names may be two real paths.
    return plain


def _choose_name(old: bytes, new: bytes, stage: Stage, notes: Notes) -> bytes:
    """Two different names and no rename: one must be a working copy that the repository doesn't hold."""
    old, new = without_dot_slash(old), without_dot_slash(new)
    if leaves_repository(new):
        check_path(new)
    if stage.has(new) and not stage.has(old):
        if _BACKUP.sub(b"", old) != new:
            notes.repaired(f"The header's other name, {show(old)}, is not in the repository.", new)
        return new
    if _BACKUP.sub(b"", old) == new and not stage.has(old):
        return new
    if _BACKUP.sub(b"", new) == old and not stage.has(new):
        return old
    raise malformed(
        f"The header names both {show(old)} and {show(new)}.",
        "Name one file twice, or add `rename from` and `rename to` lines under `diff --git`.",
    )


def _strip_lone_name(section: Section, used: set[Heads], stage: Stage) -> bytes:
    """With /dev/null on the other side, the rest of the patch shows which prefix is in use."""
    name = section.name
    prefixes = [heads[section.new_name is not None] for heads in used] if len(used) <= _MAX_CUTS else []
    known = max((prefix for prefix in prefixes if name.startswith(prefix)), key=len, default=None)
    if known:
        return name[len(known) :]
    if not name.startswith((b"a/", b"b/")):
        return name
    if section.action == "delete":
        return name if stage.has(name) and (known is not None or not stage.has(name[2:])) else name[2:]
    is_real_folder = stage.base_entry(name[:1]) is not None
    return name if is_real_folder and (known is not None or name.startswith(b"a/")) else name[2:]
