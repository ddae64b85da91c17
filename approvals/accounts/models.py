from uuid import UUID, uuid4

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from approvals.accounts.scope import Scope
from approvals.runtime.errors import Forbidden
from ledger.models import Content


class Row(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Workspace(Row):
    name = models.CharField(max_length=64, unique=True)
    paused = models.BooleanField(default=False)

    @property
    def workspace_id(self) -> UUID:
        return self.id


class User(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    MANAGER = "manager"
    AUDITOR = "auditor"
    ADMIN = "admin"


class Member(Row):
    """A person in a workspace. All that they see is loaded through this row."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    roles = models.JSONField(default=list)
    active = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]

    @property
    def actor(self) -> str:
        return f"person:{self.user_id}"

    def holds(self, *roles: Role) -> bool:
        return self.active and any(role in self.roles for role in roles)

    def require(self, *roles: Role) -> None:
        """Refuse unless they hold one of the roles right now."""
        self.refresh_from_db(fields=["roles", "active"])
        if not self.holds(*roles):
            raise Forbidden(
                "role_needed", f"This needs the {' or '.join(roles)} role. An admin can grant it."
            )


class Link(Row):
    """A secret address that stands in for a password."""

    class Purpose(models.TextChoices):
        FIRST_ADMIN = "first_admin"
        SET_PASSWORD = "set_password"
        DEMO = "demo"

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    purpose = models.CharField(max_length=16, choices=Purpose)
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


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
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    @property
    def workspace_id(self) -> UUID:
        return self.agent.workspace_id


class Task(Row):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tasks")
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_task_a_name")]


class Token(Row):
    """An agent at work on a task. All that it sees is loaded through this row."""

    key = models.ForeignKey(Key, models.PROTECT, related_name="tokens")
    task = models.ForeignKey(Task, models.PROTECT)
    secret_hash = models.CharField(max_length=64, unique=True)
    scope = models.JSONField(default=Scope.everything)
    expires_at = models.DateTimeField()

    @property
    def agent(self) -> Agent:
        return self.key.agent

    @property
    def workspace_id(self) -> UUID:
        return self.agent.workspace_id

    @property
    def actor(self) -> str:
        return self.agent.actor

    def covers(self, action_type: str, target: str | None) -> bool:
        return all(Scope(**scope).covers(action_type, target) for scope in (self.agent.scope, self.scope))


class Target(Row):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="targets")
    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=32)
    settings = models.JSONField()
    credentials = models.BinaryField()  # Encrypted: see vault.py.
    paused = models.BooleanField(default=False)
    retired = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_target_a_name")]


class PolicyVersion(Row):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="policies")
    number = models.PositiveIntegerField()
    source = models.ForeignKey(Content, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "number"], name="one_policy_a_number")]
