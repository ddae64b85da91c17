"""The one place where a proposal's state changes, together with all that must follow from it."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from approvals.accounts.actors import Actor, System, record
from approvals.policy.model import Effect
from approvals.proposals import practice, quorum, reviews, sampling, selectors, terms, usage
from approvals.proposals.judging import Judgement, rule_names
from approvals.proposals.models import Event, Practice, Proposal, Review
from approvals.proposals.states import EXPIRING, REVISABLE, STARTING, TRANSITIONS, State, is_joinable
from approvals.runtime import live, outbox, rows, workers
from approvals.runtime.errors import Conflict
from ledger import log
from ledger.models import Entry

REJUDGED_EVERY = timedelta(minutes=5)  # While it waits under rules that read the time.
UNCLAIMED_SECONDS = 3600  # For what policy allowed an agent to run, which holds its budget meanwhile.
_MOVING = ("state", "state_since", "explanation", "expires_at", "joinable", "verdict", "awaits", "judge_at")


def reload(proposal: Proposal) -> Proposal:
    """The proposal as it is now. A service calls this once it is the only writer."""
    if isinstance(proposal, Practice):
        return practice.proposal_of(Review.objects.get(pk=proposal.review.pk))
    return selectors.PROPOSALS.one(proposal.pk)


def require(proposal: Proposal, allowed: bool, verb: str) -> None:
    if not allowed:
        state = proposal.state.replace("_", " ")
        raise Conflict("wrong_state", f"This proposal's state is {state}, so it can't be {verb}.")


def has_lapsed(proposal: Proposal) -> bool:
    return proposal.expires_at is not None and proposal.expires_at <= timezone.now()


def move(
    proposal: Proposal,
    to: State,
    *,
    by: Actor,
    explanation: str = "",
    judgement: Judgement | None = None,
    **data: Any,
) -> None:
    require(proposal, to in TRANSITIONS.get(proposal.state, ()), f"marked {to.replace('_', ' ')}")
    before = proposal.verdict
    _enter(proposal, to, f"proposal.{to}", by, explanation, judgement, data)
    terms.add_rules(proposal, earlier=before)


def start_revision(
    proposal: Proposal, to: State, *, by: Actor, explanation: str, judgement: Judgement, **data: Any
) -> None:
    """Called with the new revision already current."""
    first = proposal.revision.number == 1
    require(proposal, to in STARTING and (first or proposal.state in REVISABLE), "revised")
    _enter(
        proposal, to, "proposal.created" if first else "proposal.revised", by, explanation, judgement, data
    )


def tell(proposal: Proposal, kind: str, *, by: Actor, **data: Any) -> Entry:
    """Record news of a proposal that leaves its state as it is, and put it in the agent's feed."""
    _feed(proposal, entry := record(by, kind, proposal.subject, **data))
    announce(proposal)
    return entry


def note_judgement(proposal: Proposal, judgement: Judgement) -> None:
    """For one that goes on waiting. An entry is made unless only the count of approvals has changed."""
    before, data = proposal.verdict, adopt(proposal, judgement)
    if _terms_of(before) != _terms_of(proposal.verdict):
        verdict = log.keep(proposal.workspace_id, proposal.verdict).reference
        system, number = System(proposal.workspace_id), proposal.revision.number
        record(system, "proposal.judged", proposal.subject, revision=number, verdict=verdict, **data)
    if judgement.requirements:
        proposal.expires_at = proposal.state_since + lifetime(proposal)
    review = selectors.open_review(proposal)
    assert review, "What waits has a review."
    shown = review.practice_id
    if isinstance(proposal, Practice):
        review.practice = practice.keep_verdict(proposal)
    else:
        proposal.save(update_fields=["verdict", "awaits", "expires_at", "judge_at"])
        terms.add_rules(proposal, earlier=before)
    reviews.put_in_queue(review, proposal, judgement.requirements)
    if isinstance(proposal, Practice) and shown != review.practice_id:
        practice.drop_replaced(proposal, shown)
    announce(proposal)


def announce(proposal: Proposal) -> None:
    live.signal_on_commit(proposal.subject, f"workspace:{proposal.workspace_id}")


def announce_step(proposal: Proposal, *, was: str = "") -> None:
    """A fleet's calls that policy settles would keep every open queue reloading, so they wait for its heartbeat."""
    is_routine = proposal.agent_run and proposal.verdict["effect"] != Effect.REVIEW
    if not is_routine or {was, proposal.state} & {State.PENDING, State.UNKNOWN}:
        announce(proposal)
    elif not proposal.is_fresh:
        live.signal_on_commit(proposal.subject)


def _enter(
    proposal: Proposal,
    state: State,
    kind: str,
    by: Actor,
    explanation: str,
    judgement: Judgement | None,
    data: dict[str, Any],
) -> None:
    revision, was = proposal.revision, proposal.state
    if judgement:
        data |= adopt(proposal, judgement)
        data["verdict"] = log.keep(proposal.workspace_id, proposal.verdict).reference
    details = {"explanation": explanation} if explanation else None
    data |= {"state": state, "revision": revision.number, "digest": revision.digest}
    entry = record(by, kind, proposal.subject, details=details, **data)

    # Being carried over to a newer base costs a proposal neither its place in the queue nor its waiting time.
    carried = isinstance(by, System) and state == proposal.state == State.PENDING
    since = proposal.state_since if carried else entry.time
    earlier = selectors.open_review(proposal) if proposal.state == State.PENDING else None
    if earlier:
        reviews.close(earlier, "revised" if kind == "proposal.revised" else state, entry.time)

    if kind == "proposal.created":
        proposal.position, proposal.first_effect = entry.index, data["effect"]
    else:
        usage.follow(proposal, state)
    # A call that was claimed may have run, whatever its agent says of it.
    has_run = proposal.state == State.APPLYING if proposal.agent_run else state == State.APPLIED
    proposal.state, proposal.state_since, proposal.explanation = state, since, explanation
    proposal.expires_at = (
        since + lifetime(proposal) if state in EXPIRING and not revision.has_landed else None
    )
    proposal.joinable = is_joinable(
        state, proposal.agent_run, was_reviewed=proposal.verdict["effect"] == Effect.REVIEW
    )
    rows.save(proposal, *(_MOVING if kind == f"proposal.{state}" else ()))
    if state == State.PENDING:
        assert judgement, "Nothing goes to review without a verdict."
        review = reviews.new_review(proposal, Review.Purpose.GATE, revision=revision, created_at=since)
        review.escalations = earlier.escalations if earlier and carried else 0
        reviews.put_in_queue(review, proposal, judgement.requirements)
    elif has_run:
        sampling.consider(proposal)
    elif state == State.RECORDED:
        sampling.offer_for_grading(proposal)

    _feed(proposal, entry)
    outbox.publish(proposal.workspace_id, kind, proposal_id=str(proposal.id))
    if kind == "proposal.revised" and by.actor.startswith("person:"):
        outbox.at_once("proposal.edited", proposal)
    if state == State.DENIED and kind in ("proposal.created", "proposal.revised"):
        outbox.at_once("proposal.denied", proposal)
    if state == State.APPLIED and proposal.undoes_id:
        outbox.at_once("undo.applied", proposal, entry)
        outbox.publish(proposal.workspace_id, "undo.applied", proposal_id=str(proposal.id))
    announce_step(proposal, was=was)
    if state == State.APPROVED and not proposal.agent_run:
        workers.wake_on_commit()


def adopt(proposal: Proposal, judgement: Judgement) -> dict[str, Any]:
    proposal.verdict, proposal.awaits = judgement.to_json(), quorum.awaits(judgement.requirements)
    waits_on_the_clock = (judgement.state == State.PENDING or proposal.state == State.PENDING) and {
        "time",
        "totals",
    } & judgement.policy.reads
    proposal.judge_at = timezone.now() + REJUDGED_EVERY if waits_on_the_clock else None
    return {"effect": judgement.verdict.effect, "policy_version": judgement.policy_version}


def _terms_of(verdict: dict[str, Any]) -> object:
    asked = [requirement | {"approved": 0} for requirement in verdict.get("requirements", ())]
    return verdict["policy_version"], verdict["effect"], rule_names(verdict), asked


def lifetime(proposal: Proposal) -> timedelta:
    """A rule's expiry bounds the wait for its review, and then the wait to use the approval."""
    usual, verdict = settings.EXPIRY_HOURS * 3600, proposal.verdict
    if proposal.agent_run and verdict["effect"] == Effect.ALLOW:
        return timedelta(seconds=min(usual, UNCLAIMED_SECONDS))
    reasons = verdict["reasons"] if proposal.state in (State.PENDING, State.APPROVED) else ()
    limits = [(reason.get("terms") or {}).get("expires_seconds") or usual for reason in reasons]
    return timedelta(seconds=min(limits, default=usual))


def _feed(proposal: Proposal, entry: Entry) -> None:
    rows.create(
        Event,
        agent_id=proposal.agent_id,
        position=entry.index,
        time=entry.time,
        kind=entry.kind,
        proposal_id=proposal.id,
        revision=proposal.revision.number,
        state=proposal.state,
    )
