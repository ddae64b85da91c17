from uuid import UUID

from django.db import models

from approvals.accounts.models import InnerRow, Row, Task
from approvals.proposals.models import Action, Proposal, Revision
from approvals.runtime.lookups import Lookup
from ledger.models import NAMED_BY_ENTRY, Content


class Lease(models.Model):
    """Nobody takes the proposal before `until`: a worker holds it, or it is backing off or waiting."""

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True, related_name="lease")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    holder = models.UUIDField(null=True)
    until = models.DateTimeField()
    tries = models.PositiveIntegerField()
    # Until then no other proposal starts on this lane. With no holder, its target has asked for a rest.
    lane = models.CharField(max_length=32, default="")
    position = models.PositiveSmallIntegerField(default=0)  # Of the action that it is checking or applying.
    writing = models.BooleanField(default=False)  # It has the lane to itself.
    waiting_since = models.DateTimeField(null=True)  # For something in the target, such as checks.


class Attempt(Row):
    """Stored before the target is called, so that a crash leaves something to look for."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="attempts")
    prepared = models.ForeignKey(Content, models.PROTECT, related_name="+")
    open = models.BooleanField(default=True)  # It may have landed, or may yet.
    ended_at = models.DateTimeField(null=True)  # From when its sender is known to have stopped.
    refused = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["action"], condition=models.Q(open=True), name="one_open_attempt")
        ]


class Claim(InnerRow):
    """An agent has taken the approved arguments of an action that it runs itself."""

    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="claim")
    task = models.ForeignKey(Task, models.PROTECT, related_name="+")
    key = models.CharField(max_length=255)  # The Idempotency-Key, if one came.
    call = models.CharField(max_length=200)  # The agent's name for the call that it is for.
    report_by = models.DateTimeField()
    watched = models.BooleanField(default=True)  # Neither reported nor overdue yet.
    report = models.ForeignKey(Content, null=True, **NAMED_BY_ENTRY)

    class Meta:
        indexes = [models.Index(fields=["report_by"], condition=models.Q(watched=True), name="claim_due")]

    @property
    def workspace_id(self) -> UUID:
        return self.proposal.workspace_id


ATTEMPTS = Lookup(Attempt.objects.all, "action_id")
