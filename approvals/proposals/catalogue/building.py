"""Follows the ledger, and marks each proposal at the entry that ended it."""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django.db.models import F, Max, Min, QuerySet, TextField
from django.db.models.functions import Cast

from approvals.accounts.actors import System
from approvals.proposals.catalogue import marks
from approvals.proposals.catalogue.models import STRETCH, Catalogue, Posting, Stretch
from approvals.proposals.models import Proposal, Term
from approvals.proposals.states import ENDED, State
from approvals.proposals.subjects import proposals_in
from approvals.proposals.terms import key_of
from approvals.runtime.timer import Timer
from approvals.runtime.transaction import writes
from ledger.models import Entry, Log

FEWEST_ENTRIES = 1000  # So many new ones are searched as quickly without.
AT_REST = {state.value for state in (*ENDED, State.FAILED)}
# Each move that can leave a proposal in the queue's history.
ENDINGS = ["proposal.created", "proposal.revised", *(f"proposal.{s}" for s in sorted(AT_REST))]

logger = logging.getLogger(__name__)


def extend_all() -> bool:
    covered, has_more = dict(Catalogue.objects.values_list("pk", "through")), False
    for id, size in Log.objects.values_list("id", "size"):
        try:
            has_more |= size - covered.get(id, 0) >= FEWEST_ENTRIES and extend(id, size)
        except Exception:  # One workspace's fault must not slow the rest's searches.
            logger.exception("The catalogue of workspace %s was not extended", id)
    return has_more


next_job = Timer(30, extend_all)


def extend(workspace_id: UUID, size: int) -> bool:
    """By one stretch at most, toward a log of this size. Returns whether more is left."""
    head = Catalogue.objects.filter(pk=workspace_id).first() or _start(System(workspace_id))
    stretch = head.through // STRETCH
    stop = min(size, (stretch + 1) * STRETCH)
    if stop <= head.through:
        return False
    entries = Entry.objects.filter(log=workspace_id, index__gte=head.through, index__lt=stop)
    added: dict[int, bytearray] = defaultdict(lambda: bytearray(-(-STRETCH // 8)))
    for index, its in _ended_in(workspace_id, entries):
        byte, bit = index % STRETCH // 8, 1 << index % STRETCH % 8
        for mark in its:
            added[mark][byte] |= bit
    stored = dict(head.postings.filter(mark__in=added, stretch=stretch).values_list("mark", "bits"))
    postings = [
        Posting(
            catalogue=head,
            mark=mark,
            stretch=stretch,
            bits=marks.pack(
                int.from_bytes(bits, "little") | (marks.unpack(stored[mark]) if mark in stored else 0)
            ),
        )
        for mark, bits in added.items()
    ]
    times = entries.aggregate(earliest=Min("time"), latest=Max("time"))
    return not _store(head, stop, stretch, postings, **times) or stop < size


def forget_words(proposal: Proposal) -> None:
    """For erasure, in its transaction and while it still has them: marks would confirm a guess at them."""
    if not Catalogue.objects.filter(pk=proposal.workspace_id).update(version=F("version") + 1):
        return
    kept = marks.of_text(proposal.agent.name) | marks.of_id(proposal.id)
    kept.update(marks.of_term(key_of(proposal.workspace_id, "agent", proposal.agent_id)))
    texts = proposal.revisions.values_list("title", "paths")
    lost = marks.of_text(" ".join(text for both in texts for text in both))
    for key, is_path in Term.objects.filter(subject=proposal.subject).values_list("key", "is_path"):
        (lost if is_path else kept).update(marks.of_term(key))
    lost -= kept
    places: dict[int, int] = defaultdict(int)
    for index in Entry.objects.filter(subject=proposal.subject).values_list("index", flat=True):
        places[index // STRETCH] |= 1 << index % STRETCH
    for posting in Posting.objects.filter(catalogue=proposal.workspace_id, mark__in=lost, stretch__in=places):
        if (bits := marks.unpack(posting.bits)) & places[posting.stretch]:
            if left := bits & ~places[posting.stretch]:
                Posting.objects.filter(pk=posting.pk).update(bits=marks.pack(left))
            else:
                posting.delete()


def _ended_in(workspace_id: UUID, entries: QuerySet[Entry]) -> Iterator[tuple[int, set[int]]]:
    """One that ends after these entries is left for then, so that the marks are in the order of endings."""
    endings = entries.filter(kind__in=ENDINGS)
    # As text, since making an object of each id and time would take most of the time.
    told = endings.values_list("index", "subject", Cast("time", TextField()))
    last = {subject[9:].replace("-", ""): (index, subject, time) for index, subject, time in sorted(told)}
    of_word, of_filters = functools.cache(marks.of_text), functools.cache(marks.of_filters)
    proposals = Proposal.objects.filter(pk__in=proposals_in(endings))
    of_terms = _marks_of_terms(Term.objects.filter(subject__in=endings.values("subject")))
    of_agent = functools.cache(lambda id: marks.of_term(key_of(workspace_id, "agent", UUID(id))))
    for id, since, agent_id, state, agent, title, paths, risk, target in proposals.values_list(
        *(Cast(column, TextField()) for column in ("id", "state_since", "agent")),
        *("state", "agent__name", "current__title", "current__paths", "current__risk"),
        "current__actions__target__name",
    ):
        index, subject, time = last[id.replace("-", "")]
        if since <= time and state in AT_REST:
            words = map(of_word, {agent, *title.split(), *paths.split()})
            filters = of_filters(agent, (target,), range(risk + 1))
            yield index, marks.of_id(id).union(filters, of_agent(agent_id), *words, *of_terms[subject])


def _marks_of_terms(terms: QuerySet[Term]) -> dict[str, list[list[int]]]:
    found, of_term = defaultdict(list), functools.cache(marks.of_term)
    for subject, key in terms.values_list("subject", "key"):
        found[subject].append(of_term(key))
    return found


@writes
def _start(system: System) -> Catalogue:
    return Catalogue.objects.get_or_create(workspace_id=system.workspace_id)[0]


@writes
def _store(
    head: Catalogue, stop: int, number: int, postings: list[Posting], earliest: datetime, latest: datetime
) -> bool:
    """False if another worker has moved it on, or something was erased, since this one looked."""
    if not Catalogue.objects.filter(pk=head.pk, version=head.version).update(
        through=stop, version=head.version + 1
    ):
        return False
    stretch = head.stretches.filter(number=number).first() or Stretch(
        catalogue=head, number=number, earliest=earliest, latest=latest
    )
    stretch.earliest, stretch.latest = min(stretch.earliest, earliest), max(stretch.latest, latest)
    stretch.save()
    Posting.objects.bulk_create(
        postings,
        update_conflicts=True,
        unique_fields=["catalogue", "mark", "stretch"],
        update_fields=["bits"],
    )
    return True
