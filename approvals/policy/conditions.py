"""Asks CEL whether conditions hold. It is given only the facts that they read, since each costs as much as a rule."""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import cel

from approvals.policy.globs import all_match, any_match

FUNCTIONS = {"all_match": all_match, "any_match": any_match}

Reads = Mapping[
    str, frozenset[str] | None
]  # Groups of facts, each with those that are read, or None for all.

_MOST_REMEMBERED = 4096
_remembered: dict[bytes, bool] = {}


def reads_of(conditions: Iterable[cel.Program | None]) -> Reads:
    """A group is read whole unless its name is always followed by a fact's. Texts and comments only add to that."""
    programs = [when for when in conditions if when]
    source = "\n;".join(when.source for when in programs)
    found = {
        group: frozenset(re.findall(rf"{re.escape(group)}(?!\w)(?:\.(\w++)(?!\s*+[(/]))?", source))
        for when in programs
        for group in when.variables()
    }
    return {group: names if names and "" not in names else None for group, names in found.items()}


def narrowed(known: Mapping[str, Any], reads: Reads) -> dict[str, Any]:
    return {
        group: {name: values[name] for name in names if name in values} if names else values
        for group, names in reads.items()
        if (values := known.get(group)) is not None
    }


class Situation:
    def __init__(self, known: Mapping[str, Any]) -> None:
        self._known = known
        self._context: cel.Context | None = None

    def evaluate(self, when: cel.Program | None) -> tuple[bool, str | None]:
        """Whether it holds, and the error if it can't be told."""
        if when is None:
            return True, None
        if (reads := _reads_if_costly(when)) is None:
            return self._run(when)
        key = hashlib.sha256(ascii((when.source, narrowed(self._known, reads))).encode()).digest()
        if (holds := _remembered.get(key)) is not None:
            return holds, None
        holds, error = self._run(when)
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        if error is None:
            _remembered[key] = holds
        return holds, error

    def _run(self, when: cel.Program) -> tuple[bool, str | None]:
        if self._context is None:
            self._context = cel.Context(dict(self._known), dict(FUNCTIONS))
        try:
            result = when.execute(self._context)
        except KeyError as error:
            return False, f"there is no {str(error)[:80]} here"
        except Exception as error:
            return False, " ".join(str(error).split())[:200]
        if not isinstance(result, bool):
            return False, "it gave neither true nor false"
        return result, None


@functools.lru_cache(maxsize=1024)
def _reads_if_costly(when: cel.Program) -> Reads | None:
    """CEL compiles a regular expression each time, which takes longer than all the rest of a verdict."""
    return reads_of([when]) if "matches" in when.source else None
