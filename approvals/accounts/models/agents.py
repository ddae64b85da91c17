from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from approvals.accounts.models.base import Row, Workspace
from approvals.accounts.models.people import User
from approvals.accounts.scope import Reaching, Scope, covers
from ledger.models import Content

MAX_WAITING = 200
REQUESTS_A_MINUTE = 1200


class Rung(models.TextChoices):
    OBSERVE = "observe"
    SIMULATE = "simulate"
    PROPOSE = "propose"


class Agent(Row):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=64)
    owner = models.ForeignKey(User, models.PROTECT, related_name="agents")
    rung = models.CharField(max_length=16, choices=Rung, default=Rung.PROPOSE)
    scope = models.JSONField(default=Scope.everything)
    declared = models.JSONField(default=dict)  # See declarations.py.
    max_waiting = models.PositiveIntegerField(default=MAX_WAITING)
    requests_a_minute = models.PositiveIntegerField(default=REQUESTS_A_MINUTE)
    rested_at = models.DateTimeField(null=True)  # When its whole allowance of requests is back: see rates.py.
    paused = models.BooleanField(default=False)
    retired = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_agent_a_name")]

    @property
    def actor(self) -> str:
        return f"agent:{self.id}"


class Key(Row):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    secret_hash = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, default="")  # So that a person can tell which one they hold.
    last_used_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)  # The end of its overlap with the key that replaced it.
    revoked_at = models.DateTimeField(null=True)

    @property
    def workspace_id(self) -> UUID:
        return self.agent.workspace_id

    @property
    def actor(self) -> str:
        return self.agent.actor

    @property
    def works(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class Task(Row):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tasks")
    name = models.CharField(max_length=200)
    labels = models.ForeignKey(Content, models.PROTECT, null=True, related_name="+")  # See labels.py.
    reads = models.PositiveIntegerField(default=0)
    unreported = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_task_a_name")]


class Token(Row):
    """An agent at work on a task. All that it sees is loaded through this row."""

    key = models.ForeignKey(Key, models.PROTECT, related_name="tokens")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    task = models.ForeignKey(Task, models.PROTECT)
    secret_hash = models.CharField(max_length=64, unique=True)
    scope = models.JSONField(default=Scope.everything)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    @cached_property
    def agent(self) -> Agent:
        return self.key.agent

    @cached_property
    def workspace_id(self) -> UUID:
        return self.agent.workspace_id

    @cached_property
    def actor(self) -> str:
        return self.agent.actor

    def covers(self, reaching: Reaching) -> bool:
        return covers(self.agent.scope, reaching) and covers(self.scope, reaching)


class Tool(Row):
    """One that agents run themselves, and whose arguments an admin has described."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="tools")
    name = models.CharField(max_length=128)
    description = models.TextField(default="")
    schema = models.TextField()  # As JSON text, since PostgreSQL's own type would reorder its properties.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_tool_a_name")]
