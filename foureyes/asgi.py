"""Routes each connection. Import it after `startup.prepare()`."""

from django.http import HttpResponse

from approvals.api import asgi as api
from approvals.api import problems
from approvals.api.transfer import receiving
from approvals.runtime.errors import Problem
from approvals.runtime.http import Receive, Scope, Send, send_response
from approvals.web import asgi as pages
from approvals.web import sockets
from foureyes.monitoring import health, metrics, traffic
from foureyes.monitoring.routes import HEALTH, LIVENESS, METRICS


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await traffic.watch_socket(sockets.application, scope, receive, send)
    else:
        await traffic.watch(_route, scope, receive, send)


async def _route(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"] in (HEALTH, LIVENESS, METRICS):
        await _answer_monitor(scope, send)
        return
    is_api = scope["path"].startswith("/api/")
    async with receiving(scope, receive, send, is_api=is_api) as body:
        if body is not None:
            await (api.serve(scope, body, send) if is_api else pages.serve(scope, body, receive, send))


async def _answer_monitor(scope: Scope, send: Send) -> None:
    """Under any host name, since a monitor asks by address."""
    response: HttpResponse
    if scope["method"] not in ("GET", "HEAD"):
        response = problems.render(Problem("method_not_allowed", "This route takes GET, HEAD."), 405)
        response["Allow"] = "GET, HEAD"
    elif scope["path"] == METRICS:
        response = await metrics.scrape(scope)
    else:
        response = await health.ready() if scope["path"] == HEALTH else health.alive()
    response["Content-Length"] = str(len(response.content))
    response["Cache-Control"] = "no-store"
    await send_response(response, send)
