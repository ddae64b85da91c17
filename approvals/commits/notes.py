"""What a target's own history says of a change."""

from django.conf import settings
from django.utils.text import slugify

from approvals.connectors.base import Note
from approvals.proposals import judging
from approvals.proposals.models import Action, Proposal


def note_for(proposal: Proposal, action: Action) -> Note:
    approval = judging.standing_approval(proposal, proposal.revision.digest)
    # Where an approval has carried over, the words are still those that the reviewer saw.
    revision = (approval and approval.review.revision) or proposal.revision
    slug = slugify(revision.title)[:40].strip("-_")
    parts = [slug, proposal.id.hex[:12], str(action.position + 1) if action.position else ""]
    link = settings.PUBLIC_URL + proposal.get_path() if settings.PUBLIC_URL else str(proposal.id)
    if approval:
        consent = ("Foureyes-Approved-By", approval.user.username)
    else:
        consent = ("Foureyes-Allowed-By", ", ".join(judging.rule_names(proposal.verdict)))
    return Note(
        name="-".join(filter(None, parts)),
        agent=proposal.agent.name,
        title=revision.title,
        justification=revision.claim.value["justification"],
        trailers=[("Foureyes-Proposal", link), ("Foureyes-Digest", revision.digest), consent],
    )
