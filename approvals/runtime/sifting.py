"""SQLite has no statistics here, so it takes a workspace, an agent or a target for as rare as an id."""

from typing import Any

from django.db.models import Case, Q, When
from django.db.models.lookups import Exact


def sifted(*tests: Q, **lookups: Any) -> Q:
    """A filter that is tried on each row which the others find. No planner can start from it."""
    test = Q(*tests, **lookups)
    return Q(Exact(Case(When(test, then=1), default=0), 1)) if any(tests) or lookups else Q()
