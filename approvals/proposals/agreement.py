"""Whether the rows that pages and the worker read still say what the ledger says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any
from uuid import UUID

from approvals.proposals import drafts, previews
from approvals.proposals.drafts import DraftAction
from approvals.proposals.models import Decision, Proposal, Revision
from approvals.proposals.models.proposals import ACTIONS
from approvals.proposals.states import REVISABLE, TRANSITIONS, ActionState
from approvals.runtime.lookups import Lookup, read_now
from ledger import erasure
from ledger.models import Content, Entry
from ledger.verifier import Broken

Finding = tuple[Entry, str]
_COPIED = ("digest", "alone", "counted", "position", "rubber_stamp", "receipt")
# Not filtered by log here, which would lead SQLite to the wrong index.
_ENTRIES = Lookup(lambda: Entry.objects.order_by("subject", "index"), "subject")
_PROPOSALS = Lookup(Proposal.objects.all, "id")
_REVISIONS = Lookup(lambda: Revision.objects.select_related("claim"), "proposal_id")
_DECISIONS = Lookup(lambda: Decision.objects.select_related("review__revision"), "review__subject_id")


def entries_about(workspace_id: UUID, subjects: Sequence[str]) -> dict[str, list[Entry]]:
    (entries,) = read_now(subjects, _ENTRIES)
    return _grouped([entry for entry in entries if entry.log_id == workspace_id], "subject")


def faults(
    workspace_id: UUID, ids: Sequence[UUID], entries: dict[str, list[Entry]]
) -> Iterator[tuple[UUID, Broken]]:
    """Each of these proposals or drills that disagrees, with its first entry that does."""
    proposals, revisions, decided = read_now(ids, _PROPOSALS, _REVISIONS, _DECISIONS)
    (actions,) = read_now((revision.id for revision in revisions), ACTIONS)
    rows, parts = {proposal.id: proposal for proposal in proposals}, _grouped(actions, "revision_id")
    for revision in revisions:
        revision.ordered_actions = parts[revision.id]
    histories, decisions = _grouped(revisions, "proposal_id"), _grouped(decided, "review.subject_id")
    applied = (entry for its in entries.values() for entry in its if entry.kind == "action.applied")
    outcomes = Content.objects.in_bulk([entry.data["outcome"] for entry in applied])

    for id in ids:
        proposal = rows.get(id)
        told = entries.get(f"proposal:{id}") or ([] if proposal else entries.get(f"drill:{id}"))
        if not told:
            yield id, Broken(None, f"the database has proposal {id}, and no entry tells of it")
            continue
        found = list(_of_decisions(decisions[id], told))
        if proposal and proposal.workspace_id == workspace_id:
            found += _of_proposal(proposal, histories[id], told, outcomes)
        elif told[0].subject.startswith("proposal:"):
            found.append((told[0], "the proposal itself is gone"))
        if found:
            entry, what = min(found, key=lambda finding: finding[0].index)
            yield id, Broken(entry.index, f"in {entry.subject.replace(':', ' ')}, {what}")


def _grouped(rows: list[Any], by: str) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[attrgetter(by)(row)].append(row)
    return groups


def _of_proposal(
    proposal: Proposal, history: list[Revision], told: list[Entry], outcomes: dict[str, Content]
) -> Iterator[Finding]:
    made = {e.data["revision"]: e for e in told if e.kind in ("proposal.created", "proposal.revised")}
    revisions = {revision.number: revision for revision in history}
    if not made or made.keys() != revisions.keys():
        yield told[0], "the revisions are not those on record"
        return
    moves = [entry for entry in told if entry.kind.startswith("proposal.") and "state" in entry.data]
    for before, after in pairwise(moves):
        was, now = before.data["state"], after.data["state"]
        if not (was in REVISABLE if after.kind == "proposal.revised" else now in TRANSITIONS.get(was, ())):
            yield after, f"the state went from {was} to {now}, so it was changed off the record"
    first, last = made[min(made)], moves[-1]
    current = revisions[max(made)]
    if proposal.state != last.data["state"]:
        yield last, f"the state is {proposal.state}, and on record it is {last.data['state']}"
    if (proposal.current_id, proposal.digest) != (current.id, last.data["digest"]):
        yield last, "the current revision is not the one on record"
    judged = [entry for entry in told if entry.kind.startswith("proposal.") and "effect" in entry.data][-1]
    if any(proposal.verdict.get(name) != judged.data[name] for name in ("effect", "policy_version")):
        yield judged, "the verdict is not the one on record"
    if proposal.erased and proposal.erased not in (
        e.data.get("what") for e in told if e.kind == erasure.KIND
    ):
        yield last, "it is marked as erased, and no entry records that"
    if proposal.agent_run != (made[current.number].data["actions"][0]["target"] is None):
        yield made[current.number], "who carries it out is not as on record"
    links = [id and f"proposal:{id}" for id in (proposal.undoes_id, proposal.follows_id)]
    asker = f"person:{proposal.asked_by_id}" if proposal.asked_by_id else f"agent:{proposal.agent_id}"
    is_own = first.actor == asker or (first.actor == "system" and not proposal.asked_by_id)
    if links != [first.data.get("undoes"), first.data.get("follows")] or not is_own:
        yield first, "who proposed it, or what it follows from, is not as on record"
    for number, revision in revisions.items():
        if what := _of_revision(proposal.workspace_id, revision, made[number]):
            yield made[number], f"revision {number} {what}"
        landed = {
            e.data["action"]: e for e in told if e.kind == "action.applied" and e.data["revision"] == number
        }
        for action in revision.ordered_actions:
            entry = landed.get(action.position)
            outcome = outcomes.get(entry.data["outcome"]) if entry else None
            is_recorded = outcome is not None and outcome.value == action.outcome
            if not (is_recorded if action.state == ActionState.APPLIED else entry is None):
                yield entry or last, f"the outcome of action {action.position} is not the one on record"


def _of_revision(workspace_id: UUID, revision: Revision, entry: Entry) -> str | None:
    actions = revision.ordered_actions
    stored: dict[str, Any] = {
        "digest": revision.digest,
        "task": f"task:{revision.task_id}",
        "claim": revision.claim_id,
        "circumstances": revision.circumstances_id,
        "actions": drafts.as_recorded(actions),
    }
    if differing := [name for name, value in stored.items() if entry.data[name] != value]:
        return f"differs from the record in its {differing[0]}"
    if revision.author != entry.actor or revision.title != revision.claim.value["title"]:
        return "has another title or author than the one on record"
    if any(action.preview.is_erased for action in actions):
        return None
    shown = [DraftAction(action.type, action.target, {}, action.preview.value) for action in actions]
    if drafts.digest(shown) != revision.digest:
        return "no longer matches its digest"
    try:
        for action in shown:
            previews.unpack_files(workspace_id, action.preview["files"])
    except previews.Corrupt:
        return "has a stored file that was altered or removed"
    return None


def _of_decisions(decisions: list[Decision], told: list[Entry]) -> Iterator[Finding]:
    recorded = {entry.index: entry for entry in told if entry.kind == "review.decided"}
    for decision in decisions:
        entry, review = recorded.pop(decision.entry, None), decision.review
        if entry is None:
            taken = next((entry for entry in told if entry.index == decision.entry), told[-1])
            yield taken, "there is a decision that no entry records"
            continue
        stored = {name: getattr(decision, name) for name in _COPIED}
        stored |= {
            "decision": decision.choice,
            "ground": decision.ground or None,
            "remarks": decision.remarks_id,
        }
        stored |= {"purpose": review.purpose} | (
            {"revision": review.revision.number} if review.revision else {}
        )
        timings = {name: getattr(decision, name) for name in ("waited_ms", "active_ms", "timed_by")}
        is_timed_alike = timings.items() <= entry.data["receipt"].items()
        who = (f"person:{decision.user_id}", decision.created_at)
        if (
            who != (entry.actor, entry.time)
            or not is_timed_alike
            or any(entry.data[name] != value for name, value in stored.items())
        ):
            yield entry, "the decision is not the one on record"
    yield from ((entry, "the decision is gone") for entry in recorded.values())
