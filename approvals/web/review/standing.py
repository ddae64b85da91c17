"""Where a proposal stands: the parts of the review page that change while it is open."""

import json
from typing import Any

from approvals.accounts import workspaces
from approvals.accounts.models import Member, Role
from approvals.commits import pauses, undo
from approvals.commits.models import Claim
from approvals.commits.settle import ENTITLED
from approvals.proposals import incidents, judging, pulls, queue, quorum
from approvals.proposals.models import Incident, Proposal
from approvals.proposals.states import ActionState, State
from approvals.web.frame import sees_people
from approvals.web.review import drill, timeline

_OUTPUT_SHOWN = 50_000


def context(member: Member, proposal: Proposal) -> dict[str, Any]:
    actions = proposal.revision.ordered_actions
    pending, landed = proposal.state == State.PENDING, proposal.revision.has_landed
    undone = undo.undone_actions(proposal) if landed else set()
    undoing = undo.under_way(proposal) if landed else None
    may_settle, awaited = member.holds(*ENTITLED), _awaited(member, proposal)
    revealed, may_have_run = drill.reveal(member, proposal), incidents.may_have_done_harm(proposal)
    restored = workspaces.restored_at(proposal.workspace_id) if pending else None
    return {
        **awaited,
        "drill": revealed,
        "incidents": _incidents(member, proposal) if may_have_run else [],
        "may_have_run": may_have_run,
        "landed": landed,
        "is_undone": bool(undone) and len(undone) == len(actions),
        "restored_at": restored if restored and proposal.revision.created_at < restored else None,
        "assignees": queue.assignees([proposal]).get(proposal.id) if pending or landed else None,
        "expires_soon": queue.expires_soon(proposal),
        "member": member,
        "report": _report(proposal),
        "proposal": proposal,
        "actions": actions,
        "results": [(action, action.id in undone, pulls.of_action(action)) for action in actions],
        "begun": any(action.state != ActionState.WAITING for action in actions),
        "paused": pauses.paused_by(member.workspace, proposal, actions),
        "is_reviewer": member.holds(Role.REVIEWER),
        "is_admin": member.holds(Role.ADMIN),
        "sees_receipts": sees_people(member),
        "may_settle": may_settle,
        "may_undo": may_settle and not undoing and bool(undo.undoable(proposal)),
        "undo": undoing or (proposal.undos.order_by("created_at").last() if undone else None),
        "looking": queue.others_looking(member, [proposal]).get(proposal.id) if pending else None,
        "next": None if pending and not awaited.get("bar") else queue.next_waiting(member, proposal),
        "steps": timeline.steps(member, proposal) if not revealed or revealed["tells_who"] else [],
    }


def _awaited(member: Member, proposal: Proposal) -> dict[str, Any]:
    """Where any one approval will do, the stored verdict says all that there is to say."""
    if proposal.state != State.PENDING or proposal.awaits == quorum.ANYONE:
        return {}
    requirements = judging.judge_again(proposal).requirements
    bar = quorum.bar_to(member, requirements) if member.holds(Role.REVIEWER) else ""
    return {"requirements": requirements, "bar": bar}


def _incidents(member: Member, proposal: Proposal) -> list[tuple[Incident, bool]]:
    standing = proposal.incidents.filter(withdrawn_at=None).select_related("report", "reporter")
    rows = standing.prefetch_related("approvals__user").order_by("created_at")
    return [(incident, incidents.may_withdraw(member, incident)) for incident in rows]


def _report(proposal: Proposal) -> dict[str, Any] | None:
    taken = (
        Claim.objects.filter(proposal=proposal).select_related("report").first()
        if proposal.agent_run
        else None
    )
    if taken is None or taken.report is None:
        return None
    report = taken.report.value
    output = report.get("output")
    text = output if isinstance(output, str | None) else json.dumps(output, indent=2, ensure_ascii=False)
    return {**report, "output": text and text[:_OUTPUT_SHOWN], "cut": max(0, len(text or "") - _OUTPUT_SHOWN)}
