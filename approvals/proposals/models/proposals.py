from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from approvals.accounts.models import Agent, InnerRow, Row, Shadow, Target, Task, User, Workspace
from approvals.policy.budgets import Use
from approvals.proposals.states import ActionState, State
from approvals.runtime.lookups import Lookup
from ledger.fields import BytesField
from ledger.models import NAMED_BY_ENTRY, Content


def where_set(table: str, field: str, *more: str) -> models.Index:
    """A tool call leaves the field null, and so doesn't pay for the index."""
    return models.Index(
        fields=[field, *more], condition=models.Q((f"{field}__isnull", False)), name=f"{table}_by_{field}"
    )


class Erased(models.TextChoices):
    PROVENANCE = "provenance"  # Prompts, logs and tool results.
    EVERYTHING = "everything"


class Proposal(Row):
    """Only `lifecycle` changes its state."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="proposals", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="proposals", db_index=False)
    position = models.BigIntegerField(default=0)  # Its first ledger index, which orders it for paging.
    current = models.OneToOneField("Revision", models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=24, choices=State)
    state_since = models.DateTimeField(default=timezone.now)
    explanation = models.TextField(default="")  # Why it is in that state, where that isn't plain.
    verdict = models.JSONField(default=dict)  # The latest: it is judged again before it is applied.
    first_effect = models.CharField(max_length=8, default="")  # Of the verdict on its first revision.
    expires_at = models.DateTimeField(null=True)
    judge_at = models.DateTimeField(null=True)  # When a waiting one's verdict may have changed by itself.
    agent_run = models.BooleanField(default=False)  # Its agent carries it out, and no worker.
    digest = models.CharField(max_length=71, default="")  # Its current revision's, for finding repeats.
    joinable = models.BooleanField(default=False)  # A repeat may join it. See `states.is_joinable`.
    repeats = models.PositiveIntegerField(default=0)
    awaits = models.TextField(default="*")  # The ids of the people whose approval would count, or * for all.
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="undos", db_index=False)
    # The person who asked for an undo. It is filed under the agent whose work it undoes, but isn't that agent's.
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # An automatic merge follows the proposal that opened its pull request.
    follows = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    erased = models.CharField(max_length=16, choices=Erased, default="")

    is_fresh = False  # This request made it, so nobody else has seen it yet.
    reserved: Sequence[Use] = ()  # What this request has taken from budgets for it.
    signed_with: "Callable[[], Mapping[UUID, str]] | None" = None  # See `integrity.sign_together`.

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "erased", "state_since"], name="proposal_retention"),
            models.Index(fields=["workspace", "state", "state_since"], name="proposal_queue"),
            models.Index(fields=["workspace", "state_since"], name="proposal_history"),
            models.Index(fields=["workspace", "created_at", "first_effect"], name="proposal_arrivals"),
            models.Index(
                fields=["workspace", "state", "agent_run"],
                condition=models.Q(state=State.FAILED),
                name="proposal_failed",
            ),
            models.Index(fields=["state", "expires_at"], name="proposal_due"),
            models.Index(fields=["state"], condition=models.Q(agent_run=False), name="proposal_for_worker"),
            models.Index(fields=["agent", "position"], name="proposal_by_agent"),
            models.Index(fields=["agent", "state", "position"], name="proposal_by_state"),
            models.Index(
                fields=["digest", "agent"], condition=models.Q(joinable=True), name="proposal_repeats"
            ),
            *(where_set("proposal", name) for name in ("undoes", "asked_by", "follows")),
            where_set("proposal", "judge_at"),
        ]

    @property
    def revision(self) -> "Revision":
        revision = self._state.fields_cache.get("current") or self.current  # The descriptor is slow.
        assert revision, "Only the transaction that creates a proposal sees it without a revision."
        return revision

    @property
    def is_agents_own(self) -> bool:
        """False for an undo or an automatic merge, whose words and actions are the server's."""
        return self.undoes_id is None and self.follows_id is None

    @property
    def subject(self) -> str:
        return f"proposal:{self.id}"

    @property
    def short_id(self) -> str:
        return self.id.hex[:8]

    def get_path(self) -> str:
        return f"/proposals/{self.id}/"


class Revision(InnerRow):
    """Never changes, unless it is erased."""

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=71)
    task = models.ForeignKey(Task, models.PROTECT, related_name="+")
    scope = models.JSONField()  # That of the token that sent it.
    author = models.CharField(max_length=64)  # A ledger actor.
    # The agent's, at the time.
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # The facts that policy was given and the previews don't hold. See facts.py.
    circumstances = models.ForeignKey(Content, **NAMED_BY_ENTRY)
    # The agent's account: title, justification, plan, run, provenance and metadata.
    claim = models.ForeignKey(Content, **NAMED_BY_ENTRY)
    # Copies from the claim and the previews, for listing, sorting and searching.
    title = models.CharField(max_length=300)
    paths = models.TextField()
    summary = models.JSONField()
    changed_lines = models.PositiveIntegerField()
    risk = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "number"], name="one_revision_a_number")]
        indexes = [
            models.Index(fields=[by], condition=models.Q(**{f"{by}__gt": 0}), name=f"revision_by_{by}")
            for by in ("risk", "changed_lines")
        ]

    @property
    def has_landed(self) -> bool:
        """In part or whole. From then on it can only be finished or left failed, never replaced."""
        return any(action.state == ActionState.APPLIED for action in self.ordered_actions)

    @cached_property
    def ordered_actions(self) -> list["Action"]:
        actions = ACTIONS.all(self.id)
        for action in actions:
            action.revision = self
        return actions


class Action(InnerRow):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="actions", db_index=False)
    position = models.PositiveSmallIntegerField()
    type = models.CharField(max_length=64)
    target = models.ForeignKey(Target, models.PROTECT, null=True, related_name="actions", db_index=False)
    args = models.ForeignKey(Content, **NAMED_BY_ENTRY)  # As sent. Never what is applied.
    preview = models.ForeignKey(Content, **NAMED_BY_ENTRY)  # See previews.py.
    state = models.CharField(max_length=16, choices=ActionState, default=ActionState.WAITING)
    outcome = models.JSONField(null=True)
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="undone_by", db_index=False)
    lane = models.CharField(max_length=32, default="")  # See `drafts.lane_of`.
    attempted_at = models.DateTimeField(null=True)  # The first time,
    sent_at = models.DateTimeField(null=True)  # and the last.
    # Copies from a spend's preview, for budgets.
    amount = models.BigIntegerField(default=0)
    currency = models.CharField(max_length=3, default="")

    class Meta:
        indexes = [
            models.Index(
                fields=["target", "currency", "sent_at"],
                condition=models.Q(amount__gt=0),
                name="action_spends",
            ),
            *(where_set("action", name) for name in ("target", "undoes")),
        ]
        constraints = [models.UniqueConstraint(fields=["revision", "position"], name="one_action_a_position")]


ACTIONS = Lookup(
    lambda: Action.objects.select_related("target", "preview").order_by("position"), "revision_id"
)


class Draw(Row):
    """Whether a proposal in a canary's lane went to people. See waivers.py."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    lane = models.CharField(max_length=100)
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=71)
    places = models.JSONField()
    waived = models.BooleanField()
    by_chance = models.BooleanField()  # False if it was sent to people with no draw.

    class Meta:
        indexes = [models.Index(fields=["agent", "lane", "created_at"], name="draw_by_lane")]


class ShadowVerdict(models.Model):
    """What the rules on trial said of a revision, beside what those in force did."""

    shadow = models.ForeignKey(Shadow, models.CASCADE, related_name="verdicts")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    live_effect = models.CharField(max_length=8)
    effect = models.CharField(max_length=8)
    rules = models.JSONField()


class PullRequest(Row):
    """One that Foureyes opened, as it was last seen."""

    target = models.ForeignKey(Target, models.PROTECT, related_name="+", db_index=False)
    lane = models.CharField(max_length=32)
    number = models.PositiveIntegerField()
    url = models.TextField()
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    action = models.ForeignKey(Action, models.PROTECT, related_name="+")  # The last to push to it.
    head = models.CharField(max_length=64)  # What that pushed.
    vouched = models.BooleanField()  # Every commit up to that head went through Foureyes,
    approved = models.BooleanField()  # and a person approved each.
    state = models.CharField(max_length=8, default="open")  # Or queued, merged, closed.
    verdict = models.CharField(max_length=8, default="none")  # Of its checks: or pending, passed, failed.
    checks = models.JSONField(default=list)
    merge_commit = models.CharField(max_length=64, default="")
    merge = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")  # The automatic one.
    obstacle = models.TextField(default="")  # Why that could not be proposed.
    changed_at = models.DateTimeField()
    look_at = models.DateTimeField(null=True, db_index=True)  # None once it is no longer watched.
    looking_until = models.DateTimeField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["target", "lane", "number"], name="one_pull_a_number")]

    @property
    def workspace_id(self) -> UUID:
        return self.target.workspace_id


class Blob(models.Model):
    """A file's content before or after a change. Previews name it by hash."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    sha256 = models.CharField(max_length=64)
    data = BytesField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "sha256"], name="one_blob_a_hash")]


class Holding(models.Model):
    """A proposal's or a drill's previews name this blob, so erasing another must leave it."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    sha256 = models.CharField(max_length=64)
    holder = models.UUIDField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "sha256", "holder"], name="one_holding")]


# Submission and Event are copies of rows that are never deleted. Every tool call writes them,
# so the database is spared checking their keys.
class Submission(models.Model):
    """An idempotency key that was answered."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    # Not its proposal, whose id is random: this index grows at one end.
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+", db_constraint=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "agent"], name="one_submission_a_key")]


class Event(models.Model):
    """A change of state, as the agent's feed lists it."""

    agent = models.ForeignKey(
        Agent, models.PROTECT, related_name="events", db_index=False, db_constraint=False
    )
    position = models.BigIntegerField()  # Its ledger index.
    time = models.DateTimeField()
    kind = models.CharField(max_length=64)
    proposal = models.ForeignKey(
        Proposal, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    revision = models.PositiveIntegerField()
    state = models.CharField(max_length=24, choices=State)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "position"], name="one_event_a_position")]
