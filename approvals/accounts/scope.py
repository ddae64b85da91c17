"""What an agent or a token may ask for."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from approvals.policy.lint import suggest
from approvals.runtime.errors import Problem

PARTS = ("actions", "targets", "tools", "spaces")
_ANY = ["*"]


class Reaching(NamedTuple):
    """What one action names of each part of a scope. None where it has no such thing."""

    action: str
    target: str | None = None
    tool: str | None = None
    space: str | None = None

    @property
    def place(self) -> str:
        return self.target or self.tool or self.space or ""

    def __str__(self) -> str:
        return f"{self.action} {'of' if self.tool else 'on'} {self.place}"


@dataclass(frozen=True)
class Scope:
    """Globs for each part, and under `within` the scope that it was narrowed from, which still holds.

    Keeping the chain is what makes narrowing safe: two lists of globs have no exact intersection.
    """

    stored: Mapping[str, Any]

    @staticmethod
    def everything() -> dict[str, Any]:
        return {part: ["*"] for part in PARTS}

    def covers(self, reaching: Reaching) -> bool:
        return covers(self.stored, reaching)

    def links(self) -> Iterator[Mapping[str, Any]]:
        link: Mapping[str, Any] | None = self.stored
        while link is not None:
            yield link
            link = link.get("within")

    def narrowed(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        return {**{part: list(wanted.get(part, ["*"])) for part in PARTS}, "within": dict(self.stored)}


def covers(stored: Mapping[str, Any], reaching: Reaching) -> bool:
    for part, name in zip(PARTS, reaching, strict=True):
        if name is not None and (globs := stored.get(part, _ANY)) != _ANY and not _admits(globs, name):
            return False
    return (within := stored.get("within")) is None or covers(within, reaching)


def check_globs(part: str, globs: Iterable[str], known: Collection[str]) -> None:
    """A misspelt exception would except nothing."""
    for glob in globs:
        if not any(fnmatchcase(name.casefold(), glob.removeprefix("!").casefold()) for name in known):
            hint = suggest(glob.removeprefix("!"), known) if known else ""
            raise Problem("bad_scope", f"Nothing among the {part} matches {glob!r}.{hint}", field=part)


def _admits(globs: Sequence[str], name: str) -> bool:
    """`!` excepts, in any letter case. Exceptions alone mean all else, and an empty list means nothing."""
    excepted = [glob[1:].casefold() for glob in globs if glob.startswith("!")]
    wanted = [glob for glob in globs if not glob.startswith("!")] or ["*"] * bool(excepted)
    return any(fnmatchcase(name, glob) for glob in wanted) and not any(
        fnmatchcase(name.casefold(), glob) for glob in excepted
    )
