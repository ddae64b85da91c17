"""An agent's record in one lane: its evidence, its standings and their disputes."""

from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpRequest
from django.utils.safestring import mark_safe

from approvals.accounts.models import Agent, Member, Standing
from approvals.diffs.visible import visible_html
from approvals.proposals.models import Proposal
from approvals.runtime.sifting import sifted
from approvals.trust import disputes, standings
from approvals.trust.assessing import Assessment
from approvals.trust.models import Dispute, Evidence
from approvals.web.frame import sees_people
from approvals.web.names import Names
from approvals.web.paging import Page, page_of
from approvals.web.trust.forms import Offers


@dataclass(frozen=True)
class Past:
    standing: Standing
    granter: str
    dispute: Dispute | None
    decider: str


def evidence(request: HttpRequest, member: Member, found: Assessment) -> Page:
    """Faults first, then what counts, and the latest first in each."""
    counting = {item.entry for item in (*found.weight.clean, *found.weight.faults)}
    items = sorted(
        found.items, key=lambda item: (item.is_fault, item.entry in counting, item.entry), reverse=True
    )
    page = page_of(request, items)
    kept = Evidence.objects.filter(
        agent=found.agent, lane=found.rule.name, entry__in=[item.entry for item in page.rows]
    )
    rows = {row.entry: row for row in kept.select_related("proposal__current")}
    # Who found what is a figure about them.
    named = {row.by for row in rows.values() if row.by == member.actor or sees_people(member)}
    names = Names(member, named)
    shown = [rows[item.entry] for item in page.rows]
    return replace(
        page, rows=[(row, row.entry in counting, names[row.by] if row.by in named else "") for row in shown]
    )


def history(member: Member, agent: Agent, lane: str) -> list[Past]:
    """The latest first."""
    rows = list(agent.standings.filter(lane=lane).select_related("terms").order_by("-entry"))
    raised = Dispute.objects.filter(standing__in=rows).select_related("case", "answer", "raised_by")
    of = {dispute.standing_id: dispute for dispute in raised}
    deciders = {id: dispute.decided_by for id, dispute in of.items() if dispute.decided_by}
    names = Names(member, [*(row.granted_by for row in rows), *deciders.values()])
    return [Past(row, names[row.granted_by], of.get(row.id), names[deciders.get(row.id, "")]) for row in rows]


def losses(member: Member, agent: Agent, pasts: list[Past], offers: Offers) -> list[dict[str, Any]]:
    """The last standing if it has ended, and any earlier demotion that is, or can still be, in dispute."""
    shown, has_earned_since = [], False
    for at, past in enumerate(pasts):
        standing, dispute = past.standing, past.dispute
        is_open = dispute is not None and dispute.decided_at is None
        is_disputable = not has_earned_since and disputes.can_be_disputed(standing)
        has_earned_since |= not standing.is_exception
        if not (is_open or is_disputable or (at == 0 and standing.ended_at)):
            continue
        causes = Proposal.objects.filter(sifted(agent=agent), pk__in=standing.causes)
        causes = causes.select_related("current").order_by("position")
        loss = {"past": past, "is_latest": at == 0, "causes": causes, "is_disputable": is_disputable}
        if is_disputable and member.user_id == agent.owner_id:
            loss["dispute_form"] = offers.form("dispute", standing)
        if dispute and is_open and member.holds(*standings.GRANTERS):
            loss["bar"] = disputes.bar_to(member, dispute)
            if not loss["bar"]:
                loss["decide_form"] = form = offers.form("decide", standing)
                form.offer([(each.id, mark_safe(visible_html(each.revision.title))) for each in causes])
        shown.append(loss)
    return shown
