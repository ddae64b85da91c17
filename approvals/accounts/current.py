"""The rows that every verdict reads, as they are now."""

from approvals.accounts.models import Agent, Task, Workspace
from approvals.runtime.lookups import Lookup

WORKSPACES = Lookup(Workspace.objects.all, "id")
AGENTS = Lookup(
    lambda: Agent.objects.select_related("owner").only(
        *(f.name for f in Agent._meta.fields if f.name != "created_at"), "owner__username"
    ),
    "id",
)
TASKS = Lookup(lambda: Task.objects.select_related("labels").defer("created_at"), "id")
