from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from approvals.accounts import people, vault
from approvals.accounts.actors import Admin, record
from approvals.accounts.models import Agent, Key, Role, Rung
from approvals.accounts.names import check_new_name
from approvals.accounts.scope import Scope
from approvals.runtime import workers
from approvals.runtime.errors import NotFound
from approvals.runtime.transaction import writes

KEY_PREFIX = "fek_"


def agents_of(workspace_id: UUID) -> QuerySet[Agent]:
    return Agent.objects.filter(workspace_id=workspace_id, retired=False).order_by("name")


def find_agent(by: Admin, name: str) -> Agent:
    agent = agents_of(by.workspace_id).filter(name=name).first()
    if agent is None:
        raise NotFound("not_found", f"There is no agent named {name!r}.")
    return agent


@writes
def add_agent(
    by: Admin, name: str, *, owner: str, rung: str = Rung.PROPOSE, scope: dict[str, list[str]] | None = None
) -> str:
    """Returns the agent's key, which is not stored and can't be shown again."""
    by.require(Role.ADMIN)
    check_new_name("agent", name, Agent.objects.filter(workspace_id=by.workspace_id))
    agent = Agent.objects.create(
        workspace_id=by.workspace_id,
        name=name,
        owner=people.find_member(by, owner, field="owner").user,
        rung=Rung(rung),
        scope=scope or Scope.everything(),
    )
    record(by, "agent.added", agent.actor, **_standing(agent))
    return _new_key(agent)


@writes
def change_agent(
    by: Admin, name: str, *, owner: str, rung: str, scope: dict[str, list[str]], paused: bool
) -> None:
    by.require(Role.ADMIN)
    agent = find_agent(by, name)
    agent.owner = people.find_member(by, owner, field="owner").user
    agent.rung, agent.scope, agent.paused = Rung(rung), scope, paused
    agent.save()
    record(by, "agent.changed", agent.actor, **_standing(agent))
    workers.wake_on_commit()


@writes
def replace_key(by: Admin, name: str) -> str:
    """The old key, and every token made from it, stops working at once."""
    by.require(Role.ADMIN)
    agent = find_agent(by, name)
    _revoke_keys(agent)
    record(by, "agent.key_replaced", agent.actor)
    return _new_key(agent)


@writes
def retire_agent(by: Admin, name: str) -> None:
    by.require(Role.ADMIN)
    agent = find_agent(by, name)
    agent.retired, agent.paused = True, False  # Unpaused, so that its approved work is judged and denied.
    agent.save()
    _revoke_keys(agent)
    record(by, "agent.retired", agent.actor)


def _standing(agent: Agent) -> dict[str, Any]:
    return {
        "owner": f"person:{agent.owner_id}",
        "rung": agent.rung,
        "paused": agent.paused,
        "details": {"name": agent.name, "scope": agent.scope},
    }


def _new_key(agent: Agent) -> str:
    secret = vault.new_secret(KEY_PREFIX)
    Key.objects.create(agent=agent, secret_hash=vault.hash_secret(secret))
    return secret


def _revoke_keys(agent: Agent) -> None:
    agent.keys.filter(revoked_at=None).update(revoked_at=timezone.now())
