"""An agent trades its key for short-lived tokens, and a token for narrower ones."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils import timezone

from approvals.accounts import keys, rates, vault
from approvals.accounts.actors import Actor, Admin, record
from approvals.accounts.agents import require_keeper
from approvals.accounts.models import Agent, Key, Task, Token
from approvals.accounts.scope import Scope
from approvals.runtime.errors import Forbidden, NotFound, Unauthenticated
from approvals.runtime.lookups import Lookup
from approvals.runtime.text import masked
from approvals.runtime.transaction import writes
from ledger.format import format_time

PREFIX = "fet_"
DEFAULT_SECONDS = 900
MAX_SECONDS = 12 * 3600
MAX_DEPTH = 8

Wanted = Mapping[str, Sequence[str]]

_UNREAD = ("created_at", "key__created_at", "key__last_used_at", "key__agent__created_at")
_TOKENS = Lookup(lambda: Token.objects.select_related("key__agent").defer(*_UNREAD), "secret_hash")


def find_token(secret: str) -> Token:
    if secret.startswith(keys.PREFIX):
        raise Unauthenticated("token_needed", "This is a key. Trade it for a token at POST /api/v1/tokens.")
    return _working(vault.hash_secret(secret))


def preload(secrets: Iterable[str]) -> None:
    _TOKENS.preload(map(vault.hash_secret, secrets))


def find_key_or_token(secret: str) -> Key | Token:
    return find_token(secret) if secret.startswith(PREFIX) else keys.find_key(secret)


def live_tokens(agent: Agent) -> QuerySet[Token]:
    rows = Token.objects.filter(
        key__in=keys.working_keys(agent), revoked_at=None, expires_at__gt=timezone.now()
    )
    return rows.select_related("task").order_by("-created_at")


@writes
def issue_token(bearer: Key | Token, *, seconds: int, task: str | None, scope: Wanted) -> tuple[Token, str]:
    if isinstance(bearer, Key):
        return _from_key(bearer, seconds=seconds, task=task, scope=scope)
    return _from_token(bearer, seconds=seconds, task=task, scope=scope)


def _from_key(key: Key, *, seconds: int, task: str | None, scope: Wanted) -> tuple[Token, str]:
    """Naming a task again renews it; naming none starts one."""
    rates.spend_one(key.agent)
    now = timezone.now()
    Key.objects.filter(pk=key.pk).update(last_used_at=now)
    key.tokens.filter(parent=None, expires_at__lt=now - timedelta(days=1)).delete()
    name = task or str(uuid4())
    job = Task.objects.filter(agent=key.agent, name__in=[name, masked(name)]).first()
    job = job or Task.objects.create(agent=key.agent, name=name)
    return _issue(Token(key=key, task=job, scope=dict(scope)), seconds)


def _from_token(parent: Token, *, seconds: int, task: str | None, scope: Wanted) -> tuple[Token, str]:
    """The new token has the same task, and reaches no further and lives no longer."""
    parent = _working(parent.secret_hash)  # Or one made as its parent is revoked would outlive it.
    if task is not None and parent.task.name not in (task, masked(task)):
        message = "A token made from a token keeps its task. Only the agent's key can start another."
        raise Forbidden("other_task", message, field="task")
    if len(list(Scope(parent.scope).links())) >= MAX_DEPTH:
        raise Forbidden("too_deep", f"A chain of tokens may be {MAX_DEPTH} long. Narrow an earlier one.")
    rates.spend_one(parent.agent)
    return _issue(
        Token(key=parent.key, parent=parent, task=parent.task, scope=Scope(parent.scope).narrowed(scope)),
        seconds,
    )


@writes
def revoke_own(bearer: Key | Token, token_id: UUID) -> int:
    """A key can revoke any of its agent's tokens, and a token itself and those made from it."""
    if isinstance(bearer, Token) and token_id not in _with_descendants(bearer.id):
        raise NotFound("not_found", "There is no such token among this one and those made from it.")
    return _revoke(bearer, bearer.agent, token_id)


@writes
def revoke_token(by: Admin, agent: Agent, token_id: UUID) -> int:
    require_keeper(by, agent)
    return _revoke(by, agent, token_id)


def _working(secret_hash: str) -> Token:
    token = _TOKENS.first(secret_hash)
    if token is None or token.revoked_at or not token.key.works:
        raise Unauthenticated("bad_token", "This token is not known, or was revoked. Get a new one.")
    if token.expires_at <= timezone.now():
        raise Unauthenticated("token_expired", "This token has expired. Get a new one with the agent's key.")
    return token


def _issue(token: Token, seconds: int) -> tuple[Token, str]:
    secret = vault.new_secret(PREFIX)
    ends = [timezone.now() + timedelta(seconds=seconds), token.key.expires_at]
    token.expires_at = min(end for end in [*ends, token.parent.expires_at if token.parent else None] if end)
    token.secret_hash = vault.hash_secret(secret)
    token.save(force_insert=True)
    record(
        token,
        "token.issued",
        token.actor,
        token=f"token:{token.id}",
        made_from=f"token:{token.parent_id}" if token.parent_id else f"key:{token.key_id}",
        task=f"task:{token.task_id}",
        expires_at=format_time(token.expires_at),
        details={"task": token.task.name, "scope": token.scope},
    )
    return token, secret


def _revoke(by: Actor, agent: Agent, token_id: UUID) -> int:
    if not Token.objects.filter(pk=token_id, key__agent=agent).exists():
        raise NotFound("not_found", "This agent has no such token.")
    ids, now, revoked = _with_descendants(token_id), timezone.now(), 0
    for batch in _batches(ids):
        revoked += Token.objects.filter(pk__in=batch, revoked_at=None).update(revoked_at=now)
    if revoked:
        record(by, "token.revoked", agent.actor, token=f"token:{token_id}", tokens=revoked)
    return revoked


def _with_descendants(token_id: UUID) -> list[UUID]:
    found = generation = [token_id]
    while generation:
        children = (Token.objects.filter(parent__in=batch) for batch in _batches(generation))
        generation = [id for rows in children for id in rows.values_list("id", flat=True)]
        found = found + generation
    return found


def _batches(ids: list[UUID]) -> list[list[UUID]]:
    return [ids[at : at + 500] for at in range(0, len(ids), 500)]
