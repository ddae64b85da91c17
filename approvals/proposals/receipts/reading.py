"""How one person's reading of a revision stands, and the receipt that says so."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from approvals.accounts.models import Member, Workspace
from approvals.connectors.model import Json
from approvals.proposals.models import Proposal, Showing
from approvals.proposals.receipts import clock, ranges, sight
from approvals.proposals.receipts.parts import Part, Standing, parts_of
from approvals.runtime.lookups import Lookup
from ledger.format import format_time

VERSION = 1
CONSTANTS = ("least_seconds", "words_a_second", "idle_seconds")
_SHOWINGS = Lookup(
    lambda: Showing.objects.select_related("review__revision").order_by("first_at"), "review__subject_id"
)


@dataclass(frozen=True)
class Reading:
    workspace: Workspace
    digest: str
    timed_by: str
    shown_at: datetime | None
    active_ms: int
    earlier_ms: int  # On its other revisions.
    parts: list[Part]

    @cached_property
    def unseen(self) -> list[Part]:
        return [part for part in self.parts if part.standing == Standing.UNSEEN]

    @cached_property
    def words(self) -> int:
        """Those new to this person. Of what they saw before, they know only as much as they had time to read."""
        had_time_for = int(self.earlier_ms * self.workspace.words_a_second / 1000)
        known = min(sum(part.known_words for part in self.parts), had_time_for)
        return sum(part.words for part in self.parts) - known

    @property
    def is_hasty(self) -> bool:
        return bool(self.unseen) or self.active_ms < needed_ms(self.workspace, self.words)

    def receipt(self, waited_ms: int) -> Json:
        standings = {
            str(standing): ranges.of_numbers(at for at, p in enumerate(self.parts) if p.standing == standing)
            for standing in Standing
        }
        return standings | {
            "v": VERSION,
            "digest": self.digest,
            "timed_by": self.timed_by,
            "shown_at": self.shown_at and format_time(self.shown_at),
            "waited_ms": waited_ms,
            "active_ms": self.active_ms,
            "words": self.words,
            "needed_ms": needed_ms(self.workspace, self.words),
            "parts": len(self.parts),
            "unseen": len(self.unseen),
            **{name: getattr(self.workspace, name) for name in CONSTANTS},
        }


def needed_ms(workspace: Workspace, words: int) -> int:
    return math.ceil(1000 * max(workspace.least_seconds, words / workspace.words_a_second))


def read(member: Member, proposal: Proposal) -> Reading:
    """It loads the change's files, so it is called ahead of the write."""
    revision, now = proposal.revision, timezone.now()
    showings = [showing for showing in _SHOWINGS.all(proposal.id) if showing.user_id == member.user_id]
    # A revision that only rewords the claim shows the same change, so its clock keeps running.
    same = [showing for showing in showings if showing.digest == revision.digest]
    others = [showing for showing in showings if showing.digest != revision.digest]
    by_browser = any(showing.visits for showing in same)
    seen, before = (sight.merge(s.seen if by_browser else s.sent for s in each) for each in (same, others))
    if by_browser:
        active, earlier = (clock.active_ms(showing.visits for showing in each) for each in (same, others))
    else:
        active = clock.between(same[0].first_at, now) if same else 0
        earlier = sum(_open_for(showing, now) for showing in others)
    revisions = [showing.review.revision for showing in others if showing.review.revision]
    return Reading(
        member.workspace,
        revision.digest,
        "browser" if by_browser else "server",
        same[0].first_at if same else None,
        active,
        earlier,
        parts_of(revision, seen, before, revisions),
    )


def _open_for(showing: Showing, now: datetime) -> int:
    return clock.between(showing.first_at, showing.review.closed_at or now)
