"""Between a proposal's id and the subject of its entries, in SQL."""

from typing import Any

from django.db.models import CharField, Func, QuerySet, UUIDField

from ledger.models import Entry


class ProposalId(Func):
    """Null for a subject of another kind."""

    template = "CASE WHEN starts_with(%(expressions)s, 'proposal:') THEN CAST(substr(%(expressions)s, 10) AS uuid) END"
    output_field = UUIDField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(
            compiler, connection, template="replace(substr(%(expressions)s, 10), '-', '')", **extra
        )


class Subject(Func):
    template, output_field = "('proposal:' || %(expressions)s)", CharField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        parts = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))  # It stores an id without the hyphens.
        id = " || '-' || ".join(f"substr(%(expressions)s, {start}, {length})" for start, length in parts)
        return self.as_sql(compiler, connection, template=f"('proposal:' || {id})", **extra)


def proposals_in(entries: QuerySet[Entry]) -> QuerySet[Entry, Any]:
    """The ids of the proposals that they are about, as a subquery."""
    return entries.values(its=ProposalId("subject"))
