from uuid import uuid4

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from approvals.accounts.models.base import Row, Workspace
from approvals.runtime.errors import Forbidden
from approvals.runtime.lookups import Lookup


class User(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    session_epoch = models.PositiveIntegerField(default=0)
    # The name proves nothing: it came from a claim, which some providers let people choose, or claims have
    # taken it into a workspace whose admins did not choose it.
    named_by_provider = models.BooleanField(default=False)

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + str(self.session_epoch or "")

    def end_sessions(self) -> None:
        self.refresh_from_db(fields=["session_epoch"])
        self.session_epoch += 1
        self.save(update_fields=["session_epoch"])


class Identity(Row):
    """Who a person is at an OpenID Connect provider."""

    user = models.ForeignKey(User, models.PROTECT, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_person_an_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_a_provider"),
        ]


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    MANAGER = "manager"
    AUDITOR = "auditor"
    ADMIN = "admin"


class ClaimMapping(Row):
    """What a workspace gives to whoever signs in with this value in this claim."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="claim_mappings")
    claim = models.CharField(max_length=255)
    value = models.CharField(max_length=255)
    roles = models.JSONField(default=list)
    groups = models.JSONField(default=list)


class Member(Row):
    """A person in a workspace. All that they see is loaded through this row."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    # What they hold: all that was given by hand, and all that their mappings give.
    roles = models.JSONField(default=list)
    groups = models.JSONField(default=list)  # Names in lower case, which review rules ask for.
    given_roles = models.JSONField(default=list)
    given_groups = models.JSONField(default=list)
    mappings = models.ManyToManyField(ClaimMapping, related_name="members")  # Met at their last sign-in.
    handles = models.JSONField(default=list)  # Their names in CODEOWNERS, in lower case and without `@`.
    active = models.BooleanField(default=True)
    invited = models.BooleanField(default=False)  # And has yet to accept.
    lapsed = models.BooleanField(default=False)  # Inactive for want of claims, and not because of an admin.
    away_until = models.DateTimeField(null=True, db_index=True)
    # Their latest sitting: how many decisions it holds, and when the last was made.
    sitting_length = models.PositiveIntegerField(default=0)
    decided_at = models.DateTimeField(null=True)
    weekly_mail = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]

    @property
    def actor(self) -> str:
        return f"person:{self.user_id}"

    @property
    def is_away(self) -> bool:
        return self.away_until is not None and self.away_until > timezone.now()

    def holds(self, *roles: Role) -> bool:
        return self.active and any(role in self.roles for role in roles)

    def reread(self, *fields: str) -> None:
        """As `refresh_from_db`, and quicker."""
        stored = _MEMBERS.one(self.pk)
        vars(self).update({name: getattr(stored, name) for name in fields})

    def require(self, *roles: Role) -> None:
        """Refuse unless they hold one of the roles right now."""
        self.reread("roles", "active")
        if not self.holds(*roles):
            raise Forbidden(
                "role_needed", f"This needs the {' or '.join(roles)} role. An admin can grant it."
            )


_MEMBERS = Lookup(Member.objects.all, "id")


class Link(Row):
    """A secret address that stands in for a password."""

    class Purpose(models.TextChoices):
        FIRST_ADMIN = "first_admin"
        SET_PASSWORD = "set_password"
        INVITATION = "invitation"
        RESET = "reset"
        DEMO = "demo"

    class Mail(models.TextChoices):
        QUEUED = "queued"
        SENT = "sent"
        FAILED = "failed"

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    shown_to = models.CharField(
        max_length=64, default=""
    )  # The ledger actor who made it, unless it was mailed.
    purpose = models.CharField(max_length=16, choices=Purpose)
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    mail = models.CharField(max_length=8, choices=Mail, default="")  # Empty if it was shown instead.
