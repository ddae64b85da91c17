"""Gives each open review to those who should take it. Call it inside a write."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import Count
from django.utils import timezone

from approvals.accounts.actors import System, record
from approvals.accounts.models import Member
from approvals.proposals import sittings
from approvals.proposals.models import Assignment, Proposal, Review
from approvals.proposals.quorum import Requirement
from approvals.runtime import outbox
from approvals.runtime.sifting import sifted

DORMANT_AFTER = timedelta(days=7)  # Without signing in or deciding.


def assign(
    review: Review, proposal: Proposal, requirements: Sequence[Requirement], *, avoid: Collection[UUID] = ()
) -> None:
    """One person for each approval that is missing, and one more once it has escalated."""
    history = list(Assignment.objects.filter(review__subject_id=review.subject_id))
    held = {a.user_id: a for a in history if a.review_id == review.id and not a.ending}
    passed = {a.user_id for a in history if a.ending == Assignment.Ending.PASSED}
    chosen: list[Member] = []
    if any(requirement.awaited for requirement in requirements):
        ranking = _Ranking(review, proposal, held, avoid)
        for requirement in requirements:
            wanted = requirement.need.approvals - len(requirement.approved) + bool(review.escalations)
            free = [m for m in requirement.awaited if not m.is_away and m.user_id not in passed]
            chosen += sorted(free, key=lambda member: (member not in chosen, *ranking(member)))[:wanted]

    ids = dict.fromkeys(member.user_id for member in chosen)
    approved = {member.user_id for requirement in requirements for member in requirement.approved}
    for user_id in held.keys() - ids.keys():
        held[user_id].ending = Assignment.Ending.DONE if user_id in approved else Assignment.Ending.MOVED
        held[user_id].save(update_fields=["ending"])
    for user_id in ids.keys() - held.keys():
        Assignment.objects.create(review=review, user_id=user_id)
        outbox.publish(review.workspace_id, "review.assigned", review_id=str(review.id), user_id=str(user_id))
    if ids.keys() != held.keys() - approved:
        people = [f"person:{user_id}" for user_id in ids]
        record(System(review.workspace_id), "review.assigned", proposal.subject, to=people)


class _Ranking:
    """Lower is better. Whoever holds it keeps it, unless they haven't opened it, and are absent or tired."""

    def __init__(
        self, review: Review, proposal: Proposal, held: Collection[UUID], avoid: Collection[UUID]
    ) -> None:
        self._workspace, self._now = review.workspace, timezone.now()
        self._held, self._avoid, self._owner = held, avoid, proposal.agent.owner_id
        others = Assignment.objects.filter(sifted(review__workspace=review.workspace_id), ending="")
        self._loads = dict(others.exclude(review=review).values_list("user").annotate(Count("pk")))
        reviews = Review.objects.filter(subject_id=review.subject_id)
        self._has_read = set(reviews.values_list("showings__user", flat=True))

    def __call__(self, member: Member) -> tuple[object, ...]:
        id, now = member.user_id, self._now
        last_here = max(filter(None, [member.created_at, member.user.last_login, member.decided_at]))
        return (
            now - last_here > DORMANT_AFTER and id not in self._has_read,
            sittings.is_long(member, self._workspace, now)
            and not (id in self._held and id in self._has_read),
            id not in self._held,
            id in self._avoid,
            id not in self._has_read,
            self._loads.get(id, 0),
            id == self._owner,
            member.decided_at or member.created_at,
        )
