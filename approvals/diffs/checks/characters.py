"""Warn of hidden characters in a new path and on added lines."""

from collections import defaultdict

from approvals.diffs.checks.change import Change, Findings, name_lines
from approvals.diffs.hidden import find_oddities, is_plain
from approvals.diffs.visible import complaint


def check_characters(change: Change) -> Findings:
    chars: dict[str, dict[str, None]] = defaultdict(dict)
    numbers: dict[str, dict[int, None]] = defaultdict(dict)
    if change.diff.kind in ("added", "renamed", "copied"):
        path = change.diff.path.decode("utf-8", "surrogateescape")
        for at, code in find_oddities(path):
            chars[code][path[at]] = None
        for char in "\t\n\r":
            if char in path:
                chars["control-characters"][char] = None
    in_path = set(chars)

    if not change.new.binary and not is_plain(change.added_text):
        for number in change.added_numbers:
            line = change.new.lines[number - 1]
            if number < change.new.count or not change.new.unterminated:
                line = line.removesuffix("\r")
            if not is_plain(line):
                for at, code in find_oddities(line, starts_file=number == 1):
                    chars[code][line[at]] = None
                    numbers[code][number] = None

    chars.pop("", None)
    for code, found in chars.items():
        places = ["the path"] if code in in_path else []
        if numbers[code]:
            places.append(name_lines(list(numbers[code])))
        subject = " and ".join(places).capitalize()
        verb = "has" if (code in in_path) + len(numbers[code]) == 1 else "have"
        yield code, f"{subject} {verb} {complaint(code, list(found))}."
