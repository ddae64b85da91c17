"""Every agent by lane, after what waits for a person."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.accounts.agents import agents_of
from approvals.accounts.models import Member
from approvals.trust import assessing
from approvals.trust.models import Dispute
from approvals.web.access import for_member
from approvals.web.frame import SEE_REPORTS
from approvals.web.trust.showing import Place, lane_path


@require_safe
@for_member()
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    workspace = member.workspace_id
    agents, catch = list(agents_of(workspace).select_related("owner")), assessing.catch_rate(workspace)
    lanes = assessing.lanes_of(workspace)
    assessed = assessing.assess_each(agents, lanes.values(), catch)
    places = [Place(found) for found in assessed if found.items or found.standing or found.last]
    begun = {(place.found.agent.id, place.found.rule.name) for place in places}
    places.sort(key=lambda place: place.order)
    disputes = Dispute.objects.filter(standing__workspace=workspace, decided_at=None).order_by("created_at")
    context = {
        "catch": catch,
        "sees_scorecard": member.holds(*SEE_REPORTS),
        "agents": agents,
        "disputes": [
            (dispute, lane_path(dispute.standing.agent_id, dispute.standing.lane))
            for dispute in disputes.select_related("standing__agent")
        ],
        "waiting": [place for place in places if place.found.suggested or place.found.renewal_is_due],
        "lanes": [
            (
                rule,
                [place for place in places if place.found.rule.name == name],
                [(agent, lane_path(agent.id, name)) for agent in agents if (agent.id, name) not in begun],
            )
            for name, rule in lanes.items()
        ],
    }
    return render(request, "trust/overview.html", context)
