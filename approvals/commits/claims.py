"""An action that its agent runs: claimed once, then reported. The claim is its lease and its attempt."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from django.utils import timezone

from approvals.accounts import current, labels
from approvals.accounts.actors import System, record
from approvals.accounts.labels import Labels
from approvals.accounts.models import Token
from approvals.commits import attempts, pauses
from approvals.commits.models import Claim
from approvals.connectors.model import Json
from approvals.policy import engine
from approvals.proposals import (
    expire,
    floods,
    integrity,
    judging,
    lifecycle,
    redaction,
    rejudge,
    submit,
)
from approvals.proposals.judging import Judgement
from approvals.proposals.models import Action, Proposal
from approvals.proposals.previews import Corrupt
from approvals.proposals.states import ActionState, State
from approvals.runtime import rows, workers
from approvals.runtime.errors import Conflict, Problem
from approvals.runtime.lookups import Lookup
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.text import one_line
from approvals.runtime.transaction import writes
from ledger import log

DEFAULT_SECONDS = 900
MAX_SECONDS = 24 * 3600

_CLAIMS = Lookup(lambda: Claim.objects.select_related("report"), "proposal_id")
_PROPOSALS = Lookup(lambda: Proposal.objects.select_related("current__claim"), "id")
_CALLS = Lookup(lambda: Action.objects.select_related("args", "preview"), "revision_id")
_OVERDUE = Prepared(
    lambda now: (
        Claim.objects.filter(watched=True, report_by__lte=now)
        .select_related("proposal")
        .order_by("report_by")[:1]
    ),
    TIME,
)


@dataclass(frozen=True)
class Terms:
    key: str  # The Idempotency-Key, if one came.
    call: str
    seconds: int


def preload(proposals: Sequence[Proposal]) -> None:
    """What claiming these, or reporting on them, will read."""
    _PROPOSALS.preload(proposal.id for proposal in proposals)
    _CLAIMS.preload(proposal.id for proposal in proposals)
    current.TASKS.preload(proposal.revision.task_id for proposal in proposals)
    _CALLS.preload(proposal.current_id for proposal in proposals if proposal.agent_run)


def preload_claims(proposals: Sequence[Proposal]) -> None:
    _CLAIMS.preload(each.id for each in proposals if each.agent_run and not Proposal.claim.is_cached(each))


def claim(token: Token, proposal: Proposal, terms: Terms) -> Claim:
    taken = _take(token, proposal, terms)
    if isinstance(taken, Problem):  # Raised out here, so that a new verdict stays on record.
        raise taken
    return taken


@writes
def store_and_claim(token: Token, call: submit.Call, terms: Terms) -> tuple[submit.Answer, Claim | None]:
    """If there is no claim, the proposal's state says why, or a later claim will."""
    answer = call.store()
    if answer.proposal.state not in (State.APPROVED, State.APPLYING):
        return answer, None
    with suppress(Conflict):
        if isinstance(taken := _take(token, answer.proposal, terms), Claim):
            return replace(answer, proposal=taken.proposal), taken
    if answer.proposal.is_fresh:
        return answer, None
    return replace(answer, proposal=lifecycle.reload(answer.proposal)), None


def reporting(token: Token, proposal: Proposal, result: Json, read: Labels) -> Callable[[], Proposal]:
    """The write that records it. A late one is taken too, and its labels count even once a person has settled it."""
    return functools.partial(_report, token, proposal, redaction.clean_result(result), read)


@writes
def _report(token: Token, proposal: Proposal, result: Json, read: Labels) -> Proposal:
    proposal = _own(token, proposal)
    if proposal.erased:
        result = redaction.erased_result(result)
    if (taken := _CLAIMS.first(proposal.id)) is None:
        raise Conflict("not_claimed", "Nothing has been claimed here, so there is no result to report.")
    taken.proposal = proposal
    if taken.report:
        if taken.report.value != result:
            raise Conflict("already_reported", "Another result was reported already, and a result is final.")
        return proposal
    taken.report, taken.watched = log.keep(token.workspace_id, result), False
    rows.update(taken, "report", "watched")
    (action,), tasks = proposal.revision.ordered_actions, [proposal.revision.task_id, taken.task_id]
    record(
        token, "action.reported", proposal.subject, revision=proposal.revision.number, report=taken.report_id
    )
    rejudge.judge_soon(labels.add_labels(token, [*tasks, token.task_id], read, because=proposal.subject))
    labels.count_read(tasks, reported=True)
    if proposal.state not in (State.APPLYING, State.UNKNOWN):
        lifecycle.announce(proposal)
    elif result["ok"]:
        attempts.mark_applied(token, proposal, action, {"ok": True})
        lifecycle.move(proposal, State.APPLIED, by=token)
    else:
        action.outcome = {"ok": False}
        attempts.mark(token, proposal, action, ActionState.FAILED, "action.failed")
        said = f" In its words: {one_line(result['error'])}" if result.get("error") else ""
        lifecycle.move(
            proposal, State.FAILED, by=token, explanation=f"The agent reports that it failed.{said}"
        )
    return proposal


def report_for(token: Token, proposal: Proposal) -> Json | None:
    """Only a task that bears the read's labels may see what it brought back."""
    taken = _claim_on(proposal)
    if taken and taken.report and token.task_id in (taken.task_id, proposal.revision.task_id):
        return dict(taken.report.value) if submit.is_in_scope(token, proposal) else None
    return None


def claimed_for(proposal: Proposal) -> str | None:
    taken = _claim_on(proposal)
    return taken.call if taken else None


def _claim_on(proposal: Proposal) -> Claim | None:
    if not proposal.agent_run or proposal.state in (State.PENDING, State.APPROVED, State.DENIED):
        return None
    return proposal.claim if Proposal.claim.is_cached(proposal) else _CLAIMS.first(proposal.id)


def next_job() -> workers.Job | None:
    overdue = _OVERDUE.first(timezone.now())
    return functools.partial(_give_up, overdue) if overdue else None


@writes
def _take(token: Token, proposal: Proposal, terms: Terms) -> Claim | Problem:
    proposal, system = _own(token, proposal), System(token.workspace_id)
    if not proposal.is_fresh and (earlier := _CLAIMS.first(proposal.id)):
        if terms.key and earlier.key == terms.key and proposal.state == State.APPLYING:
            earlier.proposal = proposal
            return earlier
        raise Conflict("already_claimed", "This action was claimed already, and must not be run again.")
    lifecycle.require(proposal, proposal.state == State.APPROVED, "claimed")
    if lifecycle.has_lapsed(proposal):
        expire.expire(proposal)
        return Conflict("wrong_state", "This proposal has expired, so it can't be claimed. Propose it again.")
    if paused := pauses.holding(proposal):
        raise Conflict(
            "paused", f"It can't be claimed while {paused} is paused. It stays approved; try later."
        )
    judgement = judging.judge_again(proposal, claimed_in=token.task_id)
    if judgement.state != State.APPROVED:
        if judgement.state == State.PENDING and (crowded := floods.no_place_for(proposal)):
            explanation = f"It would now need review, but {crowded}."
            lifecycle.move(proposal, State.DENIED, by=system, explanation=explanation, judgement=judgement)
        else:
            rejudge.turn_back(proposal, judgement, by=system, when="when it was claimed")
        return Conflict("wrong_state", f"{proposal.explanation} Its state is now {proposal.state}.")

    if not proposal.is_fresh:  # What this transaction made has not been at rest, where it could be altered.
        _require_intact(proposal)
    (action,), now = proposal.revision.ordered_actions, timezone.now()
    report_by = now + timedelta(seconds=terms.seconds)
    taken = rows.create(
        Claim, proposal=proposal, task_id=token.task_id, key=terms.key, call=terms.call, report_by=report_by
    )
    lifecycle.move(proposal, State.APPLYING, by=token, judgement=judgement, task=f"task:{token.task_id}")
    action.attempted_at = now
    attempts.mark(token, proposal, action, ActionState.APPLYING, "action.claimed", token=f"token:{token.id}")
    # Now, and not with the report, which the agent could hold back.
    tasks = [proposal.revision.task_id, token.task_id]
    rejudge.judge_soon(
        labels.add_labels(system, tasks, _labels_by_policy(judgement), because=proposal.subject)
    )
    labels.count_read(tasks, reported=False)
    return taken


@writes
def _give_up(overdue: Claim) -> None:
    proposal, system = lifecycle.reload(overdue.proposal), System(overdue.workspace_id)
    if Claim.objects.filter(pk=overdue.pk, watched=True).update(watched=False):
        attempts.mark(
            system, proposal, proposal.revision.ordered_actions[0], ActionState.UNKNOWN, "action.unknown"
        )
        explanation = "The agent claimed it, and reported no result in time."
        lifecycle.move(proposal, State.UNKNOWN, by=system, explanation=explanation)


def _own(token: Token, proposal: Proposal) -> Proposal:
    if not proposal.is_fresh:
        proposal = _PROPOSALS.one(proposal.id)
        # Not joined, or each request that changed its agent or task would outdate the rest of its batch.
        proposal.agent = current.AGENTS.one(proposal.agent_id)
        proposal.revision.task = current.TASKS.one(proposal.revision.task_id)
        if proposal.agent_run:
            proposal.revision.ordered_actions = _CALLS.all(proposal.current_id)
    submit.check_scope(token, proposal)
    if not proposal.agent_run:
        raise Conflict("not_agent_run", "Foureyes applies this proposal itself. Wait for its outcome.")
    return proposal


def _require_intact(proposal: Proposal) -> None:
    try:
        integrity.require_intact(proposal)
    except Corrupt as error:
        raise Conflict("corrupt", str(error)) from error


def _labels_by_policy(judgement: Judgement) -> Labels:
    joined = Labels()
    for rule in engine.labels_for(
        judgement.policy, judgement.facts[0], now=timezone.now(), meter=judgement.meter
    ):
        joined |= Labels(rule.sensitivity, rule.untrusted, frozenset([rule.name]))
    return joined
