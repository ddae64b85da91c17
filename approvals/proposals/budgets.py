"""What is left of a spend target's budget for this calendar month, in UTC."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Exists, OuterRef, Sum
from django.utils import timezone

from approvals.accounts.models import Target
from approvals.connectors.errors import Refused
from approvals.connectors.registry import described
from approvals.diffs.model import Notice
from approvals.policy.money import format_money
from approvals.proposals import previews
from approvals.proposals.drafts import DraftAction, target_of
from approvals.proposals.models import Action
from approvals.proposals.states import ActionState

# Money that may have gone counts as gone.
_SPENT = (ActionState.APPLYING, ActionState.APPLIED, ActionState.UNKNOWN)


def left_before(actions: Sequence[DraftAction]) -> list[int | None]:
    """For each action, what is left once those before it are paid. None where no budget applies."""
    if not any(action.money[0] for action in actions):
        return [None] * len(actions)
    own = [action.id for action in actions if action.id]
    planned: Counter[tuple[object, str]] = Counter()
    lefts: list[int | None] = []
    for action in actions:
        amount, currency = action.money
        left = _left(target_of(action), currency, own) if amount else None
        lefts.append(None if left is None else max(0, left - planned[action.target_name, currency]))
        planned[action.target_name, currency] += amount
    return lefts


def with_warnings(actions: Sequence[DraftAction]) -> list[DraftAction]:
    warned = []
    for action, left in zip(actions, left_before(actions), strict=True):
        warnings = [warning for warning in action.preview["warnings"] if warning["code"] != "over-budget"]
        if left is not None and action.money[0] > left:
            said = _shortfall(target_of(action), left, action.money[1])
            warnings.append(previews.pack_notice(Notice("over-budget", said)))
        warned.append(replace(action, preview=action.preview | {"warnings": warnings}))
    return warned


def require_room(action: Action) -> None:
    """Inside the write that records an attempt, so that two spends can't both take the last of a budget."""
    if action.amount:
        target = Target.objects.get(pk=target_of(action).pk)
        left = _left(target, action.currency, [action.id])
        if left is not None and action.amount > left:
            raise _refusal(target, left, action.currency)


def first_short(actions: Sequence[Action]) -> tuple[Action, Refused] | None:
    """Looks ahead, so that what can't be undone isn't sent before a payment that is bound to fail."""
    spends = [action for action in actions if action.amount]
    for action, left in zip(spends, left_before([DraftAction.of(spend) for spend in spends]), strict=True):
        if left is not None and action.amount > left:
            return action, _refusal(target_of(action), left, action.currency)
    return None


def _refusal(target: Target, left: int, currency: str) -> Refused:
    return Refused(f"{_shortfall(target, left, currency)} Raise the budget, then retry.")


def _left(target: Target, currency: str, without: Sequence[UUID]) -> int | None:
    budget = described(target.kind, target.settings).get("budget")
    if not budget:
        return None
    month = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    spent = (
        Action.objects.filter(target=target, currency=currency, state__in=_SPENT, sent_at__gte=month)
        .filter(amount__gt=0)  # As the index of payments has it.
        .filter(~Exists(Action.objects.filter(undoes=OuterRef("pk"), state=ActionState.APPLIED)))
        .exclude(pk__in=without)
        .aggregate(total=Sum("amount", default=0))["total"]
    )
    return max(0, int(budget.get(currency, 0) - spent))  # A currency without a line has nothing.


def _shortfall(target: Target, left: int, currency: str) -> str:
    return f"It is more than the {format_money(left, currency)} that {target.name} has left this month."
