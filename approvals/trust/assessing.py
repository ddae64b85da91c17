"""Where an agent stands in each lane, and what its evidence supports. It changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from uuid import UUID

from django.db.models import Count, Q
from django.utils import timezone

from approvals.accounts import declarations, policies
from approvals.accounts.models import Agent, Rung, Standing
from approvals.policy import ladder
from approvals.policy.ladder import PROPOSE, TRUSTED, Item, Weight
from approvals.policy.model import Lane, Rule
from approvals.proposals import waivers
from approvals.proposals.models import Decision, Incident, Review
from approvals.runtime.errors import NotFound
from approvals.runtime.text import count
from approvals.trust import freshness
from approvals.trust.models import Dispute

DRILLS_COUNT_FOR = timedelta(days=180)
RENEWS_WITHIN = timedelta(days=14)


@dataclass(frozen=True)
class CatchRate:
    caught: int
    drills: int

    @property
    def rate(self) -> float:
        return ladder.catch_rate(self.caught, self.drills)

    @property
    def is_measured(self) -> bool:
        return self.drills >= ladder.FEWEST_DRILLS

    def __str__(self) -> str:
        if self.is_measured:
            shown = f"Attentive reviewers caught {self.caught:,} of {self.drills:,} faults in drills"
            return f"{shown}. To allow for luck, only {self.rate:.0%} of faults are taken to be caught."
        too_few = f"Only {count(self.drills, 'drill')} had a fault" if self.drills else "There are no drills"
        return f"{too_few}, so a cautious {self.rate:.0%} of faults are taken to be caught."


@dataclass(frozen=True)
class Assessment:
    agent: Agent
    rule: Rule
    lane: Lane
    basis: str
    catch: CatchRate
    standing: Standing | None  # The one in force.
    last: Standing | None  # The latest that has ended, if none is.
    items: list[Item]
    weight: Weight
    now: datetime
    unwatched: Callable[[], set[UUID]]  # Agents. Those assessed together ask once.

    @property
    def rung(self) -> str:
        if self.agent.rung != Rung.PROPOSE:
            return self.agent.rung
        return self.standing.rung if self.standing else PROPOSE

    @property
    def earned(self) -> str:
        """An exception is no step on the ladder."""
        return self.standing.rung if self.standing and not self.standing.is_exception else PROPOSE

    @property
    def missing(self) -> int:
        return ladder.missing_for_next(
            self.earned, self.standing.watched_since if self.standing else None, self.weight
        )

    @property
    def renewal_is_due(self) -> bool:
        if self.standing is None:
            return (
                self.last is not None
                and self.last.ending in (Standing.Ending.LAPSED, Standing.Ending.CHANGED)
                and not self.last.is_exception
            )
        return not self.standing.is_exception and self.standing.expires_at - self.now < min(
            RENEWS_WITHIN, self.lane.lasts / 2
        )

    @property
    def obstacle(self) -> str:
        if self.agent.rung != Rung.PROPOSE:
            return f"The agent as a whole is at {self.agent.rung}, and must reach propose first."
        if self.standing and self.standing.is_exception and self.standing.rung == PROPOSE:
            return f"An admin holds it at propose until {self.standing.expires_at:%Y-%m-%d}."
        return ""

    @property
    def suggested(self) -> str | None:
        """The rung that a person may grant now. The same as it has is a renewal."""
        if self.obstacle or self.weight.missing:
            return None
        if self.earned != TRUSTED and not self.missing:
            return ladder.next_rung(self.earned)
        return self.earned if self.standing and self.renewal_is_due else None

    @property
    def next_step(self) -> str:
        if self.rung == TRUSTED and self.agent.id in self.unwatched():
            return "Too many of its blind reviews are unanswered, so its work goes to people until some are."
        if self.suggested:
            what = "renewing it" if self.suggested == self.earned else self.suggested
            return f"The evidence supports {what}. A manager or an admin can grant that."
        checked = " whose sandbox check passed" * bool(self.lane.sandbox_check)
        needs = f"{self.missing:,} more clean review{'s' * (self.missing != 1)}{checked}"
        if self.earned == TRUSTED:
            return (
                f"To be renewed it needs {needs}."
                if self.missing
                else "Its evidence would support a renewal."
            )
        return " ".join(
            filter(
                None,
                [
                    self.obstacle,
                    f"For {ladder.next_rung(self.earned)} it needs {needs}." * bool(self.missing),
                ],
            )
        )


def lanes_of(workspace_id: UUID) -> dict[str, Rule]:
    return {
        rule.name: rule for rule in policies.read(policies.current_policy(workspace_id)).rules if rule.lane
    }


def catch_rate(workspace_id: UUID) -> CatchRate:
    """Among attentive answers alone, since only those are evidence."""
    since = timezone.now() - DRILLS_COUNT_FOR
    # From the drills, since they are few among the decisions.
    drills = Review.objects.filter(workspace=workspace_id, purpose=Review.Purpose.DRILL, closed_at__gt=since)
    answers = Decision.objects.filter(
        review__in=drills.filter(drill__result__in=["caught", "missed"]),
        created_at__gt=since,
        rubber_stamp=False,
    )
    caught = Count("pk", filter=Q(ground=Decision.Ground.FAULT))
    return CatchRate(**answers.aggregate(caught=caught, drills=Count("pk")))


def serious_incidents(*agent_ids: UUID) -> list[Incident]:
    """Oldest first. A dispute excuses only those that had been reported by then."""
    standing = Incident.objects.filter(
        agent__in=agent_ids, severity=Incident.Severity.SERIOUS, withdrawn_at=None
    )
    found = list(standing.filter(proposal__asked_by=None).order_by("created_at"))
    for dispute in Dispute.objects.filter(standing__agent__in=agent_ids):
        if at := dispute.decided_at:
            found = [
                each for each in found if each.created_at > at or str(each.proposal_id) not in dispute.excused
            ]
    return found


def assess_all(agent: Agent, catch: CatchRate | None = None) -> list[Assessment]:
    return assess_each(
        [agent], lanes_of(agent.workspace_id).values(), catch or catch_rate(agent.workspace_id)
    )


def assess(agent: Agent, lane: str) -> Assessment:
    lanes = lanes_of(agent.workspace_id)
    if lane not in lanes:
        known = (
            f"They are: {', '.join(lanes)}." if lanes else "A lane is a review rule with `earnable = true`."
        )
        raise NotFound("not_found", f"The policy has no lane {lane!r}. {known}")
    return assess_each([agent], [lanes[lane]], catch_rate(agent.workspace_id))[0]


def assess_each(agents: Sequence[Agent], rules: Collection[Rule], catch: CatchRate) -> list[Assessment]:
    """Each agent in each of these lanes."""
    now, ids = timezone.now(), [agent.id for agent in agents]
    histories = defaultdict(list)
    for standing in Standing.objects.filter(agent__in=ids).select_related("terms").order_by("-entry"):
        histories[standing.agent_id, standing.lane].append(standing)
    harmed = {incident.agent_id: incident.created_at for incident in serious_incidents(*ids)}
    outlines, unwatched = freshness.outlines(ids, now), cache(partial(waivers.unwatched_among, agents))

    def assess_one(agent: Agent, rule: Rule) -> Assessment:
        items = freshness.items_of(outline) if (outline := outlines.get((agent.id, rule.name))) else []
        history = histories[agent.id, rule.name]
        return _assess(agent, rule, catch, history, items, harmed.get(agent.id), now, unwatched)

    return [assess_one(agent, rule) for agent in agents for rule in rules]


def _assess(
    agent: Agent,
    rule: Rule,
    catch: CatchRate,
    history: list[Standing],
    items: list[Item],
    last_harm: datetime | None,
    now: datetime,
    unwatched: Callable[[], set[UUID]],
) -> Assessment:
    assert rule.lane
    basis = declarations.basis(declarations.set_up_of(agent), rule.lane)
    latest = history[0] if history else None
    is_open = latest is not None and latest.ended_at is None and latest.expires_at > now
    stands = is_open and latest is not None and (latest.basis == basis or latest.rung == PROPOSE)
    # Neither changing back nor having had no standing to lose gets around a fresh start.
    starts = [s.ended_at if s.ending == Standing.Ending.CHANGED else s.counts_from for s in history]
    since = max(filter(None, [*starts, last_harm]), default=None)
    weight = ladder.weigh(items, rule.lane, catch.rate, basis=basis, now=now, since=since)
    return Assessment(
        agent,
        rule,
        rule.lane,
        basis,
        catch,
        latest if stands else None,
        None if stands else latest,
        items,
        weight,
        now,
        unwatched,
    )
