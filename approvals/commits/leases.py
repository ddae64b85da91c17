"""Who may apply a proposal, and until when."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from approvals.accounts.actors import System, record
from approvals.commits.models import Lease
from approvals.proposals import expire, judging, lifecycle
from approvals.proposals.models import Action, Proposal
from approvals.proposals.states import State
from approvals.runtime.transaction import release_connection, writes

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has the proposal now, and will find whatever this one did."""


@dataclass(frozen=True)
class Held:
    proposal: Proposal
    holder: UUID
    tries: int
    # False when work that was under way is no longer permitted: then it may only be looked up.
    may_apply: bool
    actor: str = "system"

    @property
    def workspace_id(self) -> UUID:
        return self.proposal.workspace_id

    def check(self) -> Proposal:
        """Inside a write: the proposal as it is now, provided that this lease still stands."""
        if not self.row().exists():
            raise LeaseLost
        return lifecycle.reload(self.proposal)

    def row(self) -> QuerySet[Lease]:
        return Lease.objects.filter(proposal=self.proposal, holder=self.holder)


def take_next() -> Held | None:
    for proposal in _ready().order_by("state_since")[:20]:
        try:
            if held := take(proposal):
                return held
        except Exception:  # One that can't be judged is not applied, and must not hold up the rest.
            logger.exception("Proposal %s could not be leased", proposal.id)
    return None


@writes
def take(proposal: Proposal) -> Held | None:
    """Pause, expiry, standing and policy are all checked again, in the transaction that takes the lease."""
    if not _ready().filter(pk=proposal.pk).exists():
        return None
    proposal = lifecycle.reload(proposal)
    if lifecycle.has_lapsed(proposal):
        expire.expire(proposal)
        return None

    system, revision = System(proposal.workspace_id), proposal.revision
    judgement = judging.judge_again(proposal)
    due = judgement.state(approved=judging.standing_approval(proposal, revision.digest) is not None)
    if proposal.state == State.APPLYING:
        record(system, "proposal.resumed", proposal.subject, revision=revision.number, digest=revision.digest)
    elif due == State.APPROVED or revision.has_landed:  # The latter, if not permitted, ends as failed.
        lifecycle.move(proposal, State.APPLYING, by=system, judgement=judgement)
    else:
        to = State.PENDING if due == State.PENDING else State.DENIED
        why = "the agent's rung no longer lets it act" if due == State.RECORDED else "the verdict had changed"
        explanation = f"It was judged again just before being applied, and {why}."
        lifecycle.move(proposal, to, by=system, explanation=explanation, judgement=judgement)
        return None

    earlier = Lease.objects.filter(proposal=proposal, revision=revision).first()
    held = Held(proposal, uuid4(), earlier.tries + 1 if earlier else 1, may_apply=due == State.APPROVED)
    Lease(
        proposal=proposal, revision=revision, holder=held.holder, until=_lease_end(), tries=held.tries
    ).save()
    return held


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

    thread = threading.Thread(target=renew_until_done, name="lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@writes
def _renew(held: Held) -> None:
    held.row().update(until=_lease_end())


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _ready() -> QuerySet[Proposal]:
    now = timezone.now()
    actions = Action.objects.filter(revision=OuterRef("current"))
    # A target takes one proposal at a time, so that Foureyes never races itself for a branch.
    busy_targets = Action.objects.filter(
        revision__in=Lease.objects.filter(holder__isnull=False, until__gt=now).values("revision"),
        target__isnull=False,
    ).values("target")
    return Proposal.objects.filter(
        ~Exists(Lease.objects.filter(proposal=OuterRef("pk"), until__gt=now)),
        ~Exists(actions.filter(target__paused=True)),
        ~Exists(actions.filter(target__in=busy_targets)),
        state__in=[State.APPROVED, State.APPLYING],
        agent__paused=False,
        workspace__paused=False,
    )
