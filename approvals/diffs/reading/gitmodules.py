"""Refuse the `.gitmodules` settings that `git fsck` refuses, which attack whoever clones."""

import re
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

from approvals.diffs.reading.errors import show, unsafe

_TOKEN = re.compile(
    rb'\[(?P<section>[\w.-]++)(?:\s++"(?P<name>(?:[^"\\\n]|\\.)*+)")?\]'
    rb'|(?P<key>[A-Za-z][\w-]*+)[ \t]*+(?:=(?P<value>(?:[^"\\\n#;]|\\(?s:.)|"(?:[^"\\\n]|\\(?s:.))*+")*+))?'
    rb"|[#;].*+|\s++|\xef\xbb\xbf"
)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b"b": b"\b", b"\n": b""}
_CURL = re.compile(rb"(?:https?|ftps?)(?:::(.*)|(://.*))", re.S)
_WITH_HOST = re.compile(rb"[^:/]++://(?:[^/?#@]*+@)?+[^/?#]")
_RELATIVE = re.compile(rb"(?:\.\.?[/\\])++")


def check_gitmodules(path: bytes, data: bytes) -> None:
    for name, key, value in _settings(data.replace(b"\r\n", b"\n")):
        if (
            not name
            or b".." in re.split(rb"[/\\]", name)
            or (key in (b"url", b"path") and value.startswith(b"-"))
            or (key == b"update" and value.startswith(b"!"))
            or (key == b"url" and _is_unsafe_url(value))
        ):
            problem = f"git refuses the name or `{show(key)}` of the submodule `{show(name)}`"
            raise unsafe(path, problem, "Use a plain name, path and URL, and no `update` command.")


def _settings(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    name, index = None, 0
    while token := _TOKEN.match(data, index):  # Git too reads no further than a syntax error.
        index = token.end()
        if token["section"]:
            parts = [token["section"].lower()]
            if token["name"] is not None:
                parts.append(re.sub(rb"\\(.)", rb"\1", token["name"]))
            section, dot, rest = b".".join(parts).partition(b".")
            name = rest if section == b"submodule" and dot else None
        elif token["key"] and name is not None:
            value = re.sub(rb'\A(?:\s|""|\\\n)++', b"", token["value"] or b"").rstrip()
            value = re.sub(rb'(?s)\\(.)|"', lambda e: _ESCAPES.get(e[1], e[1] or b""), value)
            yield name, token["key"].lower(), value


def _is_unsafe_url(url: bytes) -> bool:
    has_newline = b"\n" in unquote_to_bytes(url)
    if relative := _RELATIVE.match(url):
        return has_newline or (b".." in relative[0] and url[relative.end() :].startswith((b":", b"/")))
    if curl := _CURL.fullmatch(url):
        return has_newline or not _WITH_HOST.match(url if curl[2] else curl[1])
    return has_newline and url.startswith(b"git://")
