from django.db import models

from approvals.accounts.models import Agent, Row, Standing, User, Workspace
from approvals.proposals.models import Incident, Proposal
from ledger.models import Content


class Evidence(Row):
    """What one event says of an agent's work in one lane. Its ledger entry is that event's."""

    class Source(models.TextChoices):
        GATE = "gate", "Review"
        BLIND = "blind", "Blind review"
        GRADE = "grade", "Grade"
        INCIDENT = "incident"
        REVERT = "revert"

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    lane = models.CharField(max_length=100)
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=71)
    basis = models.CharField(max_length=64)
    source = models.CharField(max_length=16, choices=Source)
    by = models.CharField(max_length=64)  # A ledger actor.
    entry = models.BigIntegerField()
    is_fault = models.BooleanField()
    checked = models.BooleanField()
    incident = models.ForeignKey(Incident, models.PROTECT, null=True, related_name="+")
    set_aside = models.BooleanField(default=False)  # By a dispute, or since its incident was withdrawn.

    class Meta:
        # With all that `freshness.outlines` reads.
        indexes = [
            models.Index(
                fields=["agent", "lane", "created_at", "set_aside", "checked", "entry"],
                name="evidence_by_lane",
            )
        ]


class Dispute(Row):
    """An owner's objection to a demotion."""

    standing = models.OneToOneField(Standing, models.PROTECT, related_name="dispute")
    raised_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    case = models.ForeignKey(Content, models.PROTECT, related_name="+")  # {"text": …}, as is the answer.
    decided_at = models.DateTimeField(null=True)
    decided_by = models.CharField(max_length=64, default="")  # A ledger actor.
    answer = models.ForeignKey(Content, models.PROTECT, null=True, related_name="+")
    excused = models.JSONField(
        default=list
    )  # The ids of the proposals that no longer count against the agent.
    restored = models.BooleanField(default=False)

    @property
    def state(self) -> str:
        return (
            "open" if self.decided_at is None else "upheld" if self.excused or self.restored else "dismissed"
        )


class Suggestion(Row):
    """The evidence came to support a rung, and those who can grant it were told. See suggestions.py."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    lane = models.CharField(max_length=100)
    rung = models.CharField(max_length=16)
    basis = models.CharField(max_length=64)
    after = models.BigIntegerField()  # The entry of the latest standing in that lane, or -1.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "lane", "rung", "basis", "after"], name="one_suggestion_a_step"
            )
        ]


class Tally(models.Model):
    """How far a workspace's waived proposals are noted. It can be deleted at any time, and is made again."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    through = models.BigIntegerField(default=0)  # Ledger entries.


class Waived(models.Model):
    """A proposal that landed on a standing's word, and what came of it. See scorecard/tallying.py."""

    tally = models.ForeignKey(Tally, models.CASCADE, related_name="waived", db_index=False)
    proposal = models.OneToOneField(Proposal, models.CASCADE, related_name="+")
    created_at = models.DateTimeField()
    is_trusted = models.BooleanField()
    was_read = models.BooleanField()
    found_blind = models.BooleanField()
    had_incident = models.BooleanField()
    was_undone = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["tally", "created_at"], name="waived_by_time")]
