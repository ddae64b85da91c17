"""Applies one leased proposal: its stored result, in order, each action at most once."""

import functools
import logging
from contextlib import AbstractContextManager, nullcontext, suppress

from django.conf import settings

from approvals.commits import lanes, leases, progress
from approvals.commits.leases import Held, LeaseLost
from approvals.commits.models import ATTEMPTS
from approvals.commits.pauses import Paused
from approvals.commits.step import Step
from approvals.connectors.errors import Moved, OutcomeUnknown, TargetError, Unavailable
from approvals.connectors.git.mirror import Mirror
from approvals.proposals import budgets, drafts, drift, integrity, previews
from approvals.proposals.models import Action
from approvals.proposals.reach import Reach
from approvals.proposals.states import ActionState
from approvals.runtime import workers
from approvals.runtime.errors import Problem, TryLater
from approvals.runtime.transaction import release_connection

_PASSING = (Unavailable, OutcomeUnknown, TryLater)

logger = logging.getLogger(__name__)


def next_job() -> workers.Job | None:
    held = leases.take_next()
    return functools.partial(_peek if held.peeking else run, held) if held else None


def run(held: Held) -> None:
    with leases.kept_alive(held), suppress(LeaseLost):
        try:
            with _head_start(held):
                _apply_all(held)
        except Paused as paused:
            progress.stand_by(held, str(paused))
        except _PASSING as error:
            progress.try_later(held, str(error), error.retry_after)
        except (TargetError, Problem, previews.Corrupt) as error:
            progress.give_up(held, str(error))
        except LeaseLost:
            raise
        except Exception:
            logger.exception("Applying proposal %s failed", held.proposal.id)
            release_connection()
            progress.try_later(held, "Foureyes met an error of its own. The server's log has the details.")


def _head_start(held: Held) -> AbstractContextManager[None]:
    """A lone git change begins with a fetch, which can run while the ledger is checked. Its lane is held."""
    action, *others = held.proposal.revision.ordered_actions
    is_plain = action.type == "git.change" and action.state == ActionState.WAITING and not others
    if is_plain and held.may_apply and drafts.target_of(action).kind == "git":
        with suppress(Moved, TryLater):  # The step meets these too.
            (reach := Reach(drafts.target_of(action))).require_address(action.preview.value)
            if not action.preview.value.get("payload"):  # Else it is for a pull request's branch.
                return Mirror(reach.destination).fetching_ahead()
    return nullcontext()


def _peek(held: Held) -> None:
    """Asks whether a wait is over. That changes nothing, so a long wait doesn't fill the ledger."""
    try:
        waits = any(Step(held, action).waits_for() for action in _remaining(held)[:1])
    except _PASSING as error:
        progress.keep_waiting(held, error.retry_after)
        return
    except (TargetError, Problem, previews.Corrupt):
        waits = False  # The next try meets it too, and records it.
    if waits:
        progress.keep_waiting(held)
    else:
        progress.stop_waiting(held)


def _apply_all(held: Held) -> None:
    if held.tries > settings.APPLY_TRIES + 1:
        progress.give_up(held, "Every worker that took this on was stopped before it finished.")
        return
    revision = held.proposal.revision
    integrity.require_intact(held.proposal)

    for action in revision.ordered_actions:
        if attempt := next((each for each in ATTEMPTS.all(action.id) if each.open), None):
            Step(held, action).resume(attempt)

    if _remaining(held) and not held.may_apply:
        progress.stand_down(held)
        return
    if len(_remaining(held)) > 1 and (short := budgets.first_short(_remaining(held))):
        lanes.read(held, short[0])
        raise short[1]
    look = functools.partial(drift.look, held.proposal, before_each=functools.partial(lanes.read, held))
    try:
        # Each action checks its own target just before it is sent. Several are also all checked before any is.
        found = look(_remaining(held)) if len(_remaining(held)) > 1 else None
        if not found and (what := _apply_remaining(held)):
            progress.wait(held, what)
            return
    except Moved as moved:
        found = look(_remaining(held))
        if found is None:
            raise Unavailable(f"The target moved, and then moved back. {moved}") from moved
    if found:
        progress.target_moved(held, found)
    else:
        progress.finish(held)


def _apply_remaining(held: Held) -> str:
    """Stops at an action that has to wait, and says for what."""
    for action in _remaining(held):
        lanes.enter(held, action)
        step = Step(held, action)
        if what := step.waits_for():
            return what
        step.apply()
    return ""


def _remaining(held: Held) -> list[Action]:
    return [
        action for action in held.proposal.revision.ordered_actions if action.state != ActionState.APPLIED
    ]
