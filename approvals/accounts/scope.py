from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Scope:
    """Globs over action types and target names. An empty list covers nothing."""

    actions: Sequence[str]
    targets: Sequence[str]

    @staticmethod
    def everything() -> dict[str, list[str]]:
        return {"actions": ["*"], "targets": ["*"]}

    def covers(self, action_type: str, target: str | None) -> bool:
        return _matches(action_type, self.actions) and (target is None or _matches(target, self.targets))


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)
