"""Run Pygments' lexers."""

from collections.abc import Iterator

import pygments.lexers
from pygments.token import _TokenType


def tokenise(language: str, text: str) -> Iterator[tuple[int, _TokenType, str]]:
    yield from getattr(pygments.lexers, language)().get_tokens_unprocessed(text)
