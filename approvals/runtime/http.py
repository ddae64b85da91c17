"""What the API and the pages share of ASGI."""

import io
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Headers = Sequence[tuple[bytes, bytes]]


class _Request(ASGIRequest):
    _host = ""

    def get_host(self) -> str:
        self._host = self._host or super().get_host()
        return self._host


def make_request(scope: Scope, body: bytes) -> ASGIRequest | None:
    """None if its address or headers can't be read."""
    try:
        return _Request(scope, io.BytesIO(body))
    except (ValueError, LookupError):
        return None


def server_address(request: HttpRequest) -> str:
    return str(settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}")


async def send_head(response: HttpResponseBase, send: Send, extra: Headers = ()) -> None:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(name.encode(), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
    await send({"type": "http.response.start", "status": response.status_code, "headers": [*headers, *extra]})


async def send_response(
    response: HttpResponse, send: Send, extra: Headers = (), *, more: bool = False
) -> None:
    await send_head(response, send, extra)
    await send({"type": "http.response.body", "body": response.content, "more_body": more})
