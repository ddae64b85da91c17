"""What a target's own history says of a change."""

import hashlib
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from approvals.commits.models import ATTEMPTS
from approvals.connectors.model import Note
from approvals.proposals import judging, pulls, quorum
from approvals.proposals.drafts import kept, target_of
from approvals.proposals.models import Action, Proposal


def note_for(proposal: Proposal, action: Action) -> Note:
    approvals = quorum.standing_approvals(proposal)
    # Where an approval has carried over, the words are still those that the reviewer saw.
    revision = (approvals[-1].review.revision if approvals else None) or proposal.revision
    slug = slugify(revision.title)[:40].strip("-_")
    parts = [slug, proposal.id.hex[:12], str(action.position + 1) if action.position else ""]
    link = settings.PUBLIC_URL + proposal.get_path() if settings.PUBLIC_URL else str(proposal.id)
    pull = pulls.find(target_of(action), pulls.number_in(action.preview.value))
    return Note(
        key=_key(action),
        name="-".join(filter(None, parts)),
        time=action.attempted_at or timezone.now(),
        agent=proposal.agent.name,
        title=revision.title,
        justification=kept(revision, "claim")["justification"],
        link=link,
        digest=revision.digest,
        approver=", ".join(approval.user.username for approval in approvals),
        rules=tuple(judging.rule_names(proposal.verdict)),
        internal={"vouched_head": pull.head} if pull and pull.vouched else {},
    )


def _key(action: Action) -> str:
    """A target may replay a refusal for as long as it knows the key, so a retry after one needs another."""
    refusals = sum(attempt.refused for attempt in ATTEMPTS.all(action.id))
    return str(UUID(bytes=hashlib.sha256(f"{action.id}/{refusals}".encode()).digest()[:16], version=4))
