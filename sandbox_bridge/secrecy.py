"""Finds credentials in text, and takes them out. The server uses these formats too."""

import functools
import re
from collections.abc import Iterator, Mapping

REMOVED = "[secret removed]"
# Each opens with a literal, which `re` finds quickly, and repeats within bounds, which keeps it linear.
_FORMATS = [
    ("a private key", r"-----BEGIN (?:[A-Z]{2,9} )?PRIVATE KEY(?: BLOCK)?-----"),
    ("an age secret key", r"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    ("an AWS access key", r"A[KS]IA[A-Z2-7]{16}\b"),
    ("an Azure storage key", r"AccountKey=[A-Za-z0-9+/]{86}=="),
    ("a Google API key", r"AIza[\w-]{35}(?![\w-])"),
    ("a Google OAuth secret", r"GOCSPX-[\w-]{28}"),
    ("a GitHub token", r"g(?:h[pousr]_[A-Za-z0-9]{36}|ithub_pat_\w{60})"),
    ("a GitLab token", r"gl(?:pat|dt|rt|ptt)-[\w-]{20}"),
    ("a Slack token", r"x(?:ox[abeprs]|app)-\d{1,15}-[A-Za-z0-9-]{20}"),
    ("a Slack webhook address", r"hooks\.slack\.com/services/T\w{6,12}/B\w{6,12}/\w{24}"),
    ("a Stripe key", r"sk_live_[A-Za-z0-9]{24}"),
    ("a Stripe key", r"rk_live_[A-Za-z0-9]{24}"),
    ("a model provider's API key", r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{40}|[A-Za-z0-9]{48}\b)"),
    ("a Hugging Face token", r"hf_[A-Za-z]{34}\b"),
    ("an npm token", r"npm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", r"pypi-AgE[\w-]{50}"),
    ("a SendGrid key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("a DigitalOcean token", r"do[opr]_v1_[0-9a-f]{64}"),
    ("a Vault token", r"hvs\.[\w-]{40}"),
    ("a Foureyes key or token", r"fe[krt]_[\w-]{40}"),
    ("a signed web token", r"eyJ(?<![\w-]eyJ)[\w-]{10,500}+\.eyJ[\w-]{10,4000}+\.[\w-]{20}"),
    # Only a password with letters and digits: the others are nearly all placeholders.
    (
        "a password in an address",
        r"://[\w.-]{0,64}+:(?=[^@\s]{0,64}\d)(?=[^@\s]{0,64}[A-Za-z])[\w%+=!~.-]{10,128}+@",
    ),
]
_LONG_ENOUGH = r"(?a)(?<!\S)\S{15}|PRIVATE KEY"  # Every format has this, and most short texts don't.
_PLACEHOLDER = r"(?i:example|password|x{8})|0{8}"
_ESCAPE = r"(?:\\.|\[[0-9;]*m)\Z"
_SECRET_NAME = r"(?i)key|token|secret|pass|credential|auth(?!or(?!i))|cookie|session|dsn"
_SHORTEST = 6


def find_secrets(text: str) -> dict[str, list[int]]:
    """Each kind of secret in the text, with the places where one starts."""
    found: dict[str, list[int]] = {}
    for name, match in _matches(text):
        found.setdefault(name, []).append(match.start())
    return {name: sorted(starts) for name, starts in found.items()}


def remove_secrets(text: str) -> str:
    kept, at = [], 0
    for start, stop in sorted(_extent(match) for _, match in _matches(text)):
        kept += [text[at:start], REMOVED] if start >= at else []
        at = max(at, stop)
    return "".join(kept) + text[at:]


class Scrubber:
    """Also takes out the values of variables that look secret, by their name or by their value."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        values = ((name, value.strip()) for name, value in variables.items())
        secret = (pair for pair in values if len(pair[1]) >= _SHORTEST and _looks_secret(*pair))
        self._values = sorted(secret, key=lambda pair: -len(pair[1]))

    def scrub(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        for _, value in self._values:
            text = text.replace(value, REMOVED)
        return remove_secrets(text)

    def names_within(self, data: bytes) -> list[str]:
        long = ((name, value) for name, value in self._values if len(value) >= 2 * _SHORTEST)
        return [name for name, value in long if value.encode(errors="replace") in data]


def _looks_secret(name: str, value: str) -> bool:
    is_opaque = len(value) >= 20 and re.fullmatch(r"(?=.*\d)(?=.*[a-zA-Z0-9]{16})[\w+=.-][\w+/=.-]*", value)
    return bool(is_opaque or (re.search(_SECRET_NAME, name) and not value.startswith("/")))


@functools.cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(pattern, re.ASCII)) for name, pattern in _FORMATS]


def _matches(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    if not re.search(_LONG_ENOUGH, text):
        return
    for name, pattern in _patterns():
        for match in pattern.finditer(text):
            start = match.start()
            before = text[max(0, start - 20) : start]
            # What follows an escape, such as \n or a colour's code, starts a word.
            inside_word = match[0][0].isalnum() and before[-1:].isalnum() and not re.search(_ESCAPE, before)
            if not (inside_word or re.search(_PLACEHOLDER, match[0])):
                yield name, match


def _extent(match: re.Match[str]) -> tuple[int, int]:
    """A format matches only enough to be sure, and the secret may go on."""
    if match[0].startswith("://"):
        return match.start() + match[0].index(":", 1) + 1, match.end() - 1
    is_block = match[0].startswith("-----")
    rest = (
        r"(?:[\w\s+/=\\:,]|-(?!-)){0,20000}(?:-----END [A-Z ]{1,30}-----)?" if is_block else r"[\w-]{0,4000}+"
    )
    more = re.compile(rest, re.ASCII).match(match.string, match.end())
    return match.start(), more.end() if more else match.end()
