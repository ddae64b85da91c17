"""Decides when there is a drill, and puts it in the queue."""

import functools
from dataclasses import asdict
from datetime import timedelta
from random import Random, SystemRandom
from uuid import UUID, uuid4

from django.utils import timezone

from approvals.accounts.actors import System, record
from approvals.accounts.models import Target, Workspace
from approvals.fatigue.drills import making
from approvals.fatigue.drills.making import Made
from approvals.fatigue.models import Drill
from approvals.proposals import judging, lifecycle, practice, previews, reviews, turns
from approvals.proposals.drafts import Draft
from approvals.proposals.models import Review, Showing
from approvals.proposals.states import State
from approvals.runtime import workers
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes
from ledger import log

MAX_OPEN = 3
LONGEST_DELAY = timedelta(minutes=20)  # So that a drill doesn't arrive beside the review that called it up.
_RETRY_AFTER = timedelta(minutes=5)

chance: Random = SystemRandom()
_DUE = Prepared(lambda now: Drill.objects.filter(due_at__lte=now).order_by("due_at")[:1], TIME)


def are_on(workspace_id: UUID) -> bool:
    return Workspace.objects.filter(pk=workspace_id, drill_percent__gt=0).exists()


def consider(review_id: str) -> None:
    """Each real review that opens may call a drill up."""
    review = Review.objects.select_related("workspace").get(pk=review_id)
    if review.purpose == Review.Purpose.GATE and chance.random() * 100 < review.workspace.drill_percent:
        book(review.workspace, chance.random() * LONGEST_DELAY)


@writes
def book(workspace: Workspace, delay: timedelta) -> None:
    if Drill.objects.filter(workspace=workspace, review__closed_at=None).count() < MAX_OPEN:
        Drill.objects.create(workspace=workspace, due_at=timezone.now() + delay)


def next_job() -> workers.Job | None:
    drill = _DUE.first(timezone.now())
    return functools.partial(_set, drill) if drill and _take(drill) else None


def stop_if_off(workspace: str) -> None:
    """Reviewers are no longer told that drills exist, so none may be left."""
    _stop_if_off(System(UUID(workspace)))


def check_target(target_id: str) -> None:
    """Real work for a target that has moved goes stale, and leaves the queue."""
    _end_moved(System(Target.objects.get(pk=target_id).workspace_id))


@writes
def _stop_if_off(system: System) -> None:
    if not are_on(system.workspace_id):
        Drill.objects.filter(workspace=system.workspace_id, review=None).delete()
        for review in _waiting(system):
            turns.lapse(review)


@writes
def _end_moved(system: System) -> None:
    for review in _waiting(system):
        if any(map(making.has_moved, Draft.of(practice.proposal_of(review)).actions)):
            turns.lapse(review)


def _waiting(system: System) -> list[Review]:
    return list(
        Review.objects.filter(workspace=system.workspace_id, purpose=Review.Purpose.DRILL, closed_at=None)
    )


@writes
def _take(drill: Drill) -> bool:
    now = timezone.now()
    return bool(Drill.objects.filter(pk=drill.pk, due_at__lte=now).update(due_at=now + _RETRY_AFTER))


def _set(drill: Drill) -> None:
    try:
        for source in making.draw(drill.workspace_id, chance):
            if (made := making.make(source, chance)) and _put_in_queue(drill, made):
                previews.draw_ahead(drill.workspace_id, (action.preview for action in made.draft.actions))
                return
    finally:
        _drop_if_unset(drill)


@writes
def _drop_if_unset(drill: Drill) -> None:
    Drill.objects.filter(pk=drill.pk, review=None).delete()


@writes
def _put_in_queue(drill: Drill, made: Made) -> bool:
    """Only what today's policy would send to people who can approve it."""
    source, workspace_id = made.source.revision, drill.workspace_id
    if lifecycle.reload(made.source).erased:
        return False
    judgement = judging.judge(made.source.agent_id, source.scope, [source.task_id], made.draft)
    is_wanted = Drill.objects.filter(pk=drill.pk, review=None, workspace__drill_percent__gt=0).exists()
    if not is_wanted or judgement.state != State.PENDING or any(r.fault for r in judgement.requirements):
        return False

    previews.save_blobs(workspace_id, made.draft.blobs)
    review = Review(workspace_id=workspace_id, subject_id=uuid4(), agent=made.source.agent)
    previews.hold(workspace_id, review.subject_id, (action.preview for action in made.draft.actions))
    proposal = practice.stand_in(review, practice.keep(made.draft, source, judgement.circumstances))
    judged = lifecycle.adopt(proposal, judgement)
    proposal.expires_at = proposal.state_since + lifecycle.lifetime(proposal)
    review = reviews.new_review(
        proposal, Review.Purpose.DRILL, created_at=review.created_at, practice=practice.keep_verdict(proposal)
    )
    # Salted, so the entry binds the answer without telling it.
    key = log.keep(workspace_id, {"source": str(made.source.id), "fault": made.fault and asdict(made.fault)})
    verdict = log.keep(workspace_id, proposal.verdict).reference
    record(
        System(workspace_id),
        "drill.set",
        proposal.subject,
        revision=1,
        digest=proposal.digest,
        practice=review.practice_id,
        key=key.reference,
        verdict=verdict,
        **judged,
    )
    remembering = Showing.objects.filter(review__subject_id=made.source.id).values_list("user", flat=True)
    reviews.put_in_queue(review, proposal, judgement.requirements, avoid=set(remembering))
    Drill.objects.filter(pk=drill.pk).update(
        due_at=None, review=review, source=source, key=key, fault=made.fault.kind if made.fault else ""
    )
    lifecycle.announce(proposal)
    return True
