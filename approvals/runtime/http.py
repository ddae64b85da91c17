"""What the API and the pages share of ASGI."""

import functools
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


class BareRequest(HttpRequest):
    """For a view that reads only the address and the body. It is made in a tenth of the time."""

    def __init__(self, scope: Scope, host: bytes, body: bytes) -> None:
        """Raises DisallowedHost, as `get_host` would."""
        self.path, self.method, self._body = scope["path"], scope["method"], body
        self._scheme, self._host = scope.get("scheme") or "http", _allowed(host)

    def get_host(self) -> str:
        return self._host

    @property
    def scheme(self) -> str:
        return str(self._scheme)


@functools.lru_cache(maxsize=16)
def _allowed(host: bytes) -> str:
    request = HttpRequest()
    request.META["HTTP_HOST"] = host.decode("latin-1")
    return request.get_host()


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
