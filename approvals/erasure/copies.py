"""The rows that hold a copy of a proposal's words, outside the ledger's store."""

import re
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import F

from approvals.commits.models import Claim
from approvals.erasure import stand_ins
from approvals.notify.models import Channel
from approvals.proposals import terms
from approvals.proposals.catalogue import building as catalogue
from approvals.proposals.models import Action, Proposal, PullRequest, Revision, Showing, Submission
from approvals.runtime.text import masked
from sandbox_bridge.secrecy import find_secrets


def erase(proposal: Proposal, subject_ids: Sequence[UUID]) -> None:
    """`subject_ids` are its own and its drills'. The caller saves the proposal."""
    proposal.explanation, proposal.verdict = "", stand_ins.verdict(proposal.verdict)
    catalogue.forget_words(proposal)
    for revision in proposal.revisions.values("id", "summary"):
        Revision.objects.filter(pk=revision["id"]).update(**stand_ins.copies(dict(revision)))
    actions = Action.objects.filter(revision__proposal=proposal)
    for id, outcome in actions.values_list("id", "outcome"):
        if outcome:
            Action.objects.filter(pk=id).update(outcome=stand_ins.outcome(outcome))
    PullRequest.objects.filter(action__in=actions).update(checks=[], obstacle="")
    Showing.objects.filter(review__subject_id__in=subject_ids).update(sent={}, seen={})
    # A request that comes again must still find it, or its call would be made twice.
    for submission in Submission.objects.filter(revision__proposal=proposal):
        Submission.objects.filter(pk=submission.pk).update(key=masked(submission.key))
    for claim in Claim.objects.filter(proposal=proposal):
        # By its id a client knows a call that it has made, and doesn't make it again.
        is_id = re.fullmatch(r"[\w.:/-]*", claim.call, re.ASCII) and not find_secrets(claim.call)
        Claim.objects.filter(pk=claim.pk).update(key="", call=claim.call if is_id else masked(claim.call))
    _drop_messages(proposal.workspace_id, subject_ids)
    for stored in proposal.revisions.all():
        terms.forget_paths(stored)


def _drop_messages(workspace_id: UUID, subject_ids: Sequence[UUID]) -> None:
    """Their notices stay, and hold no words, so the next try is written afresh."""
    webhooks = Channel.objects.filter(workspace=workspace_id, kind=Channel.Kind.WEBHOOK, agent=None)
    for id, message in webhooks.values_list("id", "message"):
        if message is None or any(str(subject) in message["body"] for subject in subject_ids):
            # A sender that has just read the title loses its lease, and so can't store it.
            webhooks.filter(pk=id).update(
                message=None, busy_until=F("busy_until") + timedelta(milliseconds=1)
            )
