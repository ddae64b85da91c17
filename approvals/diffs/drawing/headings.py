"""Name the function or section that encloses a line."""

import re

from approvals.diffs.visible import visible_text

MAX_LENGTH = 120

_SECTIONS = {
    "MarkdownLexer": re.compile(r"#{1,6} \S"),
    "IniLexer": re.compile(r"\[.+\]"),
    "TOMLLexer": re.compile(r"\[.+\]"),
}
_UNDERLINE = re.compile(r"([=~^*#-])\1{2,}\s*$")
_KEY = re.compile(r"""["']?[\w.@/-]+["']?:\s*[{\[|>]?-?$""")
_CONTROL = re.compile(
    r"\W|(?:if|else|elif|elsif|for|foreach|while|do|switch|case|match|try|catch|except|finally|with|return"
    r"|await|async (?:with|for)|unless|until|using|select|loop|new|throw|from|import)\b"
)
_DEFINITION = re.compile(
    r"(?:[\w()]+ ){0,4}(?:def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|interface|trait|impl"
    r"|module|namespace|object|resource|message|service)[ <*]"
    r"|(?:describe|context|it|test)[( ]"
    r"|[^=(]*\(.*\{$"
    r"|.*(?:=>|\bfunction\b.*) \{$"
)
_SIGNATURE = re.compile(r"[\w<>\[\],*&:]+ [\w<>\[\],*&: ]+\([^;]*$")


def find_headings(language: str | None, lines: list[str], targets: list[tuple[int, str]]) -> list[str]:
    """A heading for each (line index, text of the line changed there), in order. No line is read twice."""
    if language in _SECTIONS or language == "RstLexer":
        found = _sections(language, lines, [at for at, _ in targets])
    else:
        found = _definitions(language, lines, targets)
    return [visible_text(heading.strip()[:MAX_LENGTH].expandtabs(1)) for heading in found]


def _sections(language: str, lines: list[str], places: list[int]) -> list[str]:
    found, heading, floor = [], "", 0
    for place in places:
        for at in range(place - 1, floor - 1, -1):
            if language in _SECTIONS:
                if _SECTIONS[language].match(lines[at], 0, MAX_LENGTH):
                    heading = lines[at]
                    break
            elif at and _UNDERLINE.match(lines[at], 0, MAX_LENGTH) and lines[at - 1].strip():
                heading = lines[at - 1]
                break
        found.append(heading)
        floor = place
    return found


def _definitions(language: str | None, lines: list[str], targets: list[tuple[int, str]]) -> list[str]:
    found, floor = [], 0
    scopes: list[tuple[int, str]] = []  # Indentation and heading of the open lines, outermost first.
    for place, changed in targets:
        opened: list[tuple[int, str]] = []
        for at in range(place - 1, floor - 1, -1):
            line = lines[at][:MAX_LENGTH]
            code = line.lstrip()
            indent = len(line) - len(code)
            # The tail of a signature, a comment or a directive closes no scope.
            if code and (not opened or indent < opened[-1][0]) and not code.startswith(tuple("){#/*")):
                opened.append((indent, code if _is_heading(language, code.rstrip()) else ""))
                if not indent:
                    break
        if opened:
            scopes = [scope for scope in scopes if scope[0] < opened[-1][0]] + opened[::-1]
        depth = len(changed) - len(changed.lstrip())
        found.append(next((text for indent, text in reversed(scopes) if text and indent < depth), ""))
        floor = place
    return found


def _is_heading(language: str | None, code: str) -> bool:
    if language in ("YamlLexer", "JsonLexer"):
        return bool(_KEY.match(code))
    if language in ("CssLexer", "ScssLexer"):
        return code.endswith("{")
    if language is None or _CONTROL.match(code):
        return False
    return bool(_DEFINITION.match(code) or (language != "PythonLexer" and _SIGNATURE.match(code)))
