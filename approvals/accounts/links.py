"""Secret links: for making the first admin, for choosing a password, and for entering the demo."""

from datetime import timedelta

from django.utils import timezone

from approvals.accounts import people, vault
from approvals.accounts.actors import Admin, Operator, record
from approvals.accounts.models import Link, Member, Role, User
from approvals.runtime.errors import Forbidden, NotFound
from approvals.runtime.transaction import writes

LIFETIME = timedelta(days=3)


@writes
def make_link(by: Admin, purpose: Link.Purpose, user: User | None = None) -> str:
    """Returns the link's secret. Earlier links of the same kind stop working."""
    by.require(Role.ADMIN)
    elsewhere = user and people.memberships_of(user).exclude(workspace_id=by.workspace_id).exists()
    if elsewhere and isinstance(by, Member):
        raise Forbidden(
            "shared_person",
            "They belong to another workspace too, so only `foureyes user link` can reset their password.",
        )
    secret = vault.new_secret()
    link = {"workspace_id": by.workspace_id, "purpose": purpose, "user": user}
    Link.objects.filter(**link).delete()
    Link.objects.create(**link, secret_hash=vault.hash_secret(secret), expires_at=timezone.now() + LIFETIME)
    record(by, "link.made", f"person:{user.id}" if user else f"workspace:{by.workspace_id}", purpose=purpose)
    return secret


def find_link(secret: str) -> Link:
    link = Link.objects.filter(secret_hash=vault.hash_secret(secret), expires_at__gt=timezone.now()).first()
    if link is None or (link.purpose == Link.Purpose.FIRST_ADMIN and people.has_admin(link.workspace_id)):
        raise _spent()
    return link


@writes
def use_link(link: Link, *, name: str, password_hash: str) -> User:
    if not Link.objects.filter(pk=link.pk).delete()[0]:
        raise _spent()
    if link.user is None:
        by = Operator(link.workspace_id)
        return people.add_person(by, name, Role.values, password_hash=password_hash).user
    member = people.members_of(link.workspace_id).get(user=link.user)
    people.set_password(member, link.user, password_hash)
    return link.user


def _spent() -> NotFound:
    return NotFound("link_spent", "This link was used already, or has expired. Ask an admin for a new one.")
