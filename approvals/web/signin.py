"""Signing in is django-allauth's. This adds the secret links and the choice of workspace."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.accounts import links, people
from approvals.accounts.models import Link, Member, User
from approvals.runtime.errors import NotFound
from approvals.web.access import WORKSPACE, current_member, for_member
from approvals.web.errors import error_page
from approvals.web.forms import Form, render_form


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, request: HttpRequest, level: int, template: str, *args: Any, **kwargs: Any) -> None:
        if "password" in template:  # Signing in and out need no notice.
            super().add_message(request, level, template, *args, **kwargs)

    def set_password(self, user: User, password: str) -> None:
        if member := current_member(user, self.request.session.get(WORKSPACE)):
            people.set_password(member, user, people.hash_password(password))
        else:
            super().set_password(user, password)


class LinkForm(Form):
    name = forms.CharField(
        label="User name",
        max_length=150,
        widget=forms.TextInput({"autocomplete": "username", "autofocus": True}),
    )
    password = forms.CharField(
        strip=False,
        max_length=1000,
        help_text="At least 8 characters, and not a common one.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@require_http_methods(["GET", "POST"])
def link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        found = links.find_link(secret)
    except NotFound as problem:
        return error_page(request, 404, str(problem))
    if found.purpose == Link.Purpose.DEMO and found.user:
        return _enter(request, found, found.user)

    # Only the POST spends a link, so a chat app's preview of it does no harm.
    form = LinkForm.of(request, initial={"name": found.user.username if found.user else ""})
    form.fields["name"].disabled = found.user is not None
    if form.is_valid():
        with form.showing_problems():
            password_hash = people.hash_password(form.cleaned_data["password"])
            user = links.use_link(found, name=form.cleaned_data["name"], password_hash=password_hash)
            return _enter(request, found, user)
    return render_form(request, "account/link.html", form, first=found.user is None)


@require_POST
@for_member()
def switch_workspace(request: HttpRequest, member: Member) -> HttpResponse:
    request.session[WORKSPACE] = request.POST.get("workspace", "")[:36]  # Checked against memberships on use.
    return redirect("queue")


def _enter(request: HttpRequest, found: Link, user: User) -> HttpResponse:
    login(request, user, settings.AUTHENTICATION_BACKENDS[0])
    request.session[WORKSPACE] = str(found.workspace_id)
    return redirect("queue")
