"""Which lanes' reviews an agent's standings waive for one proposal."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from random import SystemRandom
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.accounts import declarations
from approvals.accounts.models import Agent, Rung, Standing
from approvals.connectors.model import Json
from approvals.policy import engine, ladder
from approvals.policy.model import Effect, Lane, Policy, Verdict
from approvals.proposals import previews, runs
from approvals.proposals.drafts import Draft
from approvals.proposals.models import Decision, Draw, Incident, Proposal, Review
from approvals.proposals.states import State

MOST_UNANSWERED = 25  # Blind reviews of one agent's work. Past that, nobody is watching it.
DODGE_STANDS = timedelta(days=7)

_chance = SystemRandom()


@dataclass(frozen=True)
class Asking:
    agent: Agent
    draft: Draft
    proposal: Proposal | None  # None in a dry run, which learns nothing of a draw.
    is_new: bool  # A revision is being stored, so a draw may be made.


def apply(verdict: Verdict, policy: Policy, asking: Asking) -> Verdict:
    lanes = {r.rule: policy.lanes[r.rule] for r in verdict.reasons if r.lane and r.effect == Effect.REVIEW}
    if not lanes or asking.agent.rung != Rung.PROPOSE or asking.draft.by_person:
        return verdict
    if not (rungs := _in_force(asking, lanes)) or _was_found_faulty(asking):
        return verdict
    trusted = {name: rung for name, rung in rungs.items() if rung == ladder.TRUSTED}
    if trusted and asking.is_new and is_unwatched(asking.agent):
        rungs, trusted = {name: rung for name, rung in rungs.items() if name not in trusted}, {}
    # A canary's budget is spent only where that spares people the whole review.
    canary = {name: lanes[name] for name in rungs.keys() - trusted.keys()}
    if canary and (waived := engine.waive(verdict, rungs)).effect == Effect.ALLOW and _passes(asking, canary):
        return waived
    return engine.waive(verdict, trusted)


def passes_check(lane: Lane, run: Json | None) -> bool:
    known = runs.facts(run)
    return known["check"] == "passed" and lane.sandbox_check in (True, False, known["check_command"])


def _in_force(asking: Asking, lanes: dict[str, Lane]) -> dict[str, str]:
    agent, claim = asking.agent, asking.draft.claim
    if declarations.news(agent, claim["provenance"] or {}):
        return {}
    standings = Standing.objects.filter(
        agent=agent, lane__in=lanes, ended_at=None, expires_at__gt=timezone.now()
    )
    return {
        standing.lane: standing.rung
        for standing in standings.exclude(rung=ladder.PROPOSE)
        if standing.basis == declarations.basis(declarations.set_up_of(agent), lane := lanes[standing.lane])
        and (not lane.sandbox_check or passes_check(lane, claim["run"]))
    }


def unwatched_among(agents: Sequence[Agent]) -> set[UUID]:
    """They are of one workspace. One query clears all that have too few unanswered reviews."""
    waiting, lapsed = (rows.values_list("agent").annotate(Count("pk")) for rows in _unanswered(agents))
    counts = Counter[UUID]()
    for id, count in waiting.union(lapsed, all=True):
        counts[id] += count
    return {agent.id for agent in agents if counts[agent.id] >= MOST_UNANSWERED and is_unwatched(agent)}


def _unanswered(agents: Sequence[Agent]) -> tuple[QuerySet[Review], QuerySet[Review]]:
    """The blind reviews that wait, and those that have lapsed lately."""
    blind = Review.objects.filter(
        workspace=agents[0].workspace_id, purpose=Review.Purpose.BLIND, agent__in=agents
    )
    lately = timezone.now() - ladder.FRESH_FOR
    return blind.filter(closed_at=None), blind.filter(ending="expired", closed_at__gt=lately)


def is_unwatched(agent: Agent) -> bool:
    """Those that lapsed count too, until someone has read its work again."""
    still_open, lapsed = _unanswered([agent])
    waiting, latest = still_open.count(), lapsed.order_by("-closed_at")
    ends = list(latest.values_list("closed_at", flat=True)[: max(0, MOST_UNANSWERED - waiting)])
    if waiting + len(ends) < MOST_UNANSWERED:
        return False
    read = Decision.objects.filter(workspace=agent.workspace_id, review__agent=agent, rubber_stamp=False)
    return (
        not ends
        or not read.filter(created_at__gt=ends[-1]).exclude(review__purpose=Review.Purpose.DRILL).exists()
    )


def _was_found_faulty(asking: Asking) -> bool:
    """This very change, in a review of any purpose or by an incident."""
    agent, digest = asking.agent, asking.draft.digest
    faults = Decision.objects.filter(
        digest=digest, ground=Decision.Ground.FAULT, review__revision__proposal__agent=agent
    )
    return (
        faults.exists()
        or Incident.objects.filter(agent=agent, proposal__digest=digest, withdrawn_at=None).exists()
    )


def _passes(asking: Asking, lanes: dict[str, Lane]) -> bool:
    """A proposal is drawn once. Whatever would be a second try at the same work goes to people."""
    agent, proposal, now = asking.agent, asking.proposal, timezone.now()
    if proposal is None:
        return False
    own = list(Draw.objects.filter(proposal=proposal))
    if not asking.is_new or not all(draw.waived for draw in own):
        return all(draw.waived for draw in own) and lanes.keys() <= {draw.lane for draw in own}

    recent = Draw.objects.filter(agent=agent, lane__in=lanes, created_at__gt=now - DODGE_STANDS)
    decided = Decision.objects.filter(review__subject_id=OuterRef("proposal"), digest=OuterRef("digest"))
    unseen = recent.filter(~Exists(decided), waived=False, by_chance=True)
    places = _places(asking.draft)
    is_second_try = any(not places.isdisjoint(theirs) for theirs in unseen.values_list("places", flat=True))
    dodged = unseen.filter(~Q(proposal__state=State.PENDING) | ~Q(proposal__digest=F("digest")))
    is_owed = dodged.count() > recent.filter(Exists(decided), by_chance=False).count()  # A review for each.
    # With its queue full, an agent that is drawn is refused and nothing is stored, so it could simply try again.
    is_full = Proposal.objects.filter(agent=agent, state=State.PENDING).count() >= agent.max_waiting
    by_chance, draw = not (is_second_try or is_owed or is_full), _chance.random()
    today = recent.filter(waived=True, created_at__gt=now - timedelta(days=1)).exclude(proposal=proposal)
    waived = by_chance and all(
        ladder.canary_waives(lane, today.filter(lane=name).count(), draw) for name, lane in lanes.items()
    )
    told = {"digest": asking.draft.digest, "places": sorted(places), "waived": waived, "by_chance": by_chance}
    Draw.objects.filter(proposal=proposal).delete()
    Draw.objects.bulk_create(Draw(agent=agent, lane=name, proposal=proposal, **told) for name in lanes)
    return waived


def _places(draft: Draft) -> set[str]:
    """What it touches, as digests, so that erasing a proposal leaves none of its paths here."""
    named = (
        f"{action.reaching}\0{path}"
        for action in draft.actions
        for path in previews.paths_of(action.preview) or [""]
    )
    return {hashlib.sha256(name.encode()).hexdigest()[:12] for name in named}
