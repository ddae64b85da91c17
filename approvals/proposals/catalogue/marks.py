"""A mark is a short hash of three bytes of a word, of a filter's value, or of a term's key.

Whatever matches a search has all of the search's marks. What has them all may still not match, so it is checked.
"""

import re
import zlib
from collections.abc import Iterable
from uuid import UUID

ID_LETTERS = 8  # The fewest that find a proposal by its id.
_OF_TEXT, _OF_FILTERS, _OF_TERMS = 1024, 4096, 1024
_MOST_ASKED = 6  # Of a search's letters. More would cost more than they rule out.
_ID = re.compile(r"[0-9a-f-]+")


def of_text(text: str) -> set[int]:
    words = set(text.upper().encode(errors="replace").split())
    return {zlib.crc32(word[at : at + 3]) % _OF_TEXT for word in words for at in range(len(word) - 2)}


def of_filters(agent: str, targets: Iterable[str], risks: Iterable[int]) -> set[int]:
    named = [f"agent {agent}"] if agent else []
    named += [*(f"target {name}" for name in targets if name), *(f"risk {risk}" for risk in risks if risk)]
    # Two for each, or a rare value would now and then share its only mark with a common one.
    return {
        _OF_TEXT + part % _OF_FILTERS
        for name in named
        for part in divmod(zlib.crc32(name.encode(errors="replace")), 2**16)
    }


def of_term(key: int) -> list[int]:
    return [_OF_TEXT + _OF_FILTERS + part % _OF_TERMS for part in divmod(key, _OF_TERMS)]


def of_id(id: UUID | str) -> set[int]:
    return of_text(str(id)[:ID_LETTERS])


def of_search(words: Iterable[str]) -> set[int]:
    found = (of_id(word) if _ID.fullmatch(word.lower()) else of_text(word) for word in words)
    return set(sorted(set[int]().union(*found))[:_MOST_ASKED])


def pack(bits: int) -> bytes:
    return zlib.compress(bits.to_bytes(-(-bits.bit_length() // 8), "little"), 1)


def unpack(packed: bytes | memoryview) -> int:
    return int.from_bytes(zlib.decompress(packed), "little")
