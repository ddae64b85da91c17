"""An agent trades its key for short-lived tokens, and uses those for everything else."""

from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from approvals.accounts import vault
from approvals.accounts.actors import record
from approvals.accounts.agents import KEY_PREFIX
from approvals.accounts.models import Key, Task, Token
from approvals.runtime.errors import Unauthenticated
from approvals.runtime.transaction import writes
from ledger.format import format_time

TOKEN_PREFIX = "fet_"
DEFAULT_SECONDS = 900
MAX_SECONDS = 12 * 3600


def find_key(secret: str) -> Key:
    if secret.startswith(TOKEN_PREFIX):
        raise Unauthenticated("key_needed", "This is a token. Send the agent's key to get a new token.")
    keys = Key.objects.select_related("agent").filter(revoked_at=None)
    key = keys.filter(secret_hash=vault.hash_secret(secret)).first()
    if key is None:
        raise Unauthenticated("bad_key", "This key is not known, or was revoked. Ask an admin for a new one.")
    return key


def find_token(secret: str) -> Token:
    if secret.startswith(KEY_PREFIX):
        raise Unauthenticated("token_needed", "This is a key. Trade it for a token at POST /api/v1/tokens.")
    tokens = Token.objects.select_related("key__agent", "task").filter(key__revoked_at=None)
    token = tokens.filter(secret_hash=vault.hash_secret(secret)).first()
    if token is None:
        raise Unauthenticated("bad_token", "This token is not known, or was revoked. Get a new one.")
    if token.expires_at <= timezone.now():
        raise Unauthenticated("token_expired", "This token has expired. Get a new one with the agent's key.")
    return token


@writes
def issue_token(
    key: Key, *, seconds: int, task: str | None, scope: dict[str, list[str]]
) -> tuple[Token, str]:
    """Naming a task again renews it; naming none starts one."""
    now = timezone.now()
    Key.objects.filter(pk=key.pk).update(last_used_at=now)
    key.tokens.filter(expires_at__lt=now - timedelta(days=1)).delete()
    job, _ = Task.objects.get_or_create(agent=key.agent, name=task or str(uuid4()))
    secret = vault.new_secret(TOKEN_PREFIX)
    token = Token.objects.create(
        key=key,
        task=job,
        secret_hash=vault.hash_secret(secret),
        scope=scope,
        expires_at=now + timedelta(seconds=seconds),
    )
    record(
        token,
        "token.issued",
        token.actor,
        task=f"task:{job.id}",
        expires_at=format_time(token.expires_at),
        details={"task": job.name, "scope": scope},
    )
    return token, secret
