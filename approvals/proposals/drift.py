"""Keeps waiting proposals true to their targets: carried over where that is clean, and stale where not."""

from collections.abc import Callable
from dataclasses import replace
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from approvals.accounts.actors import System
from approvals.accounts.models import Target
from approvals.connectors.errors import Moved, TargetError
from approvals.connectors.model import Json
from approvals.proposals import lifecycle, previews
from approvals.proposals.drafts import Draft, lane_of, target_of
from approvals.proposals.models import Action, Proposal
from approvals.proposals.reach import Reach
from approvals.proposals.revisions import add_revision
from approvals.proposals.states import State
from approvals.runtime import outbox
from approvals.runtime.errors import TryLater
from approvals.runtime.sifting import sifted
from approvals.runtime.transaction import writes

_WATCHED = (State.PENDING, State.APPROVED)
_CARRIED = "Files that it touches changed in the target. It merged cleanly, so Foureyes carried it over."


def look(
    proposal: Proposal, actions: list[Action], before_each: Callable[[Action], None] = lambda _: None
) -> Draft | Moved | None:
    """Asks the targets. None if the actions hold; else the next revision, or why there can't be one."""
    blobs: dict[str, bytes] = {}
    carried: dict[UUID | None, Json] = {}
    try:
        for action in actions:
            reach = Reach(target_of(action))
            reach.require_address(action.preview.value)
            preview = previews.unpack(proposal.workspace_id, action.type, action.preview.value)
            before_each(action)
            if fresh := reach.ask(reach.connector.refresh, preview):
                carried[action.id] = reach.pack(fresh, blobs)
    except Moved as moved:
        return moved
    if not carried:
        return None
    draft = Draft.of(proposal)
    drafted = [replace(action, preview=carried.get(action.id, action.preview)) for action in draft.actions]
    return replace(draft, actions=drafted, blobs=blobs)


def follow(proposal: Proposal, found: Draft | Moved) -> None:
    """Act on what `look` found. The caller is the only writer, and nothing of the proposal has landed."""
    system, revision = System(proposal.workspace_id), proposal.revision
    if isinstance(found, Moved):
        lifecycle.move(proposal, State.STALE, by=system, explanation=str(found))
        return
    if proposal.state != State.PENDING:
        lifecycle.move(proposal, State.STALE, by=system, explanation="Files that it touches have changed.")
    add_revision(
        proposal, found, by=system, task_id=revision.task_id, scope=revision.scope, explanation=_CARRIED
    )


def check_proposal(proposal_id: str) -> None:
    proposal = Proposal.objects.select_related("current").get(pk=proposal_id)
    if proposal.state not in _WATCHED or proposal.revision.has_landed:
        return
    try:
        found = look(proposal, proposal.revision.ordered_actions)
    except TargetError as error:
        raise TryLater("target_unavailable", str(error), retry_after=error.retry_after) from error
    if found:
        _follow_if_unchanged(proposal, found)


def check_overlapping(action_id: str) -> None:
    """An action has landed, so look again at the proposals that touch the same paths."""
    action = Action.objects.select_related("target", "preview").get(pk=action_id)
    target = target_of(action)
    landed = set(previews.paths_of(action.preview.value))
    if not landed:
        return
    folders = {path[:at] for path in landed for at, character in enumerate(path) if character == "/"}
    inside = tuple(f"{path}/" for path in landed)
    overlapping = [
        proposal_id
        for proposal_id, paths in _waiting_on(target).values_list("id", "current__paths").iterator()
        if any(path in landed or path in folders or path.startswith(inside) for path in paths.split("\n"))
    ]
    _queue_checks(target, overlapping)


def check_target(target_id: str) -> None:
    target = Target.objects.get(pk=target_id)
    _queue_checks(target, list(_waiting_on(target).values_list("id", flat=True)))


def _waiting_on(target: Target) -> QuerySet[Proposal]:
    its = Action.objects.filter(sifted(target=target), revision=OuterRef("current"))
    return Proposal.objects.filter(Exists(its), state__in=_WATCHED, agent_run=False)


@writes
def _queue_checks(target: Target, proposal_ids: list[UUID]) -> None:
    for proposal_id in set(proposal_ids):
        outbox.publish(
            target.workspace_id, "proposal.behind", lane=lane_of(target), proposal_id=str(proposal_id)
        )


@writes
def _follow_if_unchanged(seen: Proposal, found: Draft | Moved) -> None:
    proposal = lifecycle.reload(seen)
    if (
        proposal.current_id == seen.current_id
        and proposal.state in _WATCHED
        and not proposal.revision.has_landed
    ):
        follow(proposal, found)
