from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.contrib.auth import password_validation
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Q, QuerySet

from approvals.accounts.actors import Actor, Admin, Operator, record
from approvals.accounts.everywhere import record_everywhere, writes_everywhere
from approvals.accounts.models import Link, Member, Role, User
from approvals.policy.model import CODEOWNERS, GROUP_NAME
from approvals.runtime import outbox
from approvals.runtime.errors import Conflict, Forbidden, NotFound, Problem
from approvals.runtime.lookups import Lookup
from approvals.runtime.text import one_line
from approvals.runtime.transaction import writes


def _active() -> QuerySet[Member]:
    return Member.objects.filter(active=True).select_related("workspace").order_by("created_at")


_MEMBERSHIPS = Lookup(lambda: _active(), "user_id")


def memberships_of(user: User) -> QuerySet[Member]:
    return user.memberships.all() & _active()


def list_memberships(user: User) -> list[Member]:
    """The same, for every page."""
    members = _MEMBERSHIPS.all(user.pk)
    for member in members:
        member.user = user
    return members


def everyone_in(workspace_id: UUID) -> QuerySet[Member]:
    """With those who have yet to accept their invitation."""
    members = Member.objects.filter(workspace_id=workspace_id, active=True)
    return members.select_related("user").order_by("user__username")


def everyone_listed(workspace_id: UUID) -> QuerySet[Member]:
    """With those who have lapsed, since their next single sign-on may bring them back."""
    members = Member.objects.filter(Q(active=True) | Q(lapsed=True), workspace_id=workspace_id)
    return members.select_related("user").order_by("user__username")


def members_of(workspace_id: UUID) -> QuerySet[Member]:
    return everyone_in(workspace_id).filter(invited=False)


def has_admin(workspace_id: UUID, *, accepted: bool = False) -> bool:
    members = members_of(workspace_id) if accepted else everyone_in(workspace_id)
    return any(member.holds(Role.ADMIN) for member in members)


def find_member(by: Admin, name: str, *, field: str | None = None) -> Member:
    return _named(everyone_in(by.workspace_id), name, field)


def find_listed(by: Admin, name: str) -> Member:
    return _named(everyone_listed(by.workspace_id), name, None)


def _named(members: QuerySet[Member], name: str, field: str | None) -> Member:
    member = members.filter(user__username__iexact=name).first()
    if member is None:
        raise NotFound("not_found", f"There is no person named {name!r}. Add them first.", field=field)
    return member


def hash_password(password: str) -> str:
    """Slow by design, so call it before a write and not inside one."""
    try:
        password_validation.validate_password(password)
    except ValidationError as error:
        raise Problem("weak_password", " ".join(error.messages), field="password") from error
    return make_password(password)


def belongs_elsewhere(user: User, workspace_id: UUID) -> bool:
    return (
        user.memberships.filter(Q(active=True) | Q(lapsed=True)).exclude(workspace_id=workspace_id).exists()
    )


def why_shared(user: User, workspace_id: UUID) -> str:
    """A workspace that removed them counts: it can take the account back as it then is."""
    if belongs_elsewhere(user, workspace_id):
        return "They belong to another workspace too"
    was_elsewhere = user.memberships.exclude(workspace_id=workspace_id).exists()
    return "They once belonged to another workspace" if was_elsewhere else ""


def why_not_theirs(by: Admin, user: User) -> str:
    """Why this admin may not set the person's password or address, which would open more than one workspace."""
    if isinstance(by, Operator):
        return ""
    if why := why_shared(user, by.workspace_id):
        return why
    return "They use single sign-on, which can open other workspaces" if user.identities.exists() else ""


@writes_everywhere
def add_person(
    by: Admin,
    name: str,
    roles: Iterable[str],
    *,
    password_hash: str | None = None,
    groups: Iterable[str] = (),
    handles: Iterable[str] = (),
    email: str = "",
    invited: bool = False,
) -> Member:
    by.require(Role.ADMIN)
    user = User.objects.filter(username__iexact=name).first()
    if user is None:
        user = new_user(name, password_hash)
    else:
        _check_may_join(by, user, password_hash)
        if not user.memberships.filter(Q(active=True) | Q(lapsed=True)).exists():
            user.end_sessions()  # One from before their removal may have been the reason for it.
    member, _ = Member.objects.get_or_create(workspace_id=by.workspace_id, user=user)
    member.user, member.invited = user, invited
    member.given_roles, member.given_groups = check_roles(roles), check_groups(groups)
    member.handles = _handles(handles)
    save_access(member)
    record_access(by, "person.added", member)
    if email:
        change_email(by, user, email)
    return member


@writes_everywhere
def change_person(
    by: Admin,
    name: str,
    *,
    roles: Iterable[str] | None = None,
    groups: Iterable[str] | None = None,
    handles: Iterable[str] | None = None,
    email: str | None = None,
) -> None:
    """What is left out stays, and so does what their claims give them."""
    by.require(Role.ADMIN)
    member = find_listed(by, name)
    had_admin = has_admin(by.workspace_id, accepted=True)
    if roles is not None:
        is_mapped = any(mapping.roles for mapping in member.mappings.all())
        member.given_roles = check_roles(roles, may_be_empty=is_mapped or member.lapsed)
    member.given_groups = member.given_groups if groups is None else check_groups(groups)
    member.handles = member.handles if handles is None else _handles(handles)
    save_access(member)
    keep_an_admin(by.workspace_id, had_admin)
    record_access(by, "person.changed", member)
    if email is not None:
        change_email(by, member.user, email)


@writes
def remove_person(by: Admin, name: str) -> None:
    """Revokes their invitation, if that is all they have. No claim brings them back."""
    by.require(Role.ADMIN)
    member = find_listed(by, name)
    if owned := member.user.agents.filter(workspace_id=by.workspace_id, retired=False).first():
        raise Conflict("owns_agents", f"{name} owns the agent {owned.name}. Give it another owner first.")
    had_admin = has_admin(by.workspace_id, accepted=True)
    member.active = member.lapsed = False
    member.save()
    member.mappings.clear()
    keep_an_admin(by.workspace_id, had_admin)
    Link.objects.filter(Q(user=member.user) | Q(shown_to=member.actor), workspace_id=by.workspace_id).delete()
    record(by, "invitation.revoked" if member.invited else "person.removed", member.actor)
    access_changed(by.workspace_id)


@writes_everywhere
def set_password(user: User, password_hash: str) -> None:
    """Django ends each session that began with another password."""
    user.password = password_hash
    user.save(update_fields=["password"])
    Link.objects.filter(user=user).delete()
    record_everywhere(user, "person.password_set")
    accept_invitations(user)


def accept_invitations(user: User) -> None:
    for member in memberships_of(user).filter(invited=True):
        Member.objects.filter(pk=member.pk).update(invited=False)
        record(member, "invitation.accepted", member.actor)
        access_changed(member.workspace_id)


def set_email(user: User, email: str, *, actor: str) -> None:
    user.email = email
    user.save(update_fields=["email"])
    Link.objects.filter(user=user).exclude(mail="").delete()  # They went to the old address.
    record_everywhere(user, "person.email_set", actor=actor, details={"email": email})
    for member in memberships_of(user):
        access_changed(member.workspace_id)  # CODEOWNERS can name an address.


def save_access(member: Member) -> None:
    """Works out what they hold. With no role left, they lapse."""
    mappings = list(member.mappings.all())
    roles = set(member.given_roles).union(*(mapping.roles for mapping in mappings))
    member.roles = [role for role in Role.values if role in roles]
    member.groups = sorted(set(member.given_groups).union(*(mapping.groups for mapping in mappings)))
    member.active, member.lapsed = bool(roles), not roles
    member.save()
    if Role.ADMIN in roles:  # Or it would work again if claims took the last admin away.
        Link.objects.filter(workspace_id=member.workspace_id, purpose=Link.Purpose.FIRST_ADMIN).delete()
    else:
        Link.objects.filter(workspace_id=member.workspace_id, shown_to=member.actor).delete()
    access_changed(member.workspace_id)


def record_access(by: Actor, kind: str, member: Member, **data: Any) -> None:
    details = {"name": member.user.username, "groups": member.groups, "handles": member.handles}
    record(by, kind, member.actor, roles=member.roles, details=details, **data)


def access_changed(workspace_id: UUID) -> None:
    outbox.publish(workspace_id, "access.changed", workspace=str(workspace_id))


def keep_an_admin(workspace_id: UUID, had_one: bool) -> None:
    if had_one and not has_admin(workspace_id, accepted=True):
        raise Conflict("last_admin", "That would leave no admin. Make someone else an admin first.")


def new_user(name: str, password_hash: str | None) -> User:
    if not name.strip("."):  # A browser would take it for a step in their page's path.
        raise Problem("bad_name", "A person's name needs more than dots.", field="name")
    user = User(username=name, password=password_hash or make_password(None))
    try:
        user.clean_fields()
    except ValidationError as error:
        message = "A person's name is 1 to 150 letters, digits and @ . + - _, with no spaces."
        raise Problem("bad_name", message, field="name") from error
    user.save()
    return user


def _check_may_join(by: Admin, user: User, password_hash: str | None) -> None:
    here = user.memberships.filter(workspace_id=by.workspace_id).first()
    if here and here.active:
        raise Conflict("name_taken", f"{user.username} is here already.", field="name")
    # Someone who signs in elsewhere on this server is not one admin's to enrol.
    if password_hash or not (here or isinstance(by, Operator)):
        raise Conflict(
            "name_taken",
            f"The name {user.username} is taken. If it is the same person, add them with "
            "`foureyes user add` and no password.",
            field="name",
        )
    Link.objects.filter(user=user).delete()


def check_roles(roles: Iterable[str], *, may_be_empty: bool = False) -> list[str]:
    wanted = set(roles)
    if not (wanted or may_be_empty) or not wanted <= set(Role.values):
        raise Problem("bad_role", f"Give one or more roles of: {', '.join(Role.values)}.", field="roles")
    return [role for role in Role.values if role in wanted]


def check_groups(groups: Iterable[str]) -> list[str]:
    names = sorted({name.lower() for name in groups})
    if bad := [name for name in names if name == CODEOWNERS or not GROUP_NAME.fullmatch(name)]:
        message = (
            f"{one_line(bad[0], 80)!r} can't name a group. Use 1 to 64 letters, digits and . _ / -, "
            f"and not the word {CODEOWNERS}."
        )
        raise Problem("bad_group", message, field="groups")
    return names


def _handles(handles: Iterable[str]) -> list[str]:
    names = sorted({name.lower().removeprefix("@") for name in handles})
    if not all(0 < len(name) <= 254 and name.isprintable() for name in names):
        raise Problem("bad_handle", "Give names such as @octocat, or mail addresses.", field="handles")
    return names


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return len(text) <= 254 and text.isascii() and text.isprintable() and '"' not in text


def change_email(by: Admin, user: User, email: str) -> None:
    if email == user.email:
        return
    if email and not is_address(email):
        raise Problem("bad_email", "Give one mail address, such as name@example.com.", field="email")
    if why := why_not_theirs(by, user):
        raise Forbidden("shared_person", f"{why}, so only `foureyes user set` can change their address.")
    set_email(user, email, actor=by.actor)
