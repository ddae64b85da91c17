"""Verifies a workspace's ledger, and the proposals, decisions and diffs that it vouches for."""

import functools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from approvals.accounts.actors import System
from approvals.proposals import agreement, drafts
from approvals.proposals.models import Proposal, Review
from approvals.proposals.previews import Corrupt
from approvals.proposals.states import ENDED, State
from approvals.runtime.sifting import sifted
from approvals.runtime.transaction import writes
from ledger import audit, checkpoints
from ledger.merkle import Frontier
from ledger.models import Entry, Log
from ledger.notes import CannotSign, Checkpoint
from ledger.offline import Progress
from ledger.verifier import Broken

_BATCH = 100
_MOVES = [f"proposal.{to}" for to in ("created", "revised", *State)]
_SETTLED = {*ENDED, State.FAILED}

logger = logging.getLogger(__name__)


def verify(
    workspace_id: UUID, held: Iterable[Checkpoint] = (), progress: Progress = lambda *_: None
) -> Frontier:
    """Returns the verified head, or raises Broken for the first bad entry. Raises CannotSign without the key."""
    last = checkpoints.last_published(Log.objects.get(id=workspace_id))
    head = audit.verify(
        workspace_id, [*held, *filter(None, [last])], lambda done, size: progress(done, 2 * size)
    )
    first: Broken | None = None
    for ids, index in _to_compare(workspace_id):
        progress(head.size + min(index, head.size), 2 * head.size)
        subjects = [f"{kind}:{id}" for id in ids for kind in ("proposal", "drill")]
        for id, _ in agreement.faults(workspace_id, ids, agreement.entries_about(workspace_id, subjects)):
            try:
                _check_at_rest(System(workspace_id), id)
            except Broken as broken:
                first = min(
                    first or broken, broken, key=lambda each: head.size if each.index is None else each.index
                )
        if first and first.index is not None and first.index <= index:
            break
    if first:
        raise first
    return head


def checkpoint_for(proposal: Proposal) -> str | None:
    """One that ends with the entry that settled it. An agent's answer doesn't fail for want of one."""
    if proposal.state not in _SETTLED:
        return None
    return (proposal.signed_with() if proposal.signed_with else _sign([proposal])).get(proposal.id)


def sign_together(proposals: Sequence[Proposal]) -> None:
    """Once one of these, which are of one workspace, is asked for its checkpoint, all of theirs are made."""
    settled = [proposal for proposal in proposals if proposal.state in _SETTLED]
    sign = functools.cache(functools.partial(_sign, settled))
    for proposal in settled:
        proposal.signed_with = sign


def _sign(proposals: Sequence[Proposal]) -> dict[UUID, str]:
    entries = Entry.objects.filter(sifted(kind__in=_MOVES), subject__in=[each.subject for each in proposals])
    moves = {(about, time): at for at, about, time in sorted(entries.values_list("index", "subject", "time"))}
    log = Log.objects.get(id=proposals[0].workspace_id)
    sizes = {each.id: moves.get((each.subject, each.state_since), -1) + 1 or log.size for each in proposals}
    try:
        signed = checkpoints.at_each(log, sizes.values())
    except CannotSign as refusal:
        logger.error("No checkpoint was given with proposal %s. %s", proposals[0].id, refusal)
        return {}
    return {id: signed[size] for id, size in sizes.items()}


def require_intact(proposal: Proposal) -> None:
    """What is in memory is what will be carried out, so that is held to the digest, and the digest to the ledger."""
    if drafts.Draft.of(proposal).digest != proposal.revision.digest:
        what = "arguments no longer match" if proposal.agent_run else "change no longer matches"
        raise Corrupt(f"The stored {what} the approved digest.")
    try:
        check(proposal)
    except Broken as broken:
        raise Corrupt(f"It no longer agrees with the ledger, at {broken}.") from broken


def check(proposal: Proposal) -> None:
    """Raises Broken unless the proposal, its decisions and its diffs are those that the ledger's tree holds."""
    try:
        _check(System(proposal.workspace_id), proposal.id)
    except Broken:
        _check_at_rest(System(proposal.workspace_id), proposal.id)


@writes
def _check_at_rest(by: System, id: UUID) -> None:
    """A proposal that seemed to disagree may only have moved on between two reads."""
    _check(by, id)


def _check(by: System, id: UUID) -> None:
    entries = agreement.entries_about(by.workspace_id, [f"proposal:{id}", f"drill:{id}"])
    audit.vouch_for(by.workspace_id, [entry for its in entries.values() for entry in its])
    for _, broken in agreement.faults(by.workspace_id, [id], entries):
        raise broken


def _to_compare(workspace_id: UUID) -> Iterator[tuple[list[UUID], int]]:
    """All that entries tell of, with how far into the log that is. Then the rows that none tells of."""
    made = Entry.objects.filter(log=workspace_id, kind__in=["proposal.created", "drill.set"])
    index = 0
    for page in _paged(made.values_list("index", "subject"), "index"):
        index = page[-1][0]
        yield [UUID(subject.partition(":")[2]) for _, subject in page], index
    drills = Review.objects.filter(workspace=workspace_id, purpose=Review.Purpose.DRILL)
    for kind, ids in (
        ("proposal", Proposal.objects.filter(sifted(workspace=workspace_id)).values_list("id", "id")),
        ("drill", drills.values_list("id", "subject_id")),
    ):
        for page in _paged(ids, "id"):
            subjects = {f"{kind}:{id}": id for _, id in page}
            starts = Entry.objects.filter(subject__in=subjects).values_list("subject", "kind", "log")
            told = {
                s for s, k, log in starts if log == workspace_id and k in ("proposal.created", "drill.set")
            }
            if untold := [id for subject, id in subjects.items() if subject not in told]:
                yield untold, index


def _paged(rows: QuerySet[Any, Any], key: str) -> Iterator[list[Any]]:
    page = list(rows.order_by(key)[:_BATCH])
    while page:
        yield page
        page = list(rows.filter(**{f"{key}__gt": page[-1][0]}).order_by(key)[:_BATCH])
