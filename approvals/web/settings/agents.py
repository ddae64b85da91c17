from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from approvals.accounts import agents, people, targets
from approvals.accounts.models import Member, Role, Rung
from approvals.runtime.http import server_address
from approvals.web.access import for_member
from approvals.web.forms import Form, render_form

_RUNGS = [
    (Rung.PROPOSE, "Propose: its actions apply as policy says"),
    (Rung.SIMULATE, "Simulate: its actions are previewed and judged, but never applied"),
    (Rung.OBSERVE, "Observe: its actions are only recorded"),
]
_GLOBS = "Names or globs, with spaces between. * is all."


class _AgentForm(Form):
    owner = forms.ChoiceField(help_text="The person who answers for it.")
    rung = forms.ChoiceField(choices=_RUNGS, widget=forms.RadioSelect, initial=Rung.PROPOSE)
    targets = forms.CharField(label="Targets in scope", initial="*", max_length=2000, help_text=_GLOBS)
    actions = forms.CharField(label="Action types in scope", initial="*", max_length=2000, help_text=_GLOBS)

    def __init__(self, *args: Any, member: Member, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = people.members_of(member.workspace_id).values_list("user__username", flat=True)
        self.fields["owner"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]

    def values(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        scope = {part: values.pop(part).replace(",", " ").split() for part in ("actions", "targets")}
        return {**values, "scope": scope}


class AddForm(_AgentForm):
    name = forms.CharField(max_length=64)
    field_order = ["name"]


class EditForm(_AgentForm):
    paused = forms.BooleanField(
        required=False, label="Paused: nothing of this agent's is applied until resumed"
    )


@for_member(Role.ADMIN)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    rows = (
        agents.agents_of(member.workspace_id).select_related("owner").annotate(used=Max("keys__last_used_at"))
    )
    return render(request, "settings/agents.html", {"section": "agents", "agents": rows})


@for_member(Role.ADMIN)
def add(request: HttpRequest, member: Member) -> HttpResponse:
    form = AddForm.of(request, member=member, initial={"owner": member.user.username})
    if form.is_valid():
        with form.showing_problems():
            return _show_key(
                request, member, form.cleaned_data["name"], agents.add_agent(member, **form.values())
            )
    return render_form(
        request, "settings/form.html", form, section="agents", heading="Add an agent", submit="Add"
    )


@for_member(Role.ADMIN)
def edit(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    agent = agents.find_agent(member, name)
    initial = {"owner": agent.owner.username, "rung": agent.rung, "paused": agent.paused}
    initial |= {part: " ".join(globs) for part, globs in agent.scope.items()}
    form = EditForm.of(request, member=member, initial=initial)
    if form.is_valid():
        with form.showing_problems():
            agents.change_agent(member, name, **form.values())
            messages.success(request, f"Saved {name}.")
            return redirect("agents")
    return render_form(request, "settings/agent.html", form, section="agents", heading=name, submit="Save")


@require_POST
@for_member(Role.ADMIN)
def replace_key(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    return _show_key(request, member, name, agents.replace_key(member, name))


@require_POST
@for_member(Role.ADMIN)
def retire(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    agents.retire_agent(member, name)
    messages.success(request, f"Retired {name}. Its key no longer works.")
    return redirect("agents")


def _show_key(request: HttpRequest, member: Member, name: str, key: str) -> HttpResponse:
    """In the answer to the POST itself, so that the key is never in a session or a cookie."""
    target = targets.targets_of(member.workspace_id).first()
    context = {"name": name, "key": key, "address": server_address(request), "target": target}
    return render(request, "settings/agent_key.html", {"section": "agents", **context})
