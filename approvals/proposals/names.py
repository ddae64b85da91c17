"""The ledger holds ids alone. This finds what they are called today."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Concat

from approvals.accounts.models import Standing, Task, User, Workspace
from approvals.proposals.models import Proposal

_FIXED = {"system": "Foureyes", "operator": "The server's operator"}


class Names:
    def __init__(
        self, workspace: Workspace, references: Iterable[str], known: Mapping[str, str] = {}
    ) -> None:
        self._names = _FIXED | {f"workspace:{workspace.id}": "Settings", **known}
        wanted = defaultdict(set)
        for reference in set(references) - self._names.keys():
            kind, _, id = reference.partition(":")
            wanted[kind].add(id)
        if wanted:
            self._look_up(workspace, wanted)

    def _look_up(self, workspace: Workspace, wanted: Mapping[str, set[str]]) -> None:
        # Each with its name and its workspace. Given that as a filter, SQLite would read all the workspace has.
        sources: dict[str, tuple[QuerySet[Any], str | Concat, str]] = {
            "person": (User.objects.all(), "username", "memberships__workspace"),
            "agent": (workspace.agents.all(), "name", "workspace"),
            "target": (workspace.targets.all(), "name", "workspace"),
            "tool": (workspace.tools.all(), "name", "workspace"),
            "channel": (workspace.channels.all(), "name", "workspace"),
            "reader": (workspace.reader_keys.all(), "name", "workspace"),
            "task": (Task.objects.all(), "name", "agent__workspace"),
            "proposal": (Proposal.objects.all(), "current__title", "workspace"),
            "standing": (Standing.objects.all(), Concat("agent__name", Value(" in "), "lane"), "workspace"),
        }
        queries = [
            rows.filter(pk__in=wanted[kind]).order_by().values_list(Value(kind), "pk", name, its)
            for kind, (rows, name, its) in sources.items()
            if kind in wanted
        ]
        found = queries[0].union(*queries[1:], all=True) if queries else ()
        self._names |= {f"{kind}:{id}": name for kind, id, name, its in found if its == workspace.id}

    def __getitem__(self, reference: str) -> str:
        return self._names.get(reference, reference)
