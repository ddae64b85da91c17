"""The API's routes, as steps. Each is a method of both clients."""

import re
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from uuid import UUID, uuid4

from sandbox_bridge.actions import Action
from sandbox_bridge.answers import (
    Claim,
    Json,
    Proposal,
    Target,
    Token,
    read_claim,
    read_proposal,
    read_target,
    read_token,
)
from sandbox_bridge.errors import ApiError, FoureyesError, Unreachable
from sandbox_bridge.steps import Pause, Steps
from sandbox_bridge.transport import Scope, Transport, globs

_POLL_SECONDS = 30
_CHECKS_SECONDS = 2
_OUTAGE_SECONDS = 300  # How long a wait outlasts a server that is down.


def targets(api: Transport, /) -> Steps[list[Target]]:
    return [read_target(target) for target in (yield from api.call("GET", "/targets"))["targets"]]


def tools_in_scope(api: Transport, /, names: Sequence[str]) -> Steps[list[str]]:
    """Those of these tools that this token may propose to call."""
    found: list[str] = (yield from api.call("POST", "/tools/in-scope", {"names": list(names)}))["names"]
    return found


def merge_base(
    api: Transport, /, target: str, commits: Sequence[str], *, pull_request: int | None = None
) -> Steps[str | None]:
    """The first of these commits that is on a git target's branch, or on that of a pull request."""
    body = given(commits=list(commits), pull_request=pull_request)
    base: str | None = (yield from api.call("POST", f"/targets/{quote(target, safe='')}/merge-base", body))[
        "base"
    ]
    return base


def propose(
    api: Transport,
    /,
    *,
    title: str,
    justification: str,
    actions: Sequence[Action],
    plan: Sequence[str] | None = None,
    run: Json | None = None,
    provenance: Json | None = None,
    metadata: Json | None = None,
    idempotency_key: str | None = None,
) -> Steps[Proposal]:
    """Returns whatever the verdict, so read the proposal's `state`."""
    claim = given(title=title, justification=justification, plan=plan, run=run, provenance=provenance)
    return _post(api, "/proposals", actions, claim | given(metadata=metadata), idempotency_key)


def revise(
    api: Transport,
    /,
    proposal: Proposal,
    *,
    actions: Sequence[Action],
    title: str | None = None,
    justification: str | None = None,
    plan: Sequence[str] | None = None,
    run: Json | None = None,
    provenance: Json | None = None,
    metadata: Json | None = None,
    idempotency_key: str | None = None,
) -> Steps[Proposal]:
    """Replace the revision that `proposal` shows with a whole new change."""
    claim = given(title=title, justification=justification, plan=plan, run=run, provenance=provenance)
    claim |= given(metadata=metadata, replaces=proposal.revision)
    return _post(api, f"{_path(proposal)}/revisions", actions, claim, idempotency_key)


def get(api: Transport, /, proposal: Proposal | str) -> Steps[Proposal]:
    return read_proposal((yield from api.call("GET", _path(proposal))))


def wait(api: Transport, /, proposal: Proposal | str, *, timeout: float | None = None) -> Steps[Proposal]:
    """Until it is no longer in progress. After `timeout` seconds, returns it as it stands."""
    heard, deadline = time.monotonic(), deadline_in(timeout)
    while True:
        params = {"wait": f"{min(_POLL_SECONDS, left_until(deadline)):.3f}"}
        try:
            latest = read_proposal((yield from api.call("GET", _path(proposal), params=params)))
        except (Unreachable, ApiError) as error:
            passing = isinstance(error, Unreachable) or error.status >= 500
            if not passing or time.monotonic() > min(deadline, heard + _OUTAGE_SECONDS):
                raise
            yield Pause(1)
            continue
        heard = time.monotonic()
        if not latest.in_progress or heard >= deadline:
            return latest


def wait_for_checks(
    api: Transport, /, proposal: Proposal | str, *, timeout: float | None = None
) -> Steps[Proposal]:
    """As `wait`, and then until the checks of each of its open pull requests have passed or failed."""
    deadline = deadline_in(timeout)
    while True:
        latest = yield from wait(api, proposal, timeout=left_until(deadline))
        running = (
            p.state == "open" and p.verdict in ("none", "pending") and not p.obstacle
            for p in latest.pull_requests
        )
        if not any(running) or not left_until(deadline):
            return latest
        yield Pause(min(_CHECKS_SECONDS, left_until(deadline)))


def undo(api: Transport, /, proposal: Proposal | str, *, justification: str | None = None) -> Steps[Proposal]:
    """Propose to undo what has landed. Returns the undo, which is judged like any proposal."""
    body = given(justification=justification)
    return read_proposal((yield from api.call("POST", f"{_path(proposal)}/undo", body)))


def claim(
    api: Transport,
    /,
    proposal: Proposal | str,
    *,
    call: str | None = None,
    report_within: int | None = None,
    idempotency_key: str | None = None,
) -> Steps[Claim]:
    """Take the approved arguments of an action that the agent runs. A second claim raises ApiError."""
    body, key = given(call=call, report_within_seconds=report_within), idempotency_key or str(uuid4())
    return read_claim((yield from api.call("POST", f"{_path(proposal)}/claim", body, idempotency_key=key)))


def report(
    api: Transport,
    /,
    claim: Claim | str,
    *,
    ok: bool,
    output: object = None,
    error: str | None = None,
    query: str | None = None,
    documents: Sequence[Json] | None = None,
    labels: Json | None = None,
) -> Steps[Proposal]:
    """Say how a claimed action went. `labels` say what the data that came back is."""
    body = given(ok=ok, output=output, error=error, query=query, documents=documents, labels=labels)
    path = _path(claim if isinstance(claim, str) else claim.id)
    return read_proposal((yield from api.call("POST", f"{path}/result", body)))


def narrow(api: Transport, /, scope: Scope, *, ttl_seconds: int | None = None) -> Steps[Token]:
    """A token for a sub-agent. It has this client's task, and reaches no further than its token."""
    body = given(scope=globs(scope), ttl_seconds=ttl_seconds)
    return read_token((yield from api.call("POST", "/tokens", body)))


def revoke(api: Transport, /, token: Token | str) -> Steps[None]:
    """And all that were made from it."""
    id = token if isinstance(token, str) else token.id
    yield from api.call_with_key("POST", f"/tokens/{quote(id, safe='')}/revoke")


def withdraw(api: Transport, /, proposal: Proposal | str) -> Steps[Proposal]:
    return read_proposal((yield from api.call("POST", f"{_path(proposal)}/withdraw")))


def page(api: Transport, /, state: str | None, after: str | None) -> Steps[tuple[list[Proposal], str | None]]:
    """Some of the agent's proposals, and the cursor for more if there are any."""
    found = yield from api.call("GET", "/proposals", params=given(state=state, after=after))
    return list(map(read_proposal, found["proposals"])), found["cursor"] if found["more"] else None


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def deadline_in(timeout: float | None) -> float:
    return time.monotonic() + (float("inf") if timeout is None else timeout)


def left_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


def _post(
    api: Transport, path: str, actions: Sequence[Action], claim: Json, key: str | None
) -> Steps[Proposal]:
    body = {**claim, "actions": [vars(action) for action in actions]}
    return read_proposal((yield from api.call("POST", path, body, idempotency_key=key or str(uuid4()))))


def _path(proposal: Proposal | str) -> str:
    id = proposal if isinstance(proposal, str) else proposal.id
    try:
        return f"/proposals/{UUID(id)}"
    except ValueError as error:
        is_start = re.fullmatch(r"[0-9a-fA-F]{8}[0-9a-fA-F-]{0,27}", id)
        raise FoureyesError(
            f"{id!r} is {'only the start of' if is_start else 'not'} a proposal's id. An agent needs all 36"
            " characters, which are in the answer to its proposal and in the address of the proposal's page."
        ) from error
