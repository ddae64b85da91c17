"""Routes each connection. Import it after `startup.prepare()`."""

from collections.abc import Mapping
from typing import Any

from django.core.handlers.asgi import ASGIHandler

from approvals.api import asgi as api
from approvals.api.asgi import Receive, Scope, Send
from approvals.web import sockets

_pages: Any = ASGIHandler()


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await sockets.application(scope, receive, send)
    elif scope["path"] == "/healthz":
        await api.health(send)
    elif (body := await api.read_body(scope, receive, send)) is None:
        return
    elif scope["path"].startswith("/api/"):
        await api.serve(scope, body, send)
    else:
        await _pages(scope, _replaying(body, receive), send)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Mapping[str, Any]:
        return unread.pop() if unread else await receive()

    return replay
