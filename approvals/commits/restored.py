"""The work that was unfinished in a backup. Any of it may have been approved, revised and applied since."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from approvals.accounts.actors import Actor
from approvals.commits import attempts
from approvals.commits.models import Claim, Lease
from approvals.commits.notes import note_for
from approvals.connectors.errors import TargetError, Unavailable, Unknowable
from approvals.connectors.model import Json
from approvals.proposals import judging, lifecycle, previews, usage
from approvals.proposals.drafts import target_of
from approvals.proposals.models import Action, Proposal
from approvals.proposals.reach import Reach
from approvals.proposals.states import REVISABLE, TRANSITIONS, ActionState, State
from approvals.runtime.errors import Problem
from ledger.models import Entry

_WHY = "Foureyes was restored from a backup, and forgot what happened after it."
_FAILURES = 3  # In a row, after which a target is no longer asked.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    """With neither, the target has shown that the action did not land."""

    outcome: Json | None = None
    doubt: str = ""


Findings = dict[UUID, Finding]  # By action.


def unfinished(workspace_id: UUID) -> QuerySet[Proposal]:
    rows = Proposal.objects.filter(workspace=workspace_id, state__in=list(TRANSITIONS))
    rows = rows.exclude(agent_run=True, state__in=[State.FAILED, State.UNKNOWN])  # Never run again.
    return rows.select_related("current", "agent").order_by("position")


def look_up(workspace_id: UUID, since: datetime, progress: Callable[[int, int], None]) -> Findings:
    """Asks the targets, and writes nothing."""
    findings: Findings = {}
    failures: dict[UUID | None, list[str]] = {}
    ids = list(unfinished(workspace_id).filter(agent_run=False).values_list("id", flat=True))
    for done, id in enumerate(ids):
        progress(done, len(ids))
        proposal = lifecycle.reload(Proposal(pk=id))
        for action in _remaining(proposal):
            failed = failures.setdefault(action.target_id, [])
            if len(failed) >= _FAILURES:
                findings[action.id] = Finding(doubt=failed[-1])
                continue
            try:
                findings[action.id] = Finding(outcome=_ask(proposal, action, since))
                failed.clear()
            except (TargetError, Problem, previews.Corrupt) as error:
                findings[action.id] = Finding(doubt=str(error))
                failed[:] = [*failed, str(error)] if isinstance(error, Unavailable) else []
            except Exception:  # One that can't be read must not stand in the way of a restore.
                logger.exception("Proposal %s could not be looked up", proposal.id)
    return findings


def adopt(by: Actor, proposal: Proposal, findings: Findings, since: datetime) -> str:
    """Inside the write that records the restore. Returns `landed`, `unknown` or `untouched`."""
    unasked = Finding(
        doubt="Its agent may have claimed and run it." if proposal.agent_run else "Its target was not asked."
    )
    found = [(action, findings.get(action.id, unasked)) for action in _remaining(proposal)]
    if all(finding == Finding() for _, finding in found):
        return "unknown" if proposal.state == State.UNKNOWN else "untouched"

    Lease.objects.filter(proposal=proposal).delete()
    Claim.objects.filter(proposal=proposal).update(watched=False)
    usage.follow(proposal, State.APPLYING)
    for action, finding in found:
        # Budgets count a payment in this month, which errs on the safe side. An audit wants the real time.
        action.sent_at = timezone.now() if action.amount else action.sent_at or since
        if finding.outcome is not None:
            outcome = dict(finding.outcome)
            if isinstance(at := outcome.pop("landed_at", None), int | float) and not action.amount:
                action.sent_at = datetime.fromtimestamp(min(max(at, since.timestamp()), _now()), UTC)
            attempts.mark_applied(by, proposal, action, outcome)
        elif finding.doubt and action.state != ActionState.UNKNOWN:
            attempts.mark(by, proposal, action, ActionState.UNKNOWN, "action.unknown")
    doubt = next((finding.doubt for _, finding in found if finding.doubt), "")
    if proposal.state != State.UNKNOWN:
        explanation = f"{_WHY} {doubt}".strip()
        lifecycle.move(proposal, State.UNKNOWN, by=by, explanation=explanation, restored_from=proposal.state)
    attempts.conclude(by, proposal, f"{_WHY} The target shows that it landed meanwhile")
    return "unknown" if proposal.state == State.UNKNOWN else "landed"


def put_back(by: Actor, proposal: Proposal) -> bool:
    """A person has found that none of it landed. One that had no approval in the backup waits as it did then."""
    moves = Entry.objects.filter(subject=proposal.subject).order_by("-index")
    was = next(entry for entry in moves if entry.kind == "proposal.unknown").data.get("restored_from")
    actions = proposal.revision.ordered_actions
    if was not in REVISABLE or {action.state for action in actions} & {
        ActionState.UNKNOWN,
        ActionState.APPLIED,
    }:
        return False
    judgement = judging.judge_again(proposal) if was == State.PENDING else None
    if judgement and judgement.state != State.PENDING:
        return False
    proposal.revision.actions.update(state=ActionState.WAITING, sent_at=None)
    usage.reserve_again(proposal)
    explanation = "A person found that it had not landed before the restore."
    lifecycle.move(proposal, State(was), by=by, explanation=explanation, judgement=judgement)
    return True


def _ask(proposal: Proposal, action: Action, since: datetime) -> Json | None:
    reach = Reach(target_of(action))
    reach.require_address(action.preview.value)
    if action.preview.is_erased:
        raise Unknowable("Its content was erased, so it can't be looked up.")
    preview = previews.unpack(proposal.workspace_id, action.type, action.preview.value)
    note = note_for(proposal, action)
    note = replace(note, time=min(note.time, since), internal={**note.internal, "proposal": str(proposal.id)})
    return reach.find_forgotten(preview, note)


def _remaining(proposal: Proposal) -> list[Action]:
    return [action for action in proposal.revision.ordered_actions if action.state != ActionState.APPLIED]


def _now() -> float:
    return timezone.now().timestamp()
