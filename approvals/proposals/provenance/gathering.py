"""Finds the entries that tell a proposal's story, and what of it someone may not see yet."""

from collections.abc import Iterable, Sequence

from django.db.models import Min, QuerySet

from approvals.accounts.models import Member, Role
from approvals.proposals import agreement, blind
from approvals.proposals.models import Proposal, Review, Revision
from approvals.proposals.models.reviews import SECOND_LOOKS
from approvals.proposals.provenance.record import REVISIONS
from approvals.proposals.states import State
from ledger.models import Content, Entry, Log


def withheld_from(member: Member, proposals: Sequence[Proposal]) -> frozenset[str]:
    """The subjects of those whose story would spoil a review.

    A drill has no story, so no waiting proposal may have one, or the difference would give it away. That is
    needless for someone who can't review, and can find the drill in the ledger anyway.
    """
    reviews = member.holds(Role.REVIEWER)
    if not reviews and member.holds(Role.AUDITOR, Role.ADMIN):
        return frozenset()
    sampled = Review.objects.filter(
        subject_id__in=[proposal.id for proposal in proposals], purpose__in=SECOND_LOOKS, closed_at=None
    )
    drawn = set(sampled.values_list("subject_id", flat=True)) if reviews else set()
    return frozenset(
        proposal.subject
        for proposal in proposals
        if proposal.state == State.PENDING or (proposal.id in drawn and not blind.bar_to(member, proposal))
    )


def own_entries(log: Log, proposal: Proposal) -> list[Entry]:
    return _about(log, [proposal.subject])


def earlier_calls(proposal: Proposal, own: Sequence[Entry]) -> QuerySet[Proposal]:
    """What was proposed or claimed in one of its tasks before its last revision, for an agent to run."""
    made = [entry for entry in own if entry.kind in REVISIONS]
    if not made or not proposal.is_agents_own:
        return Proposal.objects.none()
    tasks = {entry.data["task"].partition(":")[2] for entry in made}
    proposed = Revision.objects.filter(task__in=tasks).values("proposal")
    claimed = Proposal.objects.filter(claim__task__in=tasks).values("pk")
    # With an OR, PostgreSQL would read them all.
    found = Proposal.objects.filter(pk__in=proposed.union(claimed), agent_run=True)
    earlier = found.filter(position__lt=made[-1].index).exclude(pk=proposal.pk)
    return earlier.select_related("current", "agent").order_by("-position")


def with_context(log: Log, own: Sequence[Entry], calls: Iterable[Proposal]) -> list[Entry]:
    """With the calls' entries, and those that hold the policy and the names."""
    versions = {entry.data.get("policy_version") for entry in own}
    loads = Entry.objects.filter(subject=f"workspace:{log.id}", kind="policy.loaded", index__lt=log.size)
    found = [*own, *_about(log, [call.subject for call in calls])]
    found += [entry for entry in loads if entry.data["version"] in versions]
    named = {entry.actor for entry in found if entry.actor.startswith("person:")}
    # A revision's circumstances name its agent and targets. Their own entries hold settings too, so are a last resort.
    made = [entry for entry in own if entry.kind in REVISIONS]
    kept = Content.objects.filter(pk__in=[entry.data["circumstances"] for entry in made])
    if any(not left.value.get("agent", {}).get("name") for left in kept.filter(erased_in__isnull=False)):
        named |= {entry.actor for entry in made if entry.actor.startswith("agent:")}
        named |= {action["target"] for entry in made for action in entry.data["actions"] if action["target"]}
    firsts = Entry.objects.filter(subject__in=named).values_list("log", "subject").annotate(Min("index"))
    return [*found, *log.entries.filter(index__in=[index for id, _, index in firsts if id == log.id])]


def _about(log: Log, subjects: list[str]) -> list[Entry]:
    found = agreement.entries_about(log.id, subjects)
    return [entry for entries in found.values() for entry in entries if entry.index < log.size]
