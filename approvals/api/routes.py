"""The agent API. Each route's docstring is its description in the OpenAPI file."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, Literal, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.params.functions import Header, Query
from pydantic import BaseModel

from approvals.accounts import declarations, rates, tokens
from approvals.accounts.models import Key, Token
from approvals.accounts.scope import Reaching, check_globs
from approvals.api import answers, present, problems, requests
from approvals.api.bearers import AgentToken, KeyOrToken
from approvals.api.body import StrictParser, body_of
from approvals.api.writing import Write
from approvals.commits import claims
from approvals.commits.models import Claim
from approvals.commits.undo import propose_undo
from approvals.connectors.registry import action_types
from approvals.policy.facts import ACTION_TYPES
from approvals.proposals import agent_run, intake, judging, selectors, submit
from approvals.proposals.models import Event, Proposal
from approvals.proposals.states import State, is_in_progress
from approvals.trust import telling

MAX_WAIT_SECONDS = 60
_LONGEST_KEY, _KEY_PATTERN = 255, re.compile(r"^[ -~]+$")
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode
Row = TypeVar("Row", Proposal, Event)


class KeyRequest(HttpRequest):
    auth: Key | Token


class TokenRequest(HttpRequest):
    auth: Token


@dataclass(frozen=True)
class Hold:
    """Asks `asgi.py` to keep an answer back while a proposal is in progress."""

    proposal_id: UUID
    subject: str
    seconds: float


class Answer(HttpResponse):
    hold: Hold | None = None
    first: Callable[[], None] | None = None  # Slow work ahead of sending it, which must not hold up a batch.

    def __init__(self, body: BaseModel, status: int = 200) -> None:
        raw = body.model_dump_json(by_alias=True).encode()
        super().__init__(raw, status=status, content_type="application/json", charset="utf-8")


api = NinjaAPI(
    title="Foureyes agent API",
    version=version("foureyes"),
    description="Agents propose actions here. Policy and people decide; Foureyes applies what is approved.",
    urls_namespace="api",
    auth=AgentToken(),
    parser=StrictParser(),
    docs_url=None,
    openapi_url=None,  # openapi.py serves it.
)
for handled in (Exception, *problems.HANDLED_BY_NINJA):
    api.add_exception_handler(handled, problems.answer)

_PROBLEM = {
    "description": "RFC 9457 problem details.",
    "content": {problems.CONTENT_TYPE: {"schema": answers.ProblemDetails.model_json_schema()}},
}
_PROPOSED: dict[int, Any] = {201: answers.Proposal, 200: answers.Proposal | answers.DryRun}
_CREATED: dict[int, Any] = {201: answers.Proposed, 200: answers.Proposed | answers.DryRun}
_KEY = Header(
    None, alias="Idempotency-Key", min_length=1, max_length=_LONGEST_KEY, pattern=_KEY_PATTERN.pattern
)
_AFTER = Query(None, pattern=r"^[0-9]{1,18}$", description="A cursor from an earlier answer.")
_LIMIT = Query(50, ge=1, le=200)


def is_good_key(key: str | None) -> bool:
    return key is None or (len(key) <= _LONGEST_KEY and _KEY_PATTERN.fullmatch(key) is not None)


def _described(name: str, response: dict[int, Any]) -> dict[str, Any]:
    extra = {"responses": {"default": _PROBLEM}}
    return {"operation_id": name, "response": response, "by_alias": True, "openapi_extra": extra}


@api.post("/tokens", auth=KeyOrToken(), **_described("create_token", {201: answers.Token}))
def create_token(request: KeyRequest, body: requests.TokenRequest | None = None) -> Answer:
    """Trade the agent's key for a short-lived token, or a token for a narrower one with the same task."""
    body = body or requests.TokenRequest()
    excepted = (glob for glob in body.scope.actions if glob.startswith("!"))
    check_globs("actions", excepted, {*ACTION_TYPES, *action_types()})
    token, secret = tokens.issue_token(
        request.auth, seconds=body.ttl_seconds, task=body.task, scope=body.scope.model_dump()
    )
    return Answer(
        answers.Token(id=token.id, token=secret, expires_at=token.expires_at, task=token.task.name), 201
    )


@api.post("/tokens/{id}/revoke", auth=KeyOrToken(), **_described("revoke_token", {200: answers.Revoked}))
def revoke_token(request: KeyRequest, id: UUID | Literal["self"]) -> Answer:
    """Revoke a token, and all that were made from it. `self` names the bearer."""
    return Answer(
        answers.Revoked(revoked=tokens.revoke_own(request.auth, request.auth.id if id == "self" else id))
    )


@api.get("/targets", **_described("list_targets", {200: answers.Targets}))
def list_targets(request: TokenRequest) -> Answer:
    """The targets, action types and tools in this token's scope."""
    return Answer(present.targets(request.auth))


@api.post("/tools/in-scope", **_described("find_tools_in_scope", {200: answers.ToolNames}))
def find_tools_in_scope(request: TokenRequest, body: requests.ToolNames) -> Answer:
    """Those of these tools that this token may propose to call, so that a host can hide the others."""
    covers = request.auth.covers
    return Answer(answers.ToolNames(names=[n for n in body.names if covers(Reaching("tool.call", tool=n))]))


@api.post("/targets/{name}/merge-base", **_described("find_merge_base", {200: answers.MergeBase}))
def find_merge_base(request: TokenRequest, name: str, body: requests.MergeBaseRequest) -> Answer:
    """The first of these commits that is on a git target's branch: the `base` to diff against."""
    rates.spend_one(request.auth.agent)
    return Answer(
        answers.MergeBase(base=intake.merge_base(request.auth, name, body.commits, body.pull_request))
    )


@api.post("/proposals", **_described("create_proposal", _CREATED))
def create_proposal(
    request: TokenRequest, body: requests.ProposalRequest, dry_run: bool = False, key: str | None = _KEY
) -> Answer | Write:
    """Propose actions. The answer is 201 whatever the verdict, or 200 for a repeat, so read its `state`."""
    token, asked = request.auth, _asked(body.actions)
    if not dry_run and any(action.type in agent_run.SCHEMAS for action in asked):
        rates.admit(token.agent)
        return _store_call(
            request, submit.Call.of(token, body.claim(), asked, _once(request, key)), body, key
        )
    rates.spend_one(token.agent)
    if dry_run:
        return _rehearse(token, body.claim(), body.actions)
    return _proposed(request, submit.submit(token, body.claim(), asked, _once(request, key)), body, None)


@api.get("/proposals", **_described("list_proposals", {200: answers.Proposals}))
def list_proposals(
    request: TokenRequest, state: State | None = None, after: str | None = _AFTER, limit: int = _LIMIT
) -> Answer:
    """The agent's own proposals, oldest first."""
    own = selectors.proposals_of_agent(request.auth)
    rows, page = _page(own.filter(state=state) if state else own, after, limit)
    with present.all_of(rows):
        return Answer(answers.Proposals(proposals=[present.proposal(request, row) for row in rows], **page))


@api.get("/proposals/{id}", **_described("get_proposal", {200: answers.Proposal}))
def get_proposal(request: TokenRequest, id: str, wait: float = Query(0, ge=0, le=MAX_WAIT_SECONDS)) -> Answer:
    """One proposal. `wait` holds the answer, for that many seconds, while it is pending or the worker's."""
    proposal = selectors.find_for_agent(request.auth, id)
    answer = _with_report(request, proposal)
    if wait and is_in_progress(proposal.state, proposal.agent_run):
        answer.hold = Hold(proposal.id, proposal.subject, wait)
    return answer


@api.post("/proposals/{id}/revisions", **_described("revise_proposal", _PROPOSED))
def revise_proposal(
    request: TokenRequest,
    id: str,
    body: requests.RevisionRequest,
    dry_run: bool = False,
    key: str | None = _KEY,
) -> Answer:
    """Replace the whole change with a new revision, which is judged afresh."""
    rates.spend_one(request.auth.agent)
    proposal = selectors.find_for_agent(request.auth, id)
    claim = body.claim(earlier=proposal.revision.claim.value)
    if dry_run:
        return _rehearse(request.auth, claim, body.actions)
    answer = submit.revise(
        request.auth, proposal, body.replaces, claim, _asked(body.actions), _once(request, key)
    )
    return _stored(request, answer)


@api.post("/proposals/{id}/withdraw", **_described("withdraw_proposal", {200: answers.Proposal}))
def withdraw_proposal(request: TokenRequest, id: str) -> Answer:
    """Take a proposal back, unless the worker has begun on it."""
    proposal = submit.withdraw(request.auth, selectors.find_for_agent(request.auth, id))
    return Answer(present.proposal(request, proposal))


@api.post(
    "/proposals/{id}/undo", **_described("undo_proposal", {201: answers.Proposal, 200: answers.Proposal})
)
def undo_proposal(request: TokenRequest, id: str, body: requests.UndoRequest | None = None) -> Answer:
    """Propose to undo what has landed. The answer is the undo, or with 200 the one already under way."""
    rates.spend_one(request.auth.agent)
    proposal = selectors.find_for_agent(request.auth, id)
    return _stored(request, propose_undo(request.auth, proposal, (body and body.justification) or ""))


@api.post("/proposals/{id}/claim", **_described("claim_proposal", {200: answers.Claim}))
def claim_proposal(
    request: TokenRequest, id: str, body: requests.ClaimRequest | None = None, key: str | None = _KEY
) -> Write:
    """Take the approved arguments of an action that the agent runs. Only one claim succeeds."""
    proposal = selectors.find_for_agent(request.auth, id)
    take = partial(claims.claim, request.auth, proposal, _terms(body or requests.ClaimRequest(), key))
    return Write(request, request.auth, proposal, take, lambda taken: Answer(present.claim(taken)))


@api.post("/proposals/{id}/result", **_described("report_result", {200: answers.Proposal}))
def report_result(request: TokenRequest, id: str, body: requests.ResultRequest) -> Write:
    """Say how a claimed action went. The same result can be sent again."""
    proposal = selectors.find_for_agent(request.auth, id)
    report = claims.reporting(request.auth, proposal, body.result(), body.labels.read())
    return Write(request, request.auth, proposal, report, partial(_with_report, request))


@api.get("/events", **_described("list_events", {200: answers.Events}))
def list_events(request: TokenRequest, after: str | None = _AFTER, limit: int = _LIMIT) -> Answer:
    """Every change of state of the agent's proposals, and news of their pull requests, in order."""
    rows, page = _page(selectors.events_of_agent(request.auth), after, limit)
    return Answer(answers.Events(events=[present.event(row) for row in rows], **page))


@api.get("/trust", **_described("get_trust", {200: telling.Trust}))
def get_trust(request: TokenRequest) -> Answer:
    """The agent's rung in each lane, its evidence, what is missing, and why it lost a standing."""
    return Answer(telling.tell(request.auth.agent))


@api.post("/trust/declaration", **_described("declare_agent", {200: telling.Trust}))
def declare_agent(request: TokenRequest, body: requests.Declaration) -> Answer:
    """Say which model, system prompt and tools the agent has."""
    rates.spend_one(request.auth.agent)
    declarations.declare(request.auth, request.auth.agent, body.model_dump())
    return Answer(telling.tell(request.auth.agent))


def _store_call(
    request: TokenRequest, call: submit.Call, body: requests.ProposalRequest, key: str | None
) -> Write:
    def store() -> tuple[submit.Answer, Claim | None]:
        rates.charge(call.token.agent)
        if body.claim_now is None:
            return call.store(), None
        return claims.store_and_claim(call.token, call, _terms(body.claim_now, key))

    def answer(stored: tuple[submit.Answer, Claim | None]) -> Answer:
        shown = _proposed(request, stored[0], body, stored[1])
        shown.first = partial(call.draw_ahead, stored[0])
        return shown

    return Write(request, request.auth, call, store, answer)


def _proposed(
    request: HttpRequest, answer: submit.Answer, body: requests.ProposalRequest, claim: Claim | None
) -> Answer:
    if body.claim_now is None:
        return _stored(request, answer)
    fields = vars(present.proposal(request, answer.proposal))
    shown = answers.Proposed.model_construct(**fields, claim=present.claim(claim) if claim else None)
    return Answer(shown, 201 if answer.new else 200)


def _terms(body: requests.ClaimRequest, key: str | None) -> claims.Terms:
    return claims.Terms(key or "", body.call or "", body.report_within_seconds)


def _asked(actions: list[requests.ActionRequest]) -> list[intake.Asked]:
    return [intake.Asked(action.type, action.target, action.args) for action in actions]


def _rehearse(token: Token, claim: dict[str, Any], actions: list[requests.ActionRequest]) -> Answer:
    draft = intake.draft(token, claim, _asked(actions))
    return Answer(present.dry_run(draft, judging.judge(token.agent.id, token.scope, [token.task_id], draft)))


def _once(request: HttpRequest, key: str | None) -> submit.Once | None:
    if key is None:
        return None
    # By meaning, so that a retry that orders or spaces its JSON differently is the same request.
    described = _sorted_json([request.path, body_of(request)])
    return submit.Once(key, hashlib.sha256(described.encode()).hexdigest())


def _stored(request: HttpRequest, answer: submit.Answer) -> Answer:
    return Answer(present.proposal(request, answer.proposal), 201 if answer.new else 200)


def _with_report(request: TokenRequest, proposal: Proposal) -> Answer:
    report = claims.report_for(request.auth, proposal) if proposal.agent_run else None
    return Answer(present.proposal(request, proposal, report))


def _page(rows: QuerySet[Row], after: str | None, limit: int) -> tuple[list[Row], dict[str, Any]]:
    found = list(rows.filter(position__gt=int(after or -1)).order_by("position")[: limit + 1])
    page = found[:limit]
    return page, {"cursor": str(page[-1].position) if page else after, "more": len(found) > limit}
