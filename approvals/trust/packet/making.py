"""Chooses the entries of a standing's packet. Those that make a proposal stay out, with its prompt and diffs."""

from collections.abc import Sequence
from typing import IO

from django.db.models import Min

from approvals.accounts.models import Standing
from approvals.proposals.models import Decision, Review
from approvals.proposals.provenance.making import assemble
from approvals.runtime.sifting import sifted
from approvals.trust.packet import checking, summary
from ledger import packet_writing
from ledger.models import Entry, Log
from ledger.verifier import Broken

_BATCH = 500


def make(standing: Standing, *, since: Sequence[str] = ()) -> IO[bytes]:
    """A temporary file, to be read from its start. It has been verified."""

    def write(out: IO[bytes], log: Log) -> None:
        about = {"subject": standing.subject, "drawing": summary.DRAWING}
        packet_writing.write(out, log, _entries(log, standing), about=about, since=since)

    return assemble(standing.workspace_id, write, checking.check)


def _entries(log: Log, standing: Standing) -> list[Entry]:
    own = list(Entry.objects.filter(sifted(log=log), subject=standing.subject).order_by("index"))
    grant = next((entry for entry in own if entry.kind == "trust.granted"), None)
    if grant is None:
        raise Broken(standing.entry, "it should grant this standing, and doesn't")
    data = grant.data
    kin = [data["replaces"], *(later.subject for later in Standing.objects.filter(restores=standing))]
    found = [*own, *_at(log, [*data["clean"], *data["faults"]])]
    named = {data["agent"], data["owner"], *(e.actor for e in found if e.actor.startswith("person:"))}
    firsts = (
        Entry.objects.filter(sifted(log=log), subject__in=named).values_list("subject").annotate(Min("index"))
    )
    return [
        *found,
        *log.entries.filter(kind="trust.granted", subject__in=filter(None, kin)),
        *_drills(log, grant),
        *_at(log, [index for _, index in firsts]),
    ]


def _drills(log: Log, grant: Entry) -> list[Entry]:
    """The answers behind its catch rate are the latest before it. Each drill's end says that it had a fault."""
    answers = Decision.objects.filter(
        workspace=log.id,
        entry__lt=grant.index,
        review__purpose=Review.Purpose.DRILL,
        review__drill__result__in=["caught", "missed"],
        rubber_stamp=False,
    )
    latest = answers.order_by("-entry").values_list("entry", flat=True)[: grant.data["drills"]["answered"]]
    found = _at(log, list(latest))
    subjects = {entry.subject for entry in found}
    ends = log.entries.filter(kind="drill.ended", index__gt=min((e.index for e in found), default=log.size))
    return [*found, *(entry for entry in ends if entry.subject in subjects)]


def _at(log: Log, indexes: list[int]) -> list[Entry]:
    batches = (indexes[at : at + _BATCH] for at in range(0, len(indexes), _BATCH))
    return [entry for batch in batches for entry in log.entries.filter(index__in=batch)]
