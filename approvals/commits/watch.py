"""Follows the pull requests that Foureyes opened: tells the agent of their checks, and proposes the merge."""

import functools
import logging
from dataclasses import asdict, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from approvals.accounts.actors import System
from approvals.commits import undo
from approvals.connectors.errors import Moved, TargetError
from approvals.connectors.git import pulls as forge
from approvals.proposals import intake, lifecycle, pulls
from approvals.proposals.drafts import Draft, lane_of, own_claim
from approvals.proposals.models import Action, Proposal, PullRequest
from approvals.proposals.reach import Reach
from approvals.proposals.revisions import add_revision
from approvals.proposals.states import ENDED, State
from approvals.runtime import workers
from approvals.runtime.errors import Problem, TryLater
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.sifting import sifted
from approvals.runtime.text import one_line, storable
from approvals.runtime.transaction import release_connection, writes

LONGEST_GAP_SECONDS = 900
WATCHED_FOR = timedelta(days=30)  # Since it last changed.
_OTHER_HEAD = "Someone else has pushed to it, so its checks no longer speak of this change."

logger = logging.getLogger(__name__)
_NEXT = Prepared(
    lambda now: _due(now).select_related("target", "action__revision").order_by("look_at")[:10], TIME
)


def next_job() -> workers.Job | None:
    for pull in _NEXT.all(timezone.now()):
        if _take(pull):
            return functools.partial(_watch, pull)
    return None


def _due(now: datetime) -> QuerySet[PullRequest]:
    busy = PullRequest.objects.filter(looking_until__gt=now).values("lane")
    return PullRequest.objects.filter(look_at__lte=now).exclude(lane__in=busy)


@writes
def _take(pull: PullRequest) -> bool:
    until = timezone.now() + timedelta(seconds=3 * settings.TARGET_TIMEOUT)
    return bool(_due(timezone.now()).filter(pk=pull.pk, head=pull.head).update(looking_until=until))


def _watch(pull: PullRequest) -> None:
    rest = 0.0
    try:
        if pull.target.retired or lane_of(pull.target) != pull.lane:
            _book_next(pull, rest, ever=False)
            return
        reach = Reach(pull.target)
        release_connection()
        seen = reach.ask(forge.look, pull.number, vouched_head=pull.head if pull.vouched else "")
        _note(pull, seen)
        if _should_merge(pull, seen, reach):
            _propose_merge(pull)
    except (TargetError, TryLater) as error:
        logger.warning("Pull request %s of %s can't be read: %s", pull.number, pull.target.name, error)
        rest = error.retry_after or 0
    except Exception:
        logger.exception("Watching pull request %s of %s failed", pull.number, pull.target.name)
    _book_next(pull, rest)


@writes
def _note(pull: PullRequest, seen: forge.PullState) -> None:
    row = PullRequest.objects.get(pk=pull.pk)
    if row.head != pull.head:  # A follow-up landed meanwhile, so what was seen may be of the head before.
        return
    state = "queued" if seen.queued and seen.state == "open" else seen.state
    checks = [{key: storable(value) for key, value in asdict(check).items()} for check in seen.checks]
    if row.action.preview.is_erased:  # Its checks can quote it. Its merge commit is still worth knowing.
        checks = []
    obstacle = "" if row.obstacle == _OTHER_HEAD else row.obstacle
    if state == "open" and seen.head != pull.head:
        if seen.head == pull.action.preview.value["context"].get("base"):
            return  # The forge has yet to notice the follow-up.
        seen, checks, obstacle = replace(seen, verdict="none"), [], _OTHER_HEAD
    if (state, seen.verdict, checks, obstacle) == (row.state, row.verdict, row.checks, row.obstacle):
        return
    proposal, system = _proposal_of(pull), System(pull.workspace_id)
    if obstacle == _OTHER_HEAD != row.obstacle:
        lifecycle.tell(proposal, "merge.blocked", by=system, details={"explanation": obstacle})
    if seen.verdict != row.verdict and seen.verdict in ("passed", "failed"):
        failed = ", ".join(check["name"] for check in checks if check["state"] == "failed")
        details = {"explanation": f"Failed: {failed}." if failed else "", "checks": checks}
        lifecycle.tell(
            proposal, f"checks.{seen.verdict}", by=system, head=one_line(seen.head, 64), details=details
        )
    if state != row.state:
        commit = one_line(seen.merge_commit, 64) or None
        lifecycle.tell(proposal, f"pull_request.{state}", by=system, number=pull.number, commit=commit)
    row.state, row.verdict, row.checks, row.changed_at = state, seen.verdict, checks, timezone.now()
    row.merge_commit, row.obstacle = one_line(seen.merge_commit, 64), obstacle if state == "open" else ""
    row.save()
    lifecycle.announce(proposal)


def _should_merge(pull: PullRequest, seen: forge.PullState, reach: Reach) -> bool:
    stored = pull.action.preview.value
    try:
        reach.require_address(stored)  # The reviewer was told of the merge only if it was automatic then.
    except Moved:
        return False
    ready = seen.state == "open" and not seen.queued and seen.verdict == "passed" and seen.head == pull.head
    return ready and pull.vouched and stored["address"].get("merge") == "automatic" and _is_unclaimed(pull)


def _is_unclaimed(pull: PullRequest) -> bool:
    """No merge of this head has been proposed, and nothing else is about to change the pull request."""
    row = PullRequest.objects.get(pk=pull.pk)
    proposal = _proposal_of(pull)
    if row.action.preview.is_erased:
        return False
    if row.head != pull.head or row.merge_id or proposal.state != State.APPLIED or undo.under_way(proposal):
        return False
    states = sorted(set(State) - ENDED - {State.STALE})
    others = Proposal.objects.filter(sifted(workspace=pull.workspace_id), state__in=states, agent_run=False)
    actions = Action.objects.filter(sifted(target=pull.target), revision__in=others.values("current"))
    actions = actions.select_related("preview")
    return not any(pulls.number_in(action.preview.value) == pull.number for action in actions.iterator())


def _propose_merge(pull: PullRequest) -> None:
    blobs: dict[str, bytes] = {}
    try:
        action, _ = intake.preview_action(
            "pr.merge", pull.target, {"number": pull.number, "head": pull.head}, blobs
        )
    except TryLater:
        raise
    except Problem as problem:
        _cannot_merge(pull, str(problem))
        return
    why = f"The checks of pull request {pull.number} have passed, and its target merges automatically."
    claim = own_claim(f"Merge: {pull.action.revision.title}", why)
    _store_merge(pull, Draft(claim, [action], blobs))


@writes
def _store_merge(pull: PullRequest, draft: Draft) -> None:
    if not _is_unclaimed(pull):
        return
    opened, system = _proposal_of(pull), System(pull.workspace_id)
    merge = Proposal.objects.create(workspace_id=pull.workspace_id, agent_id=pull.agent_id, follows=opened)
    add_revision(merge, draft, by=system, task_id=opened.revision.task_id, scope=opened.revision.scope)
    PullRequest.objects.filter(pk=pull.pk).update(merge=merge, obstacle="")
    lifecycle.tell(opened, "merge.proposed", by=system, merge=merge.subject)


@writes
def _cannot_merge(pull: PullRequest, why: str) -> None:
    if PullRequest.objects.filter(pk=pull.pk, obstacle="").update(obstacle=why):
        lifecycle.tell(
            _proposal_of(pull), "merge.blocked", by=System(pull.workspace_id), details={"explanation": why}
        )


@writes
def _book_next(pull: PullRequest, rest: float, *, ever: bool = True) -> None:
    """The longer nothing has happened, the less often it is looked at."""
    row, now = PullRequest.objects.get(pk=pull.pk), timezone.now()
    quiet = now - row.changed_at
    gap = max(settings.POLL_SECONDS, min(quiet.total_seconds() / 20, LONGEST_GAP_SECONDS))
    watched = ever and row.state in ("open", "queued") and quiet < WATCHED_FOR
    row.look_at = now + timedelta(seconds=gap) if watched else None
    row.looking_until = now + timedelta(seconds=rest)
    row.save(update_fields=["look_at", "looking_until"])


def _proposal_of(pull: PullRequest) -> Proposal:
    return Proposal.objects.select_related("current", "agent").get(pk=pull.action.revision.proposal_id)
