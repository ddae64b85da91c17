import time
from uuid import UUID

from django.db import models
from django.utils import timezone

from ledger import entropy


def random_id() -> UUID:
    return UUID(bytes=entropy.token_bytes(16), version=4)


class Row(models.Model):
    id = models.UUIDField(primary_key=True, default=random_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


def ordered_id() -> UUID:
    return UUID(int=time.time_ns() << 64 | int.from_bytes(entropy.token_bytes(8)))


class InnerRow(Row):
    """Nobody is shown its id, which can therefore follow the clock. An index then grows at one end."""

    id = models.UUIDField(primary_key=True, default=ordered_id, editable=False)

    class Meta:
        abstract = True


class Workspace(Row):
    name = models.CharField(max_length=64, unique=True)
    paused = models.BooleanField(default=False)
    simulated = models.BooleanField(default=False)  # The demo's history, whose proposals share their content.
    requires_totp = models.BooleanField(default=False)
    # How oversight is measured. See oversight.py.
    timezone = models.CharField(max_length=64, default="")  # Empty for the policy's.
    least_seconds = models.FloatField(default=2)
    words_a_second = models.FloatField(default=10)
    idle_seconds = models.PositiveIntegerField(default=60)
    break_minutes = models.PositiveIntegerField(default=30)  # A pause this long ends a sitting.
    long_sitting = models.PositiveIntegerField(default=25)
    drill_percent = models.FloatField(default=0)
    blind_percent = models.FloatField(default=2)
    team_figures_only = models.BooleanField(default=False)
    weekly_mail_at = models.DateTimeField(null=True)  # When the next is due.

    @property
    def workspace_id(self) -> UUID:
        return self.id
