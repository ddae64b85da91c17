"""What the frame around every page needs."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from approvals.accounts import workspaces
from approvals.accounts.models import Member, Role, User
from approvals.runtime import disk
from approvals.web.access import WORKSPACE, is_fragment, memberships, pick

SEE_REPORTS = (Role.MANAGER, Role.AUDITOR, Role.ADMIN)
SEE_LEDGER = (Role.AUDITOR, Role.ADMIN)

# Set by the browser, so only these values are believed. The first is the default.
_PREFERENCES = {
    "theme": ("auto", "light", "dark"),
    "palette": ("standard", "colour-blind"),
    "keys": ("on", "off"),
    "reading": ("sight", "assisted"),
    "view": ("unified", "split"),
}


def sees_people(member: Member) -> bool:
    """Whether they may see figures about a colleague."""
    return member.holds(*SEE_REPORTS) and not member.workspace.team_figures_only


def preference(request: HttpRequest, name: str) -> str:
    choices = _PREFERENCES[name]
    asked = (request.GET.get(name), request.COOKIES.get(f"foureyes_{name}"))
    return next((value for value in asked if value and value in choices), choices[0])


def context(request: HttpRequest) -> dict[str, Any]:
    frame: dict[str, Any] = {
        "demo": settings.DEMO,
        "disk_is_low": disk.room().is_low,
        **{name: preference(request, name) for name in _PREFERENCES},
    }
    user = getattr(request, "user", None)
    if isinstance(user, User) and not is_fragment(request):
        members = memberships(request, user)
        member = pick(members, request.session.get(WORKSPACE))
        frame |= {"user": user, "member": member, "members": members}
        if member:
            frame |= {
                "reports": member.holds(*SEE_REPORTS, Role.REVIEWER),
                "reviews": member.holds(Role.REVIEWER, Role.MANAGER, Role.ADMIN),
                "ledger": member.holds(*SEE_LEDGER),
                "is_restored": workspaces.is_paused_by_restore(member.workspace),
                "admin": member.holds(Role.ADMIN),
            }
    return {"frame": frame}
