"""A proposal's ledger entries, told as sentences."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from approvals.accounts.actors import Operator
from approvals.accounts.models import Member
from approvals.proposals.models import Decision, Proposal, Review
from approvals.web.names import Names
from ledger.models import Content, Entry

_TOLD = {
    "proposal.created": "proposed it",
    "proposal.revised": "made revision {revision}",
    "proposal.pending": "sent it to review",
    "proposal.approved": "queued it to be taken up again",
    "proposal.applying": "judged it again, and began to apply it",
    "proposal.resumed": "took it up again",
    "proposal.delayed": "put it off",
    "proposal.applied": "marked it applied",
    "proposal.failed": "marked it failed",
    "proposal.unknown": "could not tell whether it had landed",
    "proposal.stale": "found that its target had moved",
    "proposal.denied": "denied it",
    "proposal.expired": "let it expire",
    "proposal.withdrawn": "withdrew it",
    "proposal.hurried": "cut its back-off short",
    "proposal.judged": "judged it again",
    "proposal.repeated": "proposed the same again",
    "review.passed": "left it to a colleague",
    "review.escalated": "escalated it, as its time is running out",
    "review.offered": "offered it for grading",
    "review.sampled": "drew it for a blind review",
    "review.lapsed": "closed a review that nobody answered",
    "incident.reported": "reported a {severity} incident",
    "incident.withdrawn": "withdrew an incident",
    "drill.set": "proposed it",
    "drill.ended": "ended the drill",
    "action.claimed": "claimed the approved arguments",
    "action.reported": "reported the result",
    "undo.proposed": "asked for it to be undone",
    "undo.applied": "undid it",
    "checks.passed": "saw the pull request's checks pass",
    "checks.failed": "saw the pull request's checks fail",
    "merge.proposed": "proposed the merge",
    "merge.blocked": "could not propose the merge",
    "pull_request.open": "saw that the pull request is open again",
    "pull_request.queued": "saw the pull request enter the merge queue",
    "pull_request.merged": "saw that the pull request was merged",
    "pull_request.closed": "saw that the pull request was closed",
    "action.repeated": "sent the same attempt again",
    "action.attempted": "recorded an attempt",
    "action.missed": "found that the attempt had not landed",
    "action.applied": "recorded that it landed",
    "action.failed": "recorded that the action failed",
    "action.unknown": "left the action's outcome open",
}
_DECIDED = ("proposal.approved", "proposal.rejected", "proposal.changes_requested")
_READ = ("verdict", "details", "remarks", "outcome")


@dataclass(frozen=True)
class Step:
    index: int
    time: datetime
    who: str
    what: str
    revision: int | None
    parts: dict[str, Any] = field(default_factory=dict)  # The contents that the entry names, by key.


def steps(member: Member, proposal: Proposal) -> list[Step]:
    entries = list(
        Entry.objects.filter(log=proposal.workspace_id, subject=proposal.subject).order_by("index")
    )
    contents = Content.objects.in_bulk(
        [entry.data[key] for entry in entries for key in _READ if key in entry.data]
    )
    people = [who for entry in entries for who in (entry.actor, *entry.data.get("to", ()))]
    names = Names(
        member, people, {proposal.agent.actor: proposal.agent.name, member.actor: member.user.username}
    )
    told, several = [], len(proposal.revision.ordered_actions) > 1
    for before, entry in zip([None, *entries], entries, strict=False):
        if (
            before
            and before.kind == "review.decided"
            and before.actor == entry.actor
            and entry.kind in _DECIDED
        ):
            continue  # The move that a decision causes says nothing more.
        parts = {key: contents[entry.data[key]].value for key in _READ if entry.data.get(key) in contents}
        if proposal.agent_run and entry.kind in ("proposal.applying", "action.applied", "action.failed"):
            continue  # Its claim and its report say as much.
        if entry.kind == "proposal.applying":
            del parts["verdict"]
        which = f" (action {entry.data['action'] + 1})" if several and "action" in entry.data else ""
        who = proposal.agent.name if entry.kind == "drill.set" else names[entry.actor]
        told.append(
            Step(entry.index, entry.time, who, _what(entry, names) + which, entry.data.get("revision"), parts)
        )
    return told


def _what(entry: Entry, names: Names) -> str:
    data = entry.data
    if entry.kind == "content.erased":
        return (
            "erased its prompts, logs and tool results"
            if data.get("what") == "provenance"
            else "erased its content"
        )
    if entry.kind == "action.applied" and entry.actor == Operator.actor:
        return "found in its target that it had landed"
    if entry.kind == "proposal.unknown" and "restored_from" in data:
        return "restored a backup in which it was unfinished"
    if entry.kind == "review.assigned":
        return f"assigned it to {', '.join(names[who] for who in data['to']) or 'nobody'}"
    if entry.kind == "review.decided" and data["purpose"] in (Review.Purpose.BLIND, Review.Purpose.GRADE):
        found = {
            None: "nothing to object to",
            "fault": "a fault",
            "preference": "only a matter of preference",
        }
        did = "reviewed it blind" if data["purpose"] == Review.Purpose.BLIND else "graded it"
        return f"{did}, and found {found[data['ground']]}"
    if entry.kind == "review.decided":
        ground = f" (a {data['ground']})" if data["ground"] else ""
        ground += " alone, as the agent's owner" if data.get("alone") else ""
        ground += "" if data["counted"] else ", which did not count: its rule asks for attention"
        joint = " to" if data["decision"] == Decision.Choice.REQUEST_CHANGES else ""
        return f"{Decision.Choice(data['decision']).label}{joint} revision {data['revision']}{ground}"
    return _TOLD.get(entry.kind, entry.kind).format_map(data)
