"""Budgets as they would have stood, for judging past proposals in their order."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from approvals.policy.budgets import Meter, Span, Total, Use, spans_of
from approvals.policy.model import Facts, Policy


@dataclass
class _Window:
    """Sums are kept as it slides, so that a long history takes linear time."""

    queue: deque[tuple[datetime, Use]] = field(default_factory=deque)
    sums: dict[Use, Use] = field(default_factory=dict)

    def add(self, use: Use, sign: int) -> None:
        kind = use._replace(actions=0, lines=0, amount=0)
        was = self.sums.get(kind, kind)
        self.sums[kind] = kind._replace(
            actions=was.actions + sign,
            lines=was.lines + sign * use.lines,
            amount=was.amount + sign * use.amount,
        )


class History:
    def __init__(self, policy: Policy) -> None:
        self._spans = {(span.per, span.window) for span in spans_of(policy)}
        self._windows: dict[tuple[str, object, timedelta | None], _Window] = defaultdict(_Window)

    def meter(self, at: datetime, whose: Mapping[str, object]) -> Meter:
        """`whose` has the `agent` and the `task`."""

        def used(span: Span, target: str) -> Total:
            window = self._windows[span.per, whose.get(span.per, target), span.window]
            while span.window and window.queue and window.queue[0][0] <= at - span.window:
                window.add(window.queue.popleft()[1], -1)
            return span.total_of(window.sums.values())

        return used

    def add(self, at: datetime, whose: Mapping[str, object], actions: Sequence[Facts]) -> None:
        for use in map(Use.of, actions):
            for per, span in self._spans:
                window = self._windows[per, whose.get(per, use.target if per == "target" else ""), span]
                window.queue.append((at, use))
                window.add(use, 1)
