"""What a search can ask of the proposal that an entry is about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from approvals.proposals.models import Proposal, Revision, Term
from approvals.proposals.subjects import ProposalId, Subject
from approvals.proposals.terms import key_of
from approvals.runtime.sifting import sifted


@dataclass(frozen=True, eq=False)
class Trait:
    rows: QuerySet[Any]  # One or more for each proposal that has it, with its subject as `about`.
    rows_of: Callable[[OuterRef], QuerySet[Any]]  # The same for one subject, by that subject's index.
    keys: Sequence[int] = ()  # If the catalogue knows of it. A proposal has one of them.

    def test(self, subject: str) -> Q:
        """Of the proposal that this column names."""
        return Q(Exists(self.rows_of(OuterRef(subject))))


def having_term(workspace_id: UUID, facet: str, *values: object) -> Trait:
    keys = [key_of(workspace_id, facet, value) for value in values]
    terms = Term.objects.filter(key__in=keys)
    return Trait(terms.annotate(about=F("subject")), lambda subject: terms.filter(subject=subject), keys)


def by_agent(workspace_id: UUID, id: UUID) -> Trait:
    return Trait(
        Proposal.objects.filter(agent=id).annotate(about=Subject("id")),
        lambda subject: Proposal.objects.filter(sifted(agent=id), pk=ProposalId(subject)),
        [key_of(workspace_id, "agent", id)],
    )


def in_task(ids: Sequence[UUID]) -> Trait:
    return Trait(
        Revision.objects.filter(task__in=ids).annotate(about=Subject("proposal")),
        lambda subject: Revision.objects.filter(sifted(task__in=ids), proposal=ProposalId(subject)),
    )
