"""What of a drill a reader of the ledger may see."""

from approvals.accounts.models import Member, Role
from approvals.proposals.selectors import drills_in
from ledger.models import Entry


def hidden_from(member: Member) -> list[str]:
    """The subjects of the drills that wait, for someone who may be asked to answer them."""
    return _waiting(member) if member.holds(Role.REVIEWER) else []


def withholds(member: Member, entry: Entry) -> bool:
    """A drill's content holds its answer. Nobody sees it until the drill ends, and reviewers never do."""
    if not entry.subject.startswith("drill:"):
        return False
    return member.holds(Role.REVIEWER) or entry.subject in _waiting(member)


def _waiting(member: Member) -> list[str]:
    ids = drills_in(member.workspace_id).filter(closed_at=None).values_list("subject_id", flat=True)
    return [f"drill:{id}" for id in ids]
