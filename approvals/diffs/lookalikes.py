"""Find letters of another script that pass for Latin ones inside a Latin word."""

import re
import unicodedata
from collections.abc import Iterator

_IMITATIONS = {
    "a": "\u0430\u0251\u03b1",
    "c": "\u0441\u03f2\u1d04",
    "d": "\u0501",
    "e": "\u0435\u04bd",
    "g": "\u0261\u0581",
    "h": "\u04bb\u0570",
    "i": "\u0456\u03b9\u0269",
    "j": "\u0458\u03f3",
    "l": "\u04cf\u01c0",
    "n": "\u0578",
    "o": "\u043e\u03bf\u0585\u1d0f",
    "p": "\u0440\u03c1",
    "q": "\u051b\u0566",
    "s": "\u0455\ua731",
    "u": "\u057d\u03c5\u1d1c",
    "v": "\u0475\u03bd\u1d20",
    "w": "\u051d\u0461\u1d21",
    "x": "\u0445",
    "y": "\u0443\u04af",
    "z": "\u1d22",
    "A": "\u0410\u0391\u13aa",
    "B": "\u0412\u0392\u13f4",
    "C": "\u0421\u03f9\u13df",
    "D": "\u13a0",
    "E": "\u0415\u0395\u13ac",
    "F": "\u03dc",
    "G": "\u050c\u13c0",
    "H": "\u041d\u0397\u13bb",
    "I": "\u0406\u04c0\u0399",
    "J": "\u0408\u037f\u13ab",
    "K": "\u041a\u039a\u13e6\u212a",
    "L": "\u13de",
    "M": "\u041c\u039c\u13b7",
    "N": "\u039d",
    "O": "\u041e\u039f\u0555",
    "P": "\u0420\u03a1\u13e2",
    "Q": "\u051a",
    "R": "\u13a1",
    "S": "\u0405\u054f\u13da",
    "T": "\u0422\u03a4\u13a2",
    "U": "\u054d",
    "V": "\u0474\u13d9",
    "W": "\u051c\u13b3",
    "X": "\u0425\u03a7",
    "Y": "\u04ae\u0423\u03a5",
    "Z": "\u0396\u13c3",
    "!": "\u01c3",  # A letter, so `a` + this + `=b` assigns where it seems to compare.
}
_LATIN_FOR = {char: latin for latin, chars in _IMITATIONS.items() for char in chars}
# Greek letters that formulas put beside Latin ones. They count only in the middle of a word.
_SYMBOLS = "\u03b1\u03b9\u03bd\u03c1\u03c5"
_STYLED = "\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d6a3"  # Full-width and mathematical.
_OTHER_SCRIPTS = "\u0370-\u0587\u13a0-\u13f5"

_IMITATION = re.compile(f"[{''.join(_LATIN_FOR)}{_STYLED}]")
_OTHER_LETTER = re.compile(f"[{_OTHER_SCRIPTS}]")
_ASCII_LETTER = re.compile("[A-Za-z]")
# The letter of an escape or a placeholder, as in `\n` and `%s`, is no part of the next word.
_WORD = re.compile(
    rf"[\\%][A-Za-z]|([0-9A-Za-z_\xc0-\u02af\u1d00-\u1d2b\u212a\ua731{_OTHER_SCRIPTS}{_STYLED}]+)"
)


def find_lookalikes(text: str) -> Iterator[int]:
    if text.isascii() or not _IMITATION.search(text):
        return
    for match in _WORD.finditer(text):
        word = match[1]
        if not word or word.isascii() or not _passes_for_latin(word):
            continue
        for letter in _IMITATION.finditer(word):
            at = letter.start()
            if letter[0] not in _SYMBOLS or len(_ASCII_LETTER.findall(word[max(at - 1, 0) : at + 2])) == 2:
                yield match.start() + at


def describe_lookalike(char: str) -> str:
    latin = _LATIN_FOR.get(char) or unicodedata.normalize("NFKC", char)
    return f"U+{ord(char):04X} {unicodedata.name(char, 'UNNAMED')}, which looks like {latin}"


def _passes_for_latin(word: str) -> bool:
    latin = len(_ASCII_LETTER.findall(word))
    others = _OTHER_LETTER.findall(word)
    return latin > len(others) or (latin > 0 and all(char in _LATIN_FOR for char in others))
