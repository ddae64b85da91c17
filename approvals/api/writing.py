"""The writes by which agents propose, claim and report their own calls. Those that wait together share a commit."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from approvals.accounts import current, log_store
from approvals.accounts.models import Token
from approvals.api import present, problems
from approvals.commits import claims
from approvals.proposals import submit
from approvals.proposals.models import Proposal
from approvals.runtime import sharing

Result = TypeVar("Result")


class Write(HttpResponseBase):
    """What a route returns in place of its answer. `answer` makes that, once `store` is on disk."""

    def __init__(
        self,
        request: HttpRequest,
        token: Token,
        about: submit.Call | Proposal,
        store: Callable[[], Result],
        answer: Callable[[Result], HttpResponse],
    ) -> None:
        self.request, self.token, self.about, self.store = request, token, about, store
        self._answer: Callable[[Any], HttpResponse] = answer
        self._context = contextvars.copy_context()  # So that an error is logged under its own request.

    def answer(self, outcome: object) -> HttpResponse:
        return self._context.run(self._answer_or_problem, outcome)

    def _answer_or_problem(self, outcome: object) -> HttpResponse:
        try:
            if isinstance(outcome, Exception):
                raise outcome
            return self._answer(outcome)
        except Exception as error:
            return problems.answer(self.request, error)


def commit(workspace_id: UUID, waiting: Sequence[Write]) -> list[HttpResponse]:
    def preload() -> None:
        log_store.HEADS.preload([workspace_id])
        current.WORKSPACES.preload([workspace_id])
        current.AGENTS.preload(each.token.agent.id for each in waiting)
        current.TASKS.preload(each.token.task_id for each in waiting)
        claims.preload([each.about for each in waiting if isinstance(each.about, Proposal)])
        submit.preload([each.about for each in waiting if isinstance(each.about, submit.Call)])

    outcomes = sharing.together(workspace_id, [each.store for each in waiting], preload)
    with present.all_of([outcome for outcome in outcomes if isinstance(outcome, Proposal)]):
        return [each.answer(outcome) for each, outcome in zip(waiting, outcomes, strict=True)]
