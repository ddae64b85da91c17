"""Takes in a request's body within the limits, and sends the API's answers."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from approvals.accounts import tokens
from approvals.api import problems
from approvals.api.bearers import bearer_of
from approvals.runtime.errors import Problem, TooLarge
from approvals.runtime.http import Receive, Scope, Send, send_response
from approvals.runtime.room import API_BYTES, PAGE_BYTES
from approvals.runtime.threads import off_loop

SILENCE_SECONDS, LONGEST_SECONDS = 60, 300
_DRAIN_SECONDS = 10
_FREE_BYTES = 64 * 1024  # Of each body, so that uploads can't crowd out small requests.
_HEADERS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))


@asynccontextmanager
async def receiving(
    scope: Scope, receive: Receive, send: Send, *, is_api: bool
) -> AsyncIterator[bytes | None]:
    """None if the client has gone or has been refused. The body takes up room until the block ends."""
    upload = _Upload(scope, receive, is_api)
    try:
        body = None
        try:
            body = await upload.read()
        except (Problem, OperationalError, InterfaceError) as error:
            upload.give_back()
            await _refuse(problems.answer(HttpRequest(), error), receive, send, more=upload.has_more)
        yield body
    finally:
        upload.give_back()


class _Upload:
    def __init__(self, scope: Scope, receive: Receive, is_api: bool) -> None:
        self._scope, self._receive, self._is_api = scope, receive, is_api
        self._room = API_BYTES if is_api else PAGE_BYTES
        self._taken, self.has_more = 0, True

    async def read(self) -> bytes | None:
        declared = next(
            (int(value) for name, value in self._scope["headers"] if name == b"content-length"), 0
        )
        chunks: list[bytes] = []
        size, deadline = 0, time.monotonic() + LONGEST_SECONDS
        while max(size, declared) <= settings.MAX_BODY_BYTES:
            if not self.has_more:
                return b"".join(chunks)
            try:
                async with asyncio.timeout(min(SILENCE_SECONDS, deadline - time.monotonic())):
                    message = await self._receive()
            except TimeoutError:
                raise _Stalled(
                    "request_timeout", "The body took too long to arrive. Send it again."
                ) from None
            if message["type"] == "http.disconnect":
                return None
            chunks.append(message.get("body", b""))
            size, self.has_more = size + len(chunks[-1]), message.get("more_body", False)
            if size > _FREE_BYTES:
                await self._take(len(chunks[-1]))
        limit = settings.MAX_BODY_BYTES // 2**20
        raise TooLarge("too_large", f"The body is over the limit of {limit} MB. Split the change up.")

    def give_back(self) -> None:
        self._room.give_back(self._taken)
        self._taken = 0

    async def _take(self, amount: int) -> None:
        if not self._taken and self._is_api:  # So that only agents can use up agents' room.
            await off_loop(partial(tokens.find_key_or_token, bearer_of(self._scope) or ""))
        self._room.take(amount)
        self._taken += amount


class _Stalled(Problem):
    status = 408


async def send_answer(response: HttpResponse, send: Send, *, more: bool = False) -> None:
    await send_response(
        response, send, [(b"content-length", b"%d" % len(response.content)), *_HEADERS], more=more
    )


async def _refuse(refusal: HttpResponse, receive: Receive, send: Send, *, more: bool) -> None:
    """Answers at once, but hangs up only after the rest: most clients read nothing until they have sent it all."""
    await send_answer(refusal, send, more=True)
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while more:
                more = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
