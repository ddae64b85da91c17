"""Syntax colour as a mask: one class letter for each character of a file.

The page takes its characters from the file and only its classes from here, so a lexer can't alter the text.
"""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from functools import cache

from pygments.token import Token, _TokenType

from approvals.diffs.drawing.lexing import tokenise

MAX_CHARACTERS = 200_000
MAX_LINES = 20_000
MAX_LINE_LENGTH = 1_000
CACHE_CHARACTERS = 16_000_000
CACHE_FILES = 2_000
# A lexer that uses more processor time than this, several times the usual, is given up on.
BASE_SECONDS = 0.25
SECONDS_PER_CHARACTER = 5e-6

PLAIN = "."
_CLASSES = {
    Token.Comment: "c",
    # Directives run, so they must not look like comments.
    Token.Comment.Preproc: "a",
    Token.Comment.PreprocFile: "s",
    Token.Generic.Deleted: "k",
    Token.Generic.Heading: "f",
    Token.Generic.Inserted: "s",
    Token.Generic.Subheading: "f",
    Token.Keyword: "k",
    Token.Keyword.Constant: "n",
    Token.Keyword.Type: "t",
    Token.Name.Attribute: "a",
    Token.Name.Builtin: "t",
    Token.Name.Class: "f",
    Token.Name.Constant: "n",
    Token.Name.Decorator: "a",
    Token.Name.Entity: "n",
    Token.Name.Exception: "t",
    Token.Name.Function: "f",
    Token.Name.Tag: "t",
    Token.Number: "n",
    Token.Operator.Word: "k",
    Token.String: "s",
}
# Many lexers take quadratic time or worse over a long run of white space.
_LONG_BLANK = re.compile(r"\s(?<!\s\s)\s{300}")


class Colours:
    """One file's mask, lexed only as far as it has been asked for."""

    def __init__(self, language: str, text: str) -> None:
        self.gave_up = False
        self._lock = threading.Lock()
        self._text = text
        self._tokens: Iterator[tuple[int, _TokenType, str]] | None = tokenise(language, text)
        self._mask = ""
        self._seconds = 0.0

    def mask(self, stop: int) -> str:
        """The classes of at least the first `stop` characters."""
        with self._lock:
            if self._tokens and len(self._mask) < stop:
                self._extend(self._tokens, stop)
            return self._mask

    def _extend(self, tokens: Iterator[tuple[int, _TokenType, str]], stop: int) -> None:
        text, at, parts = self._text, len(self._mask), [self._mask]
        started = time.thread_time() - self._seconds
        clock, next_check = time.monotonic, 0.0
        ended = True
        try:
            for start, kind, value in tokens:
                if not text.startswith(value, at):  # Some lexers drop characters or misreport offsets.
                    if start < at or not text.startswith(value, start):
                        continue
                    parts.append(PLAIN * (start - at))
                    at = start
                parts.append(_class_of(kind) * len(value))
                at += len(value)
                if at >= stop:
                    ended = at >= len(text)
                    break
                if clock() > next_check:  # The thread's own clock is too slow to read for each token.
                    next_check = clock() + 0.02
                    if time.thread_time() - started > BASE_SECONDS + at * SECONDS_PER_CHARACTER:
                        self.gave_up = True
                        break
        except Exception:  # A lexer's bug costs the colour, not the page.
            self.gave_up = True
        self._seconds = time.thread_time() - started
        if ended:
            self._tokens = None
            parts.append(PLAIN * (len(text) - at))
        self._mask = "".join(parts)


class _Cache:
    """The most recently drawn files, by language and content."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: OrderedDict[tuple[str, str], Colours] = OrderedDict()
        self._characters = 0

    def get(self, language: str, text: str) -> Colours:
        with self._lock:
            if colours := self._files.get((language, text)):
                self._files.move_to_end((language, text))
                return colours
            colours = self._files[language, text] = Colours(language, text)
            self._characters += len(text)
            while self._characters > CACHE_CHARACTERS or len(self._files) > CACHE_FILES:
                (_, dropped), _ = self._files.popitem(last=False)
                self._characters -= len(dropped)
            return colours


colours_for = _Cache().get


def within_limits(text: str, lines: list[str]) -> bool:
    return (
        len(text) <= MAX_CHARACTERS
        and len(lines) <= MAX_LINES
        and max(map(len, lines), default=0) <= MAX_LINE_LENGTH
        and not _LONG_BLANK.search(text)
    )


@cache
def _class_of(kind: _TokenType | None) -> str:
    while kind is not None and kind not in _CLASSES:
        kind = kind.parent
    return PLAIN if kind is None else _CLASSES[kind]
