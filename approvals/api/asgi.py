"""Serves the API ahead of Django's handler. No session middleware runs here, so a browser's cookies mean nothing."""

import contextvars
import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import ResolverMatch, resolve
from pydantic_core import from_json

from approvals.accounts import tokens
from approvals.api import feed, problems, routes, waiting, writing
from approvals.api.bearers import bearer_of
from approvals.api.body import body_of
from approvals.api.requests import ClaimRequest, ProposalRequest, ResultRequest
from approvals.api.routes import Answer
from approvals.api.transfer import send_answer
from approvals.proposals import agent_run, selectors
from approvals.runtime import batch, room
from approvals.runtime.errors import Problem
from approvals.runtime.gathering import Gatherer, Rush
from approvals.runtime.http import BareRequest, Scope, Send, make_request
from approvals.runtime.text import one_line
from approvals.runtime.threads import READING, SLOW, WRITING, off_loop

_REACH_TARGETS = ("/proposals", "/revisions", "/merge-base", "/undo")
_PROPOSALS = "/api/v1/proposals"
_ABOUT_ONE = re.compile(rf"{_PROPOSALS}/(?P<id>[0-9a-f-]{{36}})/(?P<verb>claim|result)")
_SMALL_BYTES = 32 * 1024
_KEY = b"idempotency-key"


class _Waiting(NamedTuple):
    scope: Scope
    body: bytes
    bearer: str
    context: contextvars.Context


def _respond_to_all(_: None, requests: Sequence[_Waiting]) -> list[HttpResponseBase]:
    """One outage answers for all, or each would wait in turn to meet it."""
    answers: list[HttpResponseBase] = []
    with batch.opened() as shared:
        try:
            tokens.preload(each.bearer for each in requests)
            selectors.preload_for_agents(
                found["id"] for each in requests if (found := _ABOUT_ONE.fullmatch(each.scope["path"]))
            )
            for each in requests:
                answers.append(_directly(each) or each.context.run(_respond, each.scope, each.body))
                if shared.outage:
                    raise shared.outage
        except Exception as error:
            answers += [problems.answer(HttpRequest(), error) for _ in requests[len(answers) :]]
    return answers


def _directly(asked: _Waiting) -> HttpResponseBase | None:
    """The route's own view and schema, without django-ninja, whose part takes longer than the verdict does.

    Nothing is written yet, so whatever is amiss is left for the usual way to find again and explain.
    """
    try:
        headers = dict(asked.scope["headers"])
        request = cast(routes.TokenRequest, BareRequest(asked.scope, headers[b"host"], asked.body))
        request.auth = tokens.find_token(asked.bearer)
        key = headers[_KEY].decode("latin-1") if _KEY in headers else None
        if len(headers) < len(asked.scope["headers"]) or not routes.is_good_key(key):
            return None
        if asked.scope["path"] == _PROPOSALS:
            return routes.create_proposal(request, ProposalRequest.model_validate(body_of(request)), key=key)
        if (found := _ABOUT_ONE.fullmatch(asked.scope["path"])) is None:
            return None
        if found["verb"] == "result":
            return routes.report_result(request, found["id"], ResultRequest.model_validate(body_of(request)))
        return routes.claim_proposal(request, found["id"], ClaimRequest.model_validate(body_of(request)), key)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        return None


_rush = Rush()
_reading = Gatherer(_respond_to_all, READING, _rush.is_on)
_writing = Gatherer(writing.commit, WRITING, lambda: _rush.is_on() or _reading.is_busy)


async def serve(scope: Scope, body: bytes, send: Send) -> None:
    try:
        response = await _answer(scope, body)
    except room.Overloaded as refusal:
        response = problems.render(refusal)
    assert isinstance(response, HttpResponse)
    if response.status_code in (429, 503):
        await room.pace_refusal()
    await send_answer(response, send)


async def _answer(scope: Scope, body: bytes) -> HttpResponseBase:
    is_post, who = scope["method"] == "POST", bearer_of(scope) or ""
    if is_post and (lane := _lane_for(scope, body)):
        with lane.place(who):
            _rush.note_arrival()
            asked = _Waiting(scope, body, who, contextvars.copy_context())
            response = await _written(await _reading.submit(None, asked, len(body)), body)
            _rush.note_answer()
            return response
    respond = functools.partial(_respond, scope, body)
    if is_post and scope["path"].endswith(_REACH_TARGETS):
        with room.PREVIEWS.place(who):
            response = await _written(await off_loop(respond, SLOW), body)
            if isinstance(response, Answer) and response.first:
                await off_loop(response.first, SLOW)
            return response
    with room.READS.place(who):
        response = await _written(await off_loop(respond), body)
    if isinstance(response, Answer) and (hold := response.hold):
        del response
        with room.WAITS.place(who):
            return await waiting.answer_after(hold, respond)
    if isinstance(response, feed.NothingYet):
        with room.WAITS.place(who):
            await response.wait()
        return await off_loop(respond)
    return response


async def _written(response: HttpResponseBase, body: bytes) -> HttpResponseBase:
    if isinstance(response, writing.Write):
        return await _writing.submit(response.token.workspace_id, response, len(body))
    return response


def _lane_for(scope: Scope, body: bytes) -> room.Room | None:
    """Others can queue behind a request that is small, reaches no target and has no diff to work out."""
    if len(body) > _SMALL_BYTES or scope["query_string"]:
        return None
    if scope["path"].endswith(("/claim", "/result")):
        return room.CLAIMS
    if scope["path"].endswith("/proposals"):
        with suppress(ValueError, LookupError, TypeError):
            action = from_json(body)["actions"][0]
            if action["type"] in agent_run.SCHEMAS and "file" not in action["args"]:
                return room.CALLS
    return None


def _respond(scope: Scope, body: bytes) -> HttpResponseBase:
    if (request := make_request(scope, body)) is None:
        return problems.malformed()
    try:
        request.get_host()
        match = _resolve(request.path_info)
        _check_query(request)
        response: HttpResponseBase = match.func(request, **match.kwargs)
    except Exception as error:
        return problems.answer(request, error)
    if response.status_code == 405:
        allowed = response["Allow"]
        response = problems.render(Problem("method_not_allowed", f"This route takes {allowed}."), 405)
        response["Allow"] = allowed
    return response


@functools.lru_cache(maxsize=64)
def _resolve(path: str) -> ResolverMatch:
    return resolve(path, "approvals.api.urls")


def _check_query(request: HttpRequest) -> None:
    """A misspelt `dry_run` must not turn a rehearsal into the real thing."""
    known = {"dry_run"} if request.path.endswith(("/proposals", "/revisions")) else set()
    if request.method == "POST" and (unknown := request.GET.keys() - known):
        name = one_line(min(unknown), 80)
        raise Problem("invalid_request", f"This route has no query parameter {name!r}.", field=name)
