"""Every page starts from the signed-in person's membership, and loads its rows through that."""

import functools
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from approvals.accounts import totp
from approvals.accounts.models import Member, Role, User
from approvals.accounts.people import list_memberships
from approvals.proposals import selectors
from approvals.runtime.errors import Forbidden, NotFound, Problem
from approvals.runtime.text import unstorable
from approvals.web.errors import error_page

View = Callable[..., HttpResponseBase]
WORKSPACE = "workspace"  # In the session.


def is_fragment(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def memberships(request: HttpRequest, user: User) -> list[Member]:
    """Read once for a request that changes nothing."""
    if request.method != "GET" or "memberships" not in vars(request):
        vars(request)["memberships"] = list_memberships(user)
    found: list[Member] = vars(request)["memberships"]
    return found


def current_member(user: User, chosen: str | None) -> Member | None:
    return pick(list_memberships(user), chosen)


def pick(members: list[Member], chosen: str | None) -> Member | None:
    return next((m for m in members if str(m.workspace_id) == chosen), members[0] if members else None)


def for_member(*roles: Role) -> Callable[[View], View]:
    """Calls the view with the person's membership of their current workspace."""

    def load(request: HttpRequest, user: User, **kwargs: Any) -> dict[str, Any]:
        member = pick(memberships(request, user), request.session.get(WORKSPACE))
        if member is None:
            raise Forbidden("no_workspace", "You no longer have access. Ask an admin to add you again.")
        if roles:
            member.require(*roles)
        return {"member": member, **kwargs}

    return functools.partial(_guard, load)


def for_proposal(view: View) -> View:
    """Calls the view with the proposal, and the person's membership of the workspace that holds it."""

    def load(request: HttpRequest, user: User, id: UUID, **kwargs: Any) -> dict[str, Any]:
        member, proposal = selectors.find_for_person(memberships(request, user), id)
        return {"member": member, "proposal": proposal, **kwargs}

    return _guard(load, view)


def for_agent(view: View) -> View:
    """Calls the view with the agent, and the person's membership of its workspace."""

    def load(request: HttpRequest, user: User, id: UUID, **kwargs: Any) -> dict[str, Any]:
        for member in list_memberships(user):
            if agent := member.workspace.agents.select_related("owner").filter(pk=id).first():
                return {"member": member, "agent": agent, **kwargs}
        raise NotFound("not_found", "There is no such agent, or it is not yours to see.")

    return _guard(load, view)


def for_person(view: View) -> View:
    """Calls the view with whoever is signed in. It is for their own account, and shows nothing of a workspace."""

    @functools.wraps(view)
    def guarded(request: HttpRequest) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return redirect_to_login(request.get_full_path())
        try:
            return view(request, request.user)
        except Problem as problem:
            return error_page(request, problem.status, str(problem))

    return guarded


def _guard(load: Callable[..., dict[str, Any]], view: View) -> View:
    @functools.wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return (
                HttpResponseClientRefresh()
                if is_fragment(request)
                else redirect_to_login(request.get_full_path())
            )
        try:
            if unstorable(request.path):
                raise NotFound("not_found", "There is no such page.")
            loaded = load(request, request.user, **kwargs)
            if totp.is_owed(loaded["member"]):
                return HttpResponseClientRefresh() if is_fragment(request) else redirect("totp")
            return view(request, **loaded)
        except Problem as problem:
            return error_page(request, problem.status, str(problem))

    return guarded
