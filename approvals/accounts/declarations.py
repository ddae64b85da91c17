"""What an agent says that it is made of. Trust is earned for one such set-up, under one wording of a lane's rule."""

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from approvals.accounts.actors import Admin, record
from approvals.accounts.models import Agent, Role, Token
from approvals.policy.model import Lane
from approvals.runtime import outbox
from approvals.runtime.transaction import writes

PARTS = ("model", "system_prompt", "tools")


@writes
def declare(by: Token | Admin, agent: Agent, told: Mapping[str, Any]) -> None:
    """What is left out stays. Only digests are kept, so erasing a proposal leaves none of its words here."""
    if not isinstance(by, Token):
        by.require(Role.ADMIN)
    agent.refresh_from_db(fields=["declared"])
    if changed := news(agent, told):
        agent.declared |= changed
        agent.save(update_fields=["declared"])
        record(by, "agent.declared", agent.actor, changed=sorted(changed), details=agent.declared)
        outbox.at_once("agent.changed", agent)


def news(agent: Agent, told: Mapping[str, Any]) -> dict[str, str]:
    kept = {part: _kept(told[part]) for part in PARTS if told.get(part) is not None}
    return {part: value for part, value in kept.items() if agent.declared.get(part) != value}


def set_up_of(agent: Agent) -> str:
    tools = agent.scope.get("tools")
    return _set_up(tuple(agent.declared.items()), agent.owner_id, None if tools is None else tuple(tools))


@functools.lru_cache(maxsize=1024)
def _set_up(declared: tuple[tuple[str, str], ...], owner: UUID, tools: tuple[str, ...] | None) -> str:
    return _digest([dict(declared), str(owner), tools])


def basis(set_up: str, lane: Lane) -> str:
    return _digest([set_up, lane.fingerprint])


def _kept(value: Any) -> str:
    # The order in which tools are listed is no change.
    return _digest(sorted(map(_digest, value)) if isinstance(value, list) else value)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
