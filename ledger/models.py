from typing import Any

from django.db import models
from django.utils.functional import cached_property

from ledger import format, quick_json
from ledger.fields import BytesField, ReferenceField
from ledger.merkle import Frontier, split_hashes


class Log(models.Model):
    """The head of one log."""

    id = models.UUIDField(primary_key=True)
    size = models.BigIntegerField(default=0)
    peaks = BytesField(default=b"")
    key = models.TextField()  # The verifier key that its checkpoints are now signed for.
    key_changes = models.JSONField(default=list)  # Signed notes, oldest first.

    def frontier(self) -> Frontier:
        return Frontier(self.size, split_hashes(bytes(self.peaks)))


class Entry(models.Model):
    log = models.ForeignKey(Log, models.PROTECT, related_name="entries", db_index=False)
    index = models.BigIntegerField()
    raw = BytesField()  # The bytes that were hashed.
    # The leaf's hash, then each subtree that it completed: any proof can be read from these.
    hashes = BytesField()
    # Copies of fields in `raw`, for look-ups.
    time = models.DateTimeField()
    kind = models.CharField(max_length=64)
    actor = models.CharField(max_length=64)
    subject = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["log", "index"], name="ledger_one_entry_an_index")]
        indexes = [
            models.Index(fields=["subject", "index"], name="ledger_by_subject"),
            *(
                models.Index(fields=["log", by, "index"], name=f"ledger_by_{by}")
                for by in ("actor", "kind", "time")
            ),
        ]

    @cached_property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = quick_json.loads(bytes(self.raw))["data"]
        return data


class Content(models.Model):
    """Free text, diffs and personal data, which entries name by salted digest and never hold."""

    reference = ReferenceField(primary_key=True, max_length=80)
    log = models.ForeignKey(Log, models.PROTECT, related_name="contents", db_index=False, db_constraint=False)
    salt = BytesField()
    raw = BytesField()
    erased_in = models.BigIntegerField(null=True)  # The entry that records it. `raw` is then a stand-in.

    @property
    def is_erased(self) -> bool:
        return self.erased_in is not None

    @property
    def is_altered(self) -> bool:
        """With a salt of any other length, content could have been moved into it."""
        fits = (
            len(self.salt) == format.SALT_BYTES
            and format.reference(bytes(self.salt), bytes(self.raw)) == self.reference
        )
        return not (fits or self.is_erased)

    @cached_property
    def value(self) -> Any:
        return quick_json.loads(bytes(self.raw))


# For a foreign key to content that an entry names too. Verifying checks that it is there, so no write need.
NAMED_BY_ENTRY: dict[str, Any] = {
    "on_delete": models.DO_NOTHING,
    "related_name": "+",
    "db_index": False,
    "db_constraint": False,
}
