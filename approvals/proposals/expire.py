import functools

from django.utils import timezone

from approvals.accounts.actors import System
from approvals.proposals import lifecycle
from approvals.proposals.models import Proposal
from approvals.proposals.states import EXPIRING, State
from approvals.runtime import workers
from approvals.runtime.prepared import TIME, Prepared
from approvals.runtime.transaction import writes

_DUE = Prepared(
    lambda now: Proposal.objects.filter(state__in=sorted(EXPIRING), expires_at__lte=now)[:1], TIME
)


def next_job() -> workers.Job | None:
    proposal = _DUE.first(timezone.now())
    return functools.partial(expire, proposal) if proposal else None


@writes
def expire(proposal: Proposal) -> None:
    proposal = lifecycle.reload(proposal)
    if lifecycle.has_lapsed(proposal):
        explanation = "It waited too long, so it will not be applied. The agent can propose it again."
        lifecycle.move(proposal, State.EXPIRED, by=System(proposal.workspace_id), explanation=explanation)
