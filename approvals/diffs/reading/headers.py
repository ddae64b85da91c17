"""Read a file's header: git's extended lines, and the `---` and `+++` pair."""

import re

from approvals.diffs.model import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK
from approvals.diffs.reading.errors import RESEND, malformed, show
from approvals.diffs.reading.names import NULL, Label, read_label, split_git_names, unquote
from approvals.diffs.reading.sections import Section
from approvals.diffs.reading.syntax import at, is_name_pair

_EXTENDED = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*)"
)
_INDEX = re.compile(rb"(\w+)\.\.\.?(\w+)(?: +(\d+))?")
_HASH = re.compile(rb"[0-9a-f]{4,64}")
# What models write in place of a hash. Passing over a real one only loses a check.
_INVENTED = re.compile(
    rb"(?:0?12345|abcde|abc123|abcd12|def456|789abc|89abcd|a1b2c3|1a2b3c|fedcb|98765|76543).*|(.)\1+"
)
_MAX_INVENTED = 8
_EMPTY_BLOB = "e69de29"
_ONLY_ADDS = re.compile(rb"@@ -0,0 ")
_ONLY_REMOVES = re.compile(rb"@@ -\S+ \+0,0 ")


def read_git_header(lines: list[bytes], index: int) -> tuple[Section, int]:
    names = lines[index].removeprefix(b"diff --git ")
    fields: dict[bytes, bytes] = {}
    index += 1
    while field := _EXTENDED.match(at(lines, index)):
        if field[1] in fields:
            raise malformed(f"{show(names)}: the header has two `{field[1].decode()}` lines.")
        fields[field[1]] = field[2]
        index += 1
    section = Section("git")
    old = new = None
    if is_name_pair(lines, index) and not _is_complete_without_hunks(fields, lines[index + 1], names):
        old, new = (label.name for label in _read_labels(lines, index))
        index += 2
        section.dissimilar = True
    _read_action(section, fields, old, new, names)
    _read_names(section, fields, None if old == NULL else old, None if new == NULL else new, names)
    _read_modes_and_hashes(section, fields)
    return section, index


def read_plain_header(lines: list[bytes], index: int) -> tuple[Section, int]:
    old, new = _read_labels(lines, index)
    section = Section("plain", old.name, new.name, dissimilar=True)
    section.loose_names = not (old if new.name == NULL else new).exact
    if old.name == NULL:
        section.action, section.old_name = "create", None
    elif new.name == NULL:
        section.action, section.new_name = "delete", None
    elif old.dated_absent and _ONLY_ADDS.match(at(lines, index + 2)):
        section.action = "create"
    elif new.dated_absent and _ONLY_REMOVES.match(at(lines, index + 2)):
        section.action = "delete"
    return section, index + 2


def _read_labels(lines: list[bytes], index: int) -> tuple[Label, Label]:
    old, new = read_label(lines[index][4:]), read_label(lines[index + 1][4:])
    if old.name in (b"a/dev/null", b"dev/null") and not new.name.endswith(b"dev/null"):
        old = Label(NULL, True)
    if new.name in (b"b/dev/null", b"dev/null") and not old.name.endswith(b"dev/null"):
        new = Label(NULL, True)
    if old.name == new.name == NULL or not old.name or not new.name:
        raise malformed(f"The header `{show(lines[index])}`, `{show(lines[index + 1])}` names no file.")
    return old, new


def _is_complete_without_hunks(fields: dict[bytes, bytes], new_line: bytes, names: bytes) -> bool:
    """After a bare mode change or rename, `---` and `+++` may open another file's plain diff."""
    if b"index" in fields or not (b"new mode" in fields or fields.get(b"similarity index") == b"100%"):
        return False
    return not names.endswith(new_line[4:].rstrip())


def _read_action(
    section: Section, fields: dict[bytes, bytes], old: bytes | None, new: bytes | None, names: bytes
) -> None:
    creates = b"new file mode" in fields or old == NULL
    deletes = b"deleted file mode" in fields or new == NULL
    renames = b"rename from" in fields or b"rename to" in fields
    copies = b"copy from" in fields or b"copy to" in fields
    if creates + deletes + renames + copies > 1:
        raise malformed(f"{show(names)}: the header's lines contradict one another.")
    if creates or deletes:
        section.action = "create" if creates else "delete"
    elif renames or copies:
        section.action = "rename" if renames else "copy"
    if fields.get(b"similarity index", b"100%").strip() != b"100%" or b"dissimilarity index" in fields:
        section.dissimilar = True


def _read_names(
    section: Section, fields: dict[bytes, bytes], old: bytes | None, new: bytes | None, names: bytes
) -> None:
    if section.action in ("rename", "copy"):
        verb = section.action.encode()
        source, target = unquote(fields.get(verb + b" from", b"")), unquote(fields.get(verb + b" to", b""))
        if not source or not target:
            raise malformed(f"{show(names)}: the {section.action} needs both `from` and `to`.", RESEND)
        section.old_name, section.new_name, section.prefixed = source, target, False
        last = split_git_names(names, old, new) if names.endswith(b'"') else (b"", names)
        agree = (old or source).endswith(source) and (new or target).endswith(target)
        agree = agree and last is not None and last[1].rstrip().endswith(target.rstrip())
    else:
        first, second = split_git_names(names, old, new) or (old or b"", new or b"")
        section.old_name = None if first in (NULL, b"") else first
        section.new_name = None if second in (NULL, b"") else second
        agree = bool(section.name) and _same_file(first, old) and _same_file(second, new)
    if not agree:
        raise malformed(f"{show(names)}: the header's lines don't name the same file.")


def _same_file(name: bytes, label: bytes | None) -> bool:
    if label is None or name == label:
        return True
    first, second = (re.sub(rb"^[ab]/", b"", each).rstrip() for each in (name, label))
    return first == second


def _read_modes_and_hashes(section: Section, fields: dict[bytes, bytes]) -> None:
    old_mode = fields.get(b"old mode") or fields.get(b"deleted file mode")
    new_mode = fields.get(b"new mode") or fields.get(b"new file mode")
    if b"old mode" in fields and not new_mode:
        raise malformed(f"{show(section.name)}: `old mode` has no `new mode` after it.", RESEND)
    if index := _INDEX.fullmatch(fields.get(b"index", b"").strip()):
        section.indexed = True
        section.old_hash, section.new_hash = _read_hash(index[1]), _read_hash(index[2])
        if section.action == "create":
            new_mode = new_mode or index[3]
        else:
            old_mode = old_mode or index[3]
            section.dissimilar |= section.action != "delete" and index[1] != index[2]
    elif b"index" in fields:
        section.dissimilar = True
    if section.action == "create" and section.dissimilar and section.new_hash == _EMPTY_BLOB:
        section.new_hash = None  # The one hash that models know by heart.
    section.old_mode, section.new_mode = _read_mode(old_mode, section), _read_mode(new_mode, section)


def _read_hash(text: bytes) -> str | None:
    invented = len(text) <= _MAX_INVENTED and _INVENTED.fullmatch(text)
    return text.decode() if _HASH.fullmatch(text) and text.strip(b"0") and not invented else None


def _read_mode(text: bytes | None, section: Section) -> str | None:
    if text is None:
        return None
    mode = text.strip().decode("latin-1")
    if mode in (SYMLINK, SUBMODULE):
        return mode
    if re.fullmatch(r"(?:100|0)?[0-7]{3}", mode):
        return EXECUTABLE if int(mode, 8) & 0o100 else REGULAR
    raise malformed(
        f"{show(section.name)}: git has no mode {show(text)}.", "Use 100644, 100755, 120000 or 160000."
    )
