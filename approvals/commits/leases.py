"""Who may apply a proposal, and until when."""

import contextvars
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.accounts.actors import System, record
from approvals.commits.models import Lease
from approvals.proposals import expire, integrity, judging, lifecycle, rejudge
from approvals.proposals.models import Action, Proposal
from approvals.proposals.states import ActionState, State
from approvals.runtime import context, disk, rows, workers
from approvals.runtime.prepared import ID, TIME, Prepared
from approvals.runtime.sharing import writes_as_batch
from approvals.runtime.transaction import release_connection, writes
from ledger.verifier import Broken

LONGEST_WAIT = timedelta(hours=24)

logger = logging.getLogger(__name__)
_NEXT = Prepared(lambda now: _oldest_first(now)[:1], TIME)
_IF_READY = Prepared(lambda now, id: ready(now).filter(pk=id).only("id"), TIME, ID)
_LEASES = Prepared(lambda id: Lease.objects.filter(proposal=id), ID)


class LeaseLost(Exception):
    """Another worker has the proposal now, and will find whatever this one did."""


@dataclass(frozen=True)
class Held:
    proposal: Proposal
    holder: UUID
    tries: int
    # False when work that was under way is no longer permitted: then it may only be looked up.
    may_apply: bool
    peeking: bool = False  # It only asks whether a wait is over.
    actor: str = "system"

    @property
    def workspace_id(self) -> UUID:
        return self.proposal.workspace_id

    def check(self) -> Proposal:
        """Inside a write: the proposal as it is now, provided that this lease still stands."""
        if not self.lease():
            raise LeaseLost
        return lifecycle.reload(self.proposal)

    def lease(self) -> Lease | None:
        """As it is now, if it still stands."""
        return next((each for each in _LEASES.all(self.proposal.pk) if each.holder == self.holder), None)

    def row(self) -> QuerySet[Lease]:
        return Lease.objects.filter(proposal=self.proposal, holder=self.holder)


def take_next() -> Held | None:
    if disk.room().is_spent:
        return None
    faulty: list[UUID] = []
    for _ in range(20):
        # Asked afresh each time: a lane that was busy for one on an older list may be free for the next.
        now = timezone.now()
        proposal = _oldest_first(now).exclude(pk__in=faulty).first() if faulty else _NEXT.first(now)
        if proposal is None:
            break
        try:
            if held := take(proposal):
                context.note(proposal_id=str(proposal.id))
                return held
        except Exception:  # One that can't be judged is not applied, and must not hold up the rest.
            faulty.append(proposal.pk)
            if not _deny_if_altered(proposal):
                logger.exception("Proposal %s could not be leased", proposal.id)
    return None


@writes
def _deny_if_altered(proposal: Proposal) -> bool:
    """Or one whose content can no longer even be read would be tried for ever."""
    try:
        integrity.check(proposal)
    except Broken as broken:
        if (proposal := lifecycle.reload(proposal)).state == State.APPROVED:
            explanation = f"It no longer agrees with the ledger, at {broken}."
            lifecycle.move(proposal, State.DENIED, by=System(proposal.workspace_id), explanation=explanation)
            return True
    return False


@writes_as_batch
def take(proposal: Proposal) -> Held | None:
    """Pause, expiry, standing and policy are all checked again, in the transaction that takes the lease."""
    if not _IF_READY.first(timezone.now(), proposal.pk):
        return None
    proposal = lifecycle.reload(proposal)
    if lifecycle.has_lapsed(proposal):
        expire.expire(proposal)
        return None

    system, revision = System(proposal.workspace_id), proposal.revision
    earlier = _LEASES.first(proposal.pk)
    is_its = earlier and earlier.revision_id == revision.id
    lease = earlier if earlier and is_its else Lease(proposal=proposal, revision=revision, tries=0)
    store = rows.update if earlier else rows.insert
    lanes = [action.lane for action in revision.ordered_actions if action.state != ActionState.APPLIED]
    lease.holder, lease.until, lease.lane = uuid4(), _lease_end(), "".join(lanes[:1])
    lease.writing, lease.position = len(lanes) == 1, len(revision.ordered_actions) - len(lanes)
    if lease.waiting_since and timezone.now() - lease.waiting_since < LONGEST_WAIT:
        store(lease)
        return Held(proposal, lease.holder, lease.tries, may_apply=False, peeking=True)

    judgement = judging.judge_again(proposal)
    due = judgement.state
    if proposal.state == State.APPLYING:
        record(system, "proposal.resumed", proposal.subject, revision=revision.number, digest=revision.digest)
    elif due == State.APPROVED or revision.has_landed:  # The latter, if not permitted, ends as failed.
        lifecycle.move(proposal, State.APPLYING, by=system, judgement=judgement)
    else:
        rejudge.turn_back(proposal, judgement, by=system, when="just before being applied")
        return None

    lease.tries += 1
    store(lease)
    return Held(proposal, lease.holder, lease.tries, may_apply=due == State.APPROVED)


@contextmanager
def kept_alive(held: Held) -> Iterator[None]:
    """Leases are short, so that a dead worker is soon replaced. A live one keeps renewing."""
    done = threading.Event()

    def renew_until_done() -> None:
        while not done.wait(settings.LEASE_SECONDS / 4):
            try:
                _renew(held)
            except DatabaseError as error:
                logger.warning("A lease was not renewed: %s", error)
            release_connection()
        connection.close()

    thread = threading.Thread(
        target=contextvars.copy_context().run, args=[renew_until_done], name="lease", daemon=True
    )
    thread.start()
    try:
        with workers.handed_back_by(lambda: _let_go(held)):
            yield
    finally:
        done.set()
        thread.join()


@writes
def _renew(held: Held) -> None:
    held.row().update(until=_lease_end())


@writes
def _let_go(held: Held) -> None:
    """As if it had run out: whoever takes over looks up what was in flight."""
    held.row().update(holder=None, until=timezone.now())


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def ready(now: datetime) -> QuerySet[Proposal]:
    to_do = Action.objects.filter(revision=OuterRef("current")).exclude(state=ActionState.APPLIED)
    busy_lanes = Lease.objects.filter(until__gt=now).exclude(lane="").values("lane")
    return Proposal.objects.filter(
        ~Exists(Lease.objects.filter(proposal=OuterRef("pk"), until__gt=now)),
        ~Exists(to_do.filter(Q(target__paused=True) | Q(lane__in=busy_lanes))),
        Q(agent__paused=False) | Q(asked_by__isnull=False),
        state__in=[State.APPROVED, State.APPLYING],
        agent_run=False,
        workspace__paused=False,
    )


def _oldest_first(now: datetime) -> QuerySet[Proposal]:
    return ready(now).order_by("state_since")
