"""Who is asking. The classes' names are public, as the OpenAPI file's security schemes."""

from collections.abc import Mapping
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from ninja.security import HttpBearer

from approvals.accounts import tokens
from approvals.accounts.models import Key, Token

TOKEN_HEADER = "Foureyes-Token"  # For a platform whose Authorization header is fixed.
_TOKEN_HEADER = TOKEN_HEADER.lower().encode()


class KeyOrToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Key | Token:
        return tokens.find_key_or_token(token.strip())


class AgentToken(HttpBearer):
    def __call__(self, request: HttpRequest) -> Any:
        secret = bearer_of(cast(ASGIRequest, request).scope)
        return None if secret is None else self.authenticate(request, secret)

    def authenticate(self, request: HttpRequest, token: str) -> Token:
        return tokens.find_token(token)


def bearer_of(scope: Mapping[str, Any]) -> str | None:
    headers: dict[bytes, bytes] = dict(scope["headers"])
    if beside := headers.get(_TOKEN_HEADER):
        return beside.decode("latin-1").strip()
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None
