from django.db import models


class Term(models.Model):
    """Something that a proposal's entries can be found by. See terms.py."""

    key = models.BigIntegerField()
    subject = models.CharField(max_length=64)  # As its entries have it.
    revision = models.PositiveIntegerField()
    is_path = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "key", "revision"], name="one_term_a_key")]
        indexes = [models.Index(fields=["key"], name="term_by_key")]
