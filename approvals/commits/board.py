"""The worker's work as a person sees it: what is applying, stuck, failed and unknown."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models.functions import Coalesce
from django.utils import timezone

from approvals.accounts.models import Member
from approvals.commits.models import Lease
from approvals.commits.pauses import paused_by
from approvals.proposals.models import Action, Proposal
from approvals.proposals.selectors import proposals_of_member
from approvals.proposals.states import ActionState, State
from approvals.runtime import disk
from approvals.runtime.sifting import sifted

SHOWN = 200  # Of each state.
SLOW = timedelta(minutes=2)
GROUPS = ("unknown", "failed", "stuck", "applying")


@dataclass(frozen=True)
class Job:
    proposal: Proposal
    actions: list[Action]
    group: str
    why: str
    next_try: datetime | None = None


def jobs(member: Member) -> tuple[dict[str, list[Job]], int]:
    """By group, oldest first, and how many more there are than are listed."""
    # Agents' failed calls pile up. A plain order or a bare NOT would keep SQLite from the index that skips them.
    rows = proposals_of_member(member).select_related("lease").order_by(Coalesce("state_since", "created_at"))
    own = rows.filter(agent_run__in=[False])
    by_state = [rows.filter(state=State.UNKNOWN)]
    by_state += [own.filter(state=state) for state in (State.FAILED, State.APPLYING, State.APPROVED)]
    listed = [list(each[:SHOWN]) for each in by_state]
    more = sum(
        each.count() - SHOWN for each, some in zip(by_state, listed, strict=True) if len(some) == SHOWN
    )
    proposals = [proposal for some in listed for proposal in some]
    actions: dict[object, list[Action]] = {proposal.current_id: [] for proposal in proposals}
    for action in (
        Action.objects.filter(revision__in=list(actions)).select_related("target").order_by("position")
    ):
        actions[action.revision_id].append(action)
    now = timezone.now()
    held = Lease.objects.filter(sifted(proposal__workspace=member.workspace_id), until__gt=now)
    busy = {lease.lane: lease for lease in held}
    grouped: dict[str, list[Job]] = {group: [] for group in GROUPS}
    for proposal in proposals:
        job = _job(member, proposal, actions[proposal.current_id], busy, now)
        grouped[job.group].append(job)
    return grouped, more


def _job(
    member: Member, proposal: Proposal, actions: list[Action], busy: dict[str, Lease], now: datetime
) -> Job:
    if proposal.state in (State.UNKNOWN, State.FAILED):
        return Job(proposal, actions, proposal.state, proposal.explanation)
    lease: Lease | None = getattr(proposal, "lease", None)
    if lease and lease.holder and lease.until > now and not lease.waiting_since:
        return Job(proposal, actions, "applying", "A worker is applying it.")
    if paused := paused_by(member.workspace, proposal, actions):
        return Job(proposal, actions, "stuck", f"It waits, because {paused} is paused.")
    if disk.room().is_spent:
        return Job(proposal, actions, "stuck", "It waits, because the server's disk is full.")
    if lease and lease.waiting_since:
        return Job(proposal, actions, "applying", proposal.explanation)
    if lease and lease.until > now:
        return Job(proposal, actions, "stuck", proposal.explanation, lease.until)
    ahead = next((busy[a.lane] for a in actions if a.lane in busy and a.state != ActionState.APPLIED), None)
    if ahead and not ahead.holder:
        return Job(proposal, actions, "stuck", "Its target has asked Foureyes to wait.")
    if ahead:
        return Job(proposal, actions, "applying", "It waits for its turn at the target.")
    if now - (lease.until if lease else proposal.state_since) > SLOW:
        return Job(proposal, actions, "stuck", "No worker has taken it up. Check that one is running.")
    return Job(proposal, actions, "applying", "A worker takes it next.")
