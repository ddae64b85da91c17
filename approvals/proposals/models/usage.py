from django.db import models
from django.utils import timezone

from approvals.accounts.models import Agent, Target, Task, Workspace
from approvals.proposals.models.proposals import Action, Revision, where_set


# It copies rows that are never deleted. Every tool call writes one, so the database is spared checking its keys.
class Usage(models.Model):
    """What one action takes from budgets, for as long as it may land or has."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+", db_constraint=False)
    workspace = models.ForeignKey(
        Workspace, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    task = models.ForeignKey(Task, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    target = models.ForeignKey(
        Target, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False
    )
    type = models.CharField(max_length=64)
    tool = models.CharField(max_length=128)
    lines = models.BigIntegerField()
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    started_at = models.DateTimeField(null=True)  # Until then it is a reservation, which no window ages out.

    class Meta:
        indexes = [
            *(
                models.Index(fields=[per, "started_at"], name=f"usage_by_{per}")
                for per in ("workspace", "agent", "task")
            ),
            where_set("usage", "target", "started_at"),
        ]


class RunningTotal(models.Model):
    """See running.py."""

    name = models.CharField(primary_key=True, max_length=64)
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    since = models.DateTimeField(null=True)  # None without a window.
    actions = models.BigIntegerField()
    lines = models.BigIntegerField()
    amounts = models.JSONField()
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["workspace", "used_at"], name="running_total_by_use")]
