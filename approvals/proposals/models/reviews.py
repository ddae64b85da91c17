from typing import Any, NoReturn

from django.db import models

from approvals.accounts.models import Agent, Row, User, Workspace
from approvals.proposals.models.proposals import Proposal, Revision
from ledger.models import Content


class Review(Row):
    """A request for a person's look."""

    class Purpose(models.TextChoices):
        GATE = "gate"
        DRILL = "drill"
        BLIND = "blind"
        GRADE = "grade"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="reviews", db_index=False)
    purpose = models.CharField(max_length=8, choices=Purpose)
    subject_id = models.UUIDField(db_index=True)  # The id in its page's address: a proposal's, or a drill's.
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="reviews")
    # What a drill has in place of a revision. See practice.py.
    practice = models.ForeignKey(Content, models.PROTECT, null=True, related_name="+")
    # Copies, for reports.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    rules = models.JSONField(default=list)  # Those that asked for it; for a blind one, that allowed the work.
    types = models.JSONField(default=list)
    changed_lines = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)  # When it next escalates or lapses.
    escalations = models.PositiveSmallIntegerField(default=0)
    closed_at = models.DateTimeField(null=True)
    # The state that its proposal went to, or `revised`. For other purposes, `decided` or `expired`.
    ending = models.CharField(max_length=24, default="")

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "purpose", "closed_at", "created_at"], name="review_by_end"),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="review_due"),
            models.Index(
                fields=["agent", "workspace", "purpose", "closed_at"],
                condition=models.Q(ending="expired"),
                name="review_lapsed",
            ),
        ]

    def get_path(self) -> str:
        return f"/proposals/{self.subject_id}/{'blind/' if self.moves_nothing else ''}"

    @property
    def moves_nothing(self) -> bool:
        return self.purpose in SECOND_LOOKS


# Of work that has landed, or that never will. They share a queue and a page.
SECOND_LOOKS = (Review.Purpose.BLIND, Review.Purpose.GRADE)


class Practice(Proposal):
    """A drill, in the shape that pages draw. It is never a row."""

    review: Review
    kept: dict[str, Any]

    class Meta:
        proxy = True

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A drill has no proposal row.")

    @property
    def subject(self) -> str:
        return f"drill:{self.id}"


class Assignment(Row):
    """Whose turn it is. Anyone whose approval counts may still decide."""

    class Ending(models.TextChoices):
        DONE = "done"  # They decided, or the review closed.
        PASSED = "passed"  # They left it to a colleague.
        MOVED = "moved"

    review = models.ForeignKey(Review, models.PROTECT, related_name="assignments")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    ending = models.CharField(max_length=8, choices=Ending, default="")

    class Meta:
        indexes = [models.Index(fields=["user"], condition=models.Q(ending=""), name="assignment_open")]


class Showing(models.Model):
    """What a person has had of a review, so far. A receipt is made from these."""

    review = models.ForeignKey(Review, models.PROTECT, related_name="showings", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    digest = models.CharField(max_length=71)
    first_at = models.DateTimeField()
    here_until = models.DateTimeField()
    # What the server sent and what a browser had on screen, as receipts/sight.py writes them.
    sent = models.JSONField(default=dict)
    seen = models.JSONField(default=dict)
    visits = models.JSONField(default=dict)  # See receipts/clock.py.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "user"], name="one_showing_a_person")]


class Decision(Row):
    class Choice(models.TextChoices):
        APPROVE = "approve", "approved"
        REQUEST_CHANGES = "request_changes", "asked for changes"
        REJECT = "reject", "rejected"

    class Ground(models.TextChoices):
        FAULT = "fault"
        PREFERENCE = "preference"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="decisions", db_index=False)
    review = models.ForeignKey(Review, models.PROTECT, related_name="decisions", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="decisions", db_index=False)
    choice = models.CharField(max_length=16, choices=Choice)
    ground = models.CharField(max_length=16, choices=Ground, blank=True)
    digest = models.CharField(max_length=71)
    remarks = models.ForeignKey(Content, models.PROTECT, related_name="+")  # The comment and line comments.
    receipt = models.JSONField()
    alone = models.BooleanField(default=False)  # The agent's owner approved, and nobody else had to.
    # False for a rubber stamp that met no rule, because each asked for attention.
    counted = models.BooleanField(default=True)
    position = models.PositiveIntegerField(default=1)  # In the person's sitting.
    entry = models.BigIntegerField(default=0)  # Its ledger index.
    # Copies from the receipt, for reports.
    rubber_stamp = models.BooleanField()
    waited_ms = models.BigIntegerField()
    active_ms = models.BigIntegerField()
    timed_by = models.CharField(max_length=8)

    class Meta:
        # Someone who has approved can still object, and someone who stamped it can read it and approve.
        constraints = [
            models.UniqueConstraint(
                fields=["review", "user", "choice", "rubber_stamp", "counted"], name="one_choice_a_person"
            )
        ]
        indexes = [
            models.Index(fields=["workspace", "created_at"], name="decision_by_time"),
            models.Index(fields=["digest"], name="decision_by_digest"),
        ]

    @property
    def finds_fault(self) -> bool:
        return self.ground == self.Ground.FAULT

    @property
    def comment(self) -> str:
        return str(self.remarks.value["comment"])

    @property
    def line_comments(self) -> list[dict[str, Any]]:
        return list(self.remarks.value["line_comments"])


class Incident(Row):
    """Harm that came of work that landed, with what let that work through."""

    class Severity(models.TextChoices):
        MINOR = "minor"
        SERIOUS = "serious"

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="incidents")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="incidents", db_index=False)
    reporter = models.ForeignKey(User, models.PROTECT, related_name="+")
    severity = models.CharField(max_length=8, choices=Severity)
    report = models.ForeignKey(Content, models.PROTECT, related_name="+")  # {"description": …}
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="incidents")
    effect = models.CharField(max_length=8)  # Of the verdict under which it was applied.
    rules = models.JSONField()
    policy_version = models.PositiveIntegerField()
    approvals = models.ManyToManyField(Decision, related_name="incidents")
    withdrawn_at = models.DateTimeField(null=True)  # It was reported by mistake, and counts for nothing.

    class Meta:
        indexes = [models.Index(fields=["workspace", "created_at"], name="incident_by_time")]

    @property
    def description(self) -> str:
        return str(self.report.value["description"])
