"""Simulated changes: seeded, generated Python source in which every second line is edited."""

import random
import re
from dataclasses import dataclass

Pair = tuple[str, str]

_NOUNS = (
    "account address amount balance basket batch booking carrier charge coupon customer deposit discount "
    "fare invoice journey ledger limit margin order parcel payment price quota rate receipt refund region "
    "route seat shipment station stock supplier tariff ticket total voucher weight zone"
)
_VERBS = "apply build check collect find load merge parse quote record settle split update"
_WORDS = {"noun": _NOUNS.split(), "verb": _VERBS.split()}
_SLOT = re.compile(r"<(\*?)(\w+)>")

# In each pair the first line stays, and the second has its starred slot changed.
_CLASS = [
    ("", "class <Name>(<*Name>):"),
    ('    """Keeps the <noun> of each <noun> in step with its <noun>."""', "    <name>: int = <*number>"),
]
_METHOD = ("", "    def <verb>_<noun>(self, <name>: <Name>, <name>: int = <*number>) -> <Name>:")
_STATEMENTS = [
    ("        if <name> is None:", '            raise ValueError(f"No <*noun> for <noun> {self.<name>!r}")'),
    ("        for <noun> in self.<name>:", "            <name> += <noun>.<*name> * <number>"),
    (
        "        # The <noun> comes before the <noun>.",
        "        <name> = self.<verb>_<noun>(<*name>, <number>)",
    ),
    ("        <name> = []", '        log.info("<verb> <noun> %s", <*name>)'),
    ("        with self.<noun>.lock():", '            self.<name>["<noun>"] = <*name>'),
    (
        "        <noun> = <Name>.<verb>(<name>)",
        "        <name> = [x.<noun> for x in <name> if x > <*number>]",
    ),
]
_RETURN = ("        self.<verb>(<name>)", "        return <Name>(<name>, <noun>=<*name>)")
_CONSTANT = ("# The most for one <noun>.", "MAX_<NAME> = <*number>")


@dataclass(frozen=True)
class Change:
    before: dict[str, str]
    after: dict[str, str]
    lines: int  # Added plus removed.


def edited_source(folder: str, lines: int, files: int) -> Change:
    """The folder's name is the seed, so each folder has content of its own, the same in every run."""
    writer = _Writer(folder)
    texts = {f"{folder}/module_{n:04}.py": writer.module(lines // files // 2) for n in range(files)}
    before, after = ({path: pair[side] for path, pair in texts.items()} for side in (0, 1))
    return Change(before, after, lines)


def edited_long_line(folder: str, size: int) -> Change:
    """One line of about `size` bytes: a table, in which every second entry is edited."""
    writer, entries, length = _Writer(folder), list[Pair](), 0
    while length < size:
        entries.append(writer.edited('"<name>": <number>, "<name>": <*number>, '))
        length += len(entries[-1][0])
    before, after = (
        {f"{folder}/table.py": f"TABLE = {{{''.join(side)}}}\n"} for side in zip(*entries, strict=True)
    )
    return Change(before, after, 2)


class _Writer:
    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)
        self._used: set[str] = set()

    def module(self, edits: int) -> Pair:
        shapes = [_CONSTANT]
        while len(shapes) + len(block := self._class()) <= edits:
            shapes += block
        shapes = [_CONSTANT] * (edits - len(shapes)) + shapes
        pairs = [(self._fill(kept), self.edited(edited)) for kept, edited in shapes]
        before, after = ("".join(f"{kept}\n{line[side]}\n" for kept, line in pairs) for side in (0, 1))
        return before, after

    def edited(self, shape: str) -> Pair:
        """Neither version occurs elsewhere, so that every diff algorithm finds the same changed lines."""
        while True:
            partly = _SLOT.sub(lambda slot: slot[0] if slot[1] else self._word(slot[2]), shape)
            old, new = self._fill(partly), self._fill(partly)
            if old != new and self._used.isdisjoint((old, new)):
                self._used.update((old, new))
                return old, new

    def _class(self) -> list[Pair]:
        shapes = list(_CLASS)
        for _ in range(self._random.randint(1, 3)):
            shapes += [_METHOD, *self._random.sample(_STATEMENTS, self._random.randint(1, 4)), _RETURN]
        return shapes

    def _fill(self, shape: str) -> str:
        return _SLOT.sub(lambda slot: self._word(slot[2]), shape)

    def _word(self, kind: str) -> str:
        if kind in _WORDS:
            return self._random.choice(_WORDS[kind])
        if kind == "number":
            return str(self._random.randrange(1000))
        name = "_".join(self._random.choices(_WORDS["noun"], k=2))
        return {"name": name, "NAME": name.upper(), "Name": name.title().replace("_", "")}[kind]
