"""An undo is a proposal of its own: previewed against the target as it is now, judged, reviewed and applied."""

from approvals.accounts.actors import System
from approvals.accounts.models import Member, Token
from approvals.commits.settle import ENTITLED
from approvals.connectors.errors import Invalid
from approvals.proposals import floods, intake, lifecycle, previews, submit
from approvals.proposals.drafts import Draft, DraftAction, own_claim, target_of
from approvals.proposals.models import Action, Proposal
from approvals.proposals.revisions import add_revision
from approvals.proposals.states import UNDO_OVER, ActionState, State
from approvals.runtime.errors import Conflict
from approvals.runtime.sifting import sifted
from approvals.runtime.transaction import release_connection, writes
from ledger.models import Entry

_NOT_A_PLACE = ("merge", "merge_method")  # In a git target's address, since a reviewer approves them too.
_AT_REST = (State.APPLIED, State.FAILED, State.WITHDRAWN)


def undoable(proposal: Proposal) -> list[Action]:
    """Those that landed and can be taken back, last first."""
    if proposal.state not in _AT_REST or not proposal.revision.has_landed:
        return []
    undone = undone_actions(proposal)
    return [
        action
        for action in reversed(proposal.revision.ordered_actions)
        if action.state == ActionState.APPLIED and action.id not in undone and not _hindrance(action)
    ]


def undone_actions(proposal: Proposal) -> set[object]:
    rows = Action.objects.filter(undoes__revision=proposal.revision, state=ActionState.APPLIED)
    return set(rows.values_list("undoes", flat=True))


def under_way(proposal: Proposal) -> Proposal | None:
    return proposal.undos.exclude(state__in=UNDO_OVER).select_related("current").first()


def propose_undo(by: Member | Token, proposal: Proposal, why: str = "") -> submit.Answer:
    _require_entitled(by, proposal)
    if earlier := under_way(proposal):
        return submit.Answer(earlier, new=False)
    lifecycle.require(proposal, proposal.state in _AT_REST and proposal.revision.has_landed, "undone")
    wanted = undoable(proposal)
    left = {
        a.position: _hindrance(a) for a in proposal.revision.ordered_actions if a.state == ActionState.APPLIED
    }

    release_connection()
    drafted, blobs = [], dict[str, bytes]()
    for action in wanted:
        try:
            drafted.append(_reverse(proposal, action, blobs))
        except Invalid as too_late:
            left[action.position] = str(too_late)
    actions = proposal.revision.ordered_actions
    reasons = [
        f"Its action {at + 1}, {actions[at].type} in {target_of(actions[at]).name}: {said}"
        if len(actions) > 1
        else said
        for at, said in sorted(left.items())
        if said
    ]
    if not drafted:
        raise Conflict(
            "cannot_undo",
            " ".join(["Nothing can be undone.", *reasons] if reasons else ["It has been undone already."]),
        )
    claim = own_claim(f"Undo: {proposal.revision.title}", why or f"It undoes proposal {proposal.id}.")
    draft = Draft(claim, drafted, blobs, by_person=isinstance(by, Member))
    return _store(
        by, proposal, draft, " ".join(["Not everything can be undone.", *reasons]) if reasons else ""
    )


def close_undone(proposal_id: str) -> None:
    _close(Proposal.objects.select_related("undoes").get(pk=proposal_id))


def _hindrance(action: Action) -> str:
    if action.preview.is_erased:
        return "Its change was erased."
    if "undo" not in action.preview.value:
        return "It can't be undone."
    if action.outcome == {"settled": True}:
        return "A person settled it, so Foureyes has no record of where it landed."
    return ""


def _reverse(proposal: Proposal, action: Action, blobs: dict[str, bytes]) -> DraftAction:
    target, stored = target_of(action), action.preview.value
    applied = previews.unpack(proposal.workspace_id, action.type, stored)
    with intake.reaching(target, None) as reach:
        reach.require_address(stored, but=_NOT_A_PLACE)
        preview = reach.ask(reach.connector.preview_undo, applied, action.outcome or {})
    return DraftAction(
        preview.type,
        target,
        action.args.value,
        reach.pack(intake.with_text_warnings(preview), blobs),
        undoes=action,
    )


def _require_entitled(by: Member | Token, proposal: Proposal) -> None:
    if isinstance(by, Member):
        by.require(*ENTITLED)
    else:
        submit.check_scope(by, proposal)


@writes
def _store(by: Member | Token, original: Proposal, draft: Draft, explanation: str) -> submit.Answer:
    original = lifecycle.reload(original)
    _require_entitled(by, original)
    if earlier := under_way(original):
        return submit.Answer(earlier, new=False)
    if not {action.undoes for action in draft.actions} <= set(undoable(original)):
        raise Conflict("wrong_state", "The proposal changed meanwhile. Look at it, then ask again.")
    for stale in original.undos.filter(state=State.STALE).select_related("current"):
        lifecycle.move(stale, State.WITHDRAWN, by=by, explanation="A new undo has replaced it.")

    undo = Proposal.objects.create(
        workspace_id=original.workspace_id,
        agent=original.agent,
        undoes=original,
        asked_by_id=by.user_id if isinstance(by, Member) else None,
    )
    asker = by if isinstance(by, Token) else original.revision
    add_revision(undo, draft, by=by, task_id=asker.task_id, scope=asker.scope, explanation=explanation)
    if isinstance(by, Token):
        floods.require_room(undo)
    lifecycle.tell(original, "undo.proposed", by=by, undo=undo.subject)
    return submit.Answer(undo, new=True)


@writes
def _close(undo: Proposal) -> None:
    assert undo.undoes
    original, system = lifecycle.reload(undo.undoes), System(undo.workspace_id)
    told = sifted(kind="undo.applied", time__gte=undo.state_since)
    if not Entry.objects.filter(told, subject=original.subject).exists():
        lifecycle.tell(original, "undo.applied", by=system, undo=undo.subject)
    if original.state == State.FAILED:  # It can't be retried now, so it needs no more attention.
        landed = {a.id for a in original.revision.ordered_actions if a.state == ActionState.APPLIED}
        stays = " in part. The rest of what had landed stays" if landed - undone_actions(original) else ""
        lifecycle.move(original, State.WITHDRAWN, by=system, explanation=f"It failed, and was undone{stays}.")
