"""Who is acting, and the ledger entry that says so."""

from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

from approvals.accounts.models import Member, Role
from ledger import log
from ledger.models import Entry


class Actor(Protocol):
    @property
    def workspace_id(self) -> UUID: ...

    @property
    def actor(self) -> str: ...


@dataclass(frozen=True)
class System:
    """Foureyes acting by itself."""

    workspace_id: UUID
    actor: str = "system"


@dataclass(frozen=True)
class Operator:
    """Whoever runs a command on the server. They hold the data itself, so no role is asked of them."""

    workspace_id: UUID
    actor: str = "operator"

    def require(self, *roles: Role) -> None:
        pass


Admin = Member | Operator


def record(by: Actor, kind: str, subject: str, *, details: object = None, **data: Any) -> Entry:
    """Append an entry. Names and free text go in `details`, which is kept where it can be erased."""
    if details:
        data["details"] = log.keep(by.workspace_id, details).reference
    return log.append(by.workspace_id, kind=kind, actor=by.actor, subject=subject, data=data)
