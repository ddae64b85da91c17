"""Run a Pygments lexer, and give a class letter for each character."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import pygments.lexers
from pygments.lexer import Lexer, RegexLexer
from pygments.token import Token, _TokenType

from approvals.diffs.drawing.first_characters import ASCII, first_characters
from approvals.diffs.drawing.runaway import REPAIRS, mend

PIECE_CHARACTERS = 128
COMMON = ("PythonLexer", "TypeScriptLexer", "JavascriptLexer", "GoLexer", "MarkdownLexer", "YamlLexer")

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

Tokens = Iterable[tuple[int, _TokenType, str]]
# A pattern's bound `match`, its class letter or else its callback, and its change of state.
Rule = tuple[Any, str, Callable[..., Tokens] | None, Any]


def lex(language: str, text: str) -> Iterator[str]:
    """The text's mask in short pieces, none of them empty. It may stop short."""
    lexer = load_lexer(language)
    if type(lexer).get_tokens_unprocessed is RegexLexer.get_tokens_unprocessed:
        yield from _run(lexer, _states(language), text)
    else:
        yield from mask_tokens(lexer.get_tokens_unprocessed(text), text, 0)


def warm_up(languages: Iterable[str] = COMMON) -> None:
    """Compile lexers ahead of the first page that needs them, which otherwise waits tens of ms for each."""
    for language in languages:
        list(lex(language, "a = 'b' + \"c\"\n"))


@cache
def load_lexer(language: str) -> Lexer:
    # Colouring embedded code would let a file pick any lexer at all by name.
    options = {"handlecodeblocks": False} if language in ("MarkdownLexer", "RstLexer") else {}
    lexer: Lexer = getattr(pygments.lexers, language)(**options)
    if language in REPAIRS:
        vars(lexer)["_tokens"] = mend(language, vars(type(lexer))["_tokens"])
    return lexer


def mask_tokens(tokens: Tokens, text: str, at: int) -> Iterator[str]:
    piece = ""
    for start, kind, value in tokens:
        if not text.startswith(value, at):  # Some lexers drop characters, and some misreport offsets.
            if start < at or not text.startswith(value, start):
                continue
            piece += PLAIN * (start - at)
            at = start
        piece += _class_of(kind) * len(value)
        at += len(value)
        if len(piece) >= PIECE_CHARACTERS:
            yield piece
            piece = ""
    if piece:
        yield piece


@cache
def _class_of(kind: _TokenType | None) -> str:
    while kind is not None and kind not in _CLASSES:
        kind = kind.parent
    return PLAIN if kind is None else _CLASSES[kind]


class _State(dict[str, list[Rule]]):
    """The next character -> those of a state's rules that could match it."""

    def __init__(self, rules: list[tuple[Any, Any, Any]]) -> None:
        self._rules: list[Rule] = [
            (match, _class_of(action), None, change)
            if action is None or type(action) is _TokenType
            else (match, PLAIN, action, change)
            for match, action, change in rules
        ]

    def __missing__(self, char: str) -> list[Rule]:
        if char not in ASCII:
            return self._rules
        rules = self[char] = [rule for rule in self._rules if char in first_characters(rule[0].__self__)]
        return rules


@cache
def _states(language: str) -> dict[str, _State]:
    lexer: Any = load_lexer(language)
    return {name: _State(rules) for name, rules in lexer._tokens.items()}


def _run(lexer: Lexer, states: dict[str, _State], text: str) -> Iterator[str]:
    """In place of RegexLexer's loop, which tries every rule at every token and is several times slower."""
    stack, state = ["root"], states["root"]
    at, size = 0, len(text)
    while at < size:
        piece, stop = "", min(at + PIECE_CHARACTERS, size)
        while at < stop:
            for matcher, letter, callback, change in state[text[at]]:
                if match := matcher(text, at):
                    length = match.end() - at
                    if callback:
                        groups = "".join(mask_tokens(callback(lexer, match), text, at))
                        piece += groups[:length].ljust(length, PLAIN)
                    else:
                        piece += letter * length
                    at += length
                    if change is not None:
                        _change_state(stack, change)
                        state = states[stack[-1]]
                    break
            else:
                if text[at] == "\n":
                    stack, state = ["root"], states["root"]
                piece += PLAIN
                at += 1
        yield piece


def _change_state(stack: list[str], change: int | str | tuple[str, ...]) -> None:
    if isinstance(change, int):
        del stack[max(len(stack) + change, 1) :]
        return
    for name in (change,) if isinstance(change, str) else change:
        if name != "#pop":
            stack.append(stack[-1] if name == "#push" else name)
        elif len(stack) > 1:
            stack.pop()
