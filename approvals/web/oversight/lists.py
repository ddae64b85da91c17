"""The decisions, reviews or proposals behind a figure."""

from typing import Any

from django.http import HttpResponse

from approvals.fatigue import backlog, export
from approvals.fatigue.breakdowns import (
    AGENT,
    BREAKDOWNS,
    FAULT,
    POSITION,
    RECEIPT,
    REVIEWER,
    Breakdown,
    measures_for,
)
from approvals.fatigue.findings.model import ordinal
from approvals.fatigue.history import DECISIONS, History
from approvals.fatigue.measures import (
    AUTO_ALLOWED,
    BLIND_STAMPS,
    EXPIRIES,
    SERVER_TIMED,
    STAMPS,
    Measure,
    Share,
)
from approvals.fatigue.plain import describe
from approvals.fatigue.rows import Rows
from approvals.fatigue.statistics import Rate
from approvals.policy.model import Effect
from approvals.proposals.states import State
from approvals.runtime.text import one_line
from approvals.web.oversight import plots, rows
from approvals.web.oversight.asking import Asked, for_figures
from approvals.web.paging import page_of, whole_number


@for_figures
def behind(asked: Asked) -> HttpResponse:
    figure = asked.request.GET.get("figure")
    if figure in ("backlog", "assigned"):
        return _waiting(asked.reading("ended"), figure)
    measure = _measure(asked) or SERVER_TIMED
    asked = asked.reading(measure.source)
    history = _narrowed(asked)
    only = _only(asked, measure)
    context: dict[str, Any] = {
        "title": measure.label,
        "measure": measure,
        "figure": (found := measure.of(history)),
        "summary": measure not in (SERVER_TIMED, BLIND_STAMPS) and describe(measure, found),
        "filters": _filters(asked),
        "only": only,
        "misses": found.count - found.hits if isinstance(found, Rate) else None,
        "csv": None,
    }
    if measure is AUTO_ALLOWED:
        # Those that wait are left to the queue, where a drill is among them.
        proposals = asked.viewpoint.proposals(asked.report.period).select_related("current", "agent")
        proposals = (
            proposals.filter(first_effect=Effect.ALLOW) if only else proposals.exclude(state=State.PENDING)
        )
        for by, key in _groups(asked):
            proposals = proposals.filter(agent__name=key) if by is AGENT else proposals.none()
        context["queued"] = 0 if only else _queued(asked, history)
        return asked.render(
            "proposals", **context, page=page_of(asked.request, proposals.order_by("-created_at"))
        )
    page = page_of(asked.request, _listed(asked, measure, history))
    if measure is EXPIRIES:
        return asked.render("reviews", **context, page=page, rows=rows.of_reviews(asked, page.rows))
    query = asked.request.GET.dict() | {"figure": measure.key}
    context["csv"] = asked.link(
        "oversight_csv", **{k: v for k, v in query.items() if k not in ("by", "page")}
    )
    if measure is STAMPS and _after(asked):
        within = {by.key: key for by, key in _groups(asked)}
        context["chart"] = plots.by_group(
            asked, STAMPS, POSITION, POSITION.groups(_in_groups(asked)), **within
        )
    return asked.render("decisions", **context, page=page, rows=rows.of_decisions(asked, page.rows))


@for_figures
def download(asked: Asked) -> HttpResponse:
    report, name = asked.report, "decisions"
    if by := BREAKDOWNS.get(asked.request.GET.get("by", "")):
        text, name = export.groups_csv(report, by), f"by-{by.key}"
    else:
        history, measure = _narrowed(asked.reading(*DECISIONS)), _measure(asked)
        if measure and measure.source in DECISIONS:
            history = history.only(**{measure.source: _listed(asked, measure, history)})
        text = export.decisions_csv(report, history)
    attachment = f'attachment; filename="{name}-{report.period.first}-{report.period.last}.csv"'
    # Without the byte-order mark, Excel reads it in the system's own encoding.
    return HttpResponse(
        f"\ufeff{text}", content_type="text/csv; charset=utf-8", headers={"Content-Disposition": attachment}
    )


def _waiting(asked: Asked, figure: str) -> HttpResponse:
    if figure == "backlog" and not asked.viewpoint.person:
        title, filters = "Backlog", []
        ids = [wait.review for wait in asked.report.reader.waiting(asked.report.period)]
    else:
        whose = next((key for by, key in _groups(asked) if by is REVIEWER), None)
        title, filters = "Assigned now", [f"Reviewer: {whose}"] if whose else []
        ids = [review for name, review in backlog.assigned(asked.viewpoint) if whose in (None, name)]
    page = page_of(asked.request, ids)
    return asked.render(
        "reviews",
        title=title,
        filters=filters,
        total=len(ids),
        csv=None,
        page=page,
        rows=rows.of_reviews(asked, page.rows),
    )


def _measure(asked: Asked) -> Measure | None:
    offered = (*measures_for(asked.viewpoint), SERVER_TIMED, BLIND_STAMPS)
    return next((measure for measure in offered if measure.key == asked.request.GET.get("figure")), None)


def _only(asked: Asked, measure: Measure) -> str:
    """`hits`, `misses`, or nothing for all."""
    if not isinstance(measure, Share) or "only" not in asked.request.GET:
        return ""
    return "misses" if measure.misses and asked.request.GET["only"] == "misses" else "hits"


def _listed(asked: Asked, measure: Measure, history: History) -> Rows:
    listed, only = measure.rows(history), _only(asked, measure)
    if not (only and isinstance(measure, Share)):
        return listed
    return measure.hit(listed) if only == "hits" else listed - measure.hit(listed)


def _queued(asked: Asked, history: History) -> int:
    period, agents = history.period, history.arrivals.split("agent")
    # Sifted here, or the database may start from every proposal of the period.
    waiting = asked.member.workspace.proposals.filter(state=State.PENDING).values_list(
        "created_at", "agent__name"
    )
    drills = len(history.arrivals.where(drill=True))
    return drills + sum(period.start <= at < period.end and agent in agents for at, agent in waiting)


def _groups(asked: Asked) -> list[tuple[Breakdown, str]]:
    query = asked.request.GET
    groups = [
        (by, one_line(query[by.key], 200)) for by in (*BREAKDOWNS.values(), FAULT, RECEIPT) if by.key in query
    ]
    for by, _ in groups:
        by.require(asked.viewpoint)
    return groups


def _after(asked: Asked) -> int:
    return whole_number(asked.request.GET.get("after"), 0)


def _in_groups(asked: Asked) -> History:
    history = asked.report.history
    for by, key in _groups(asked):
        history = by.narrow(history, key)
    return history


def _narrowed(asked: Asked) -> History:
    history, after = _in_groups(asked), _after(asked)
    return history.where(lambda rows: rows.above("position", after), DECISIONS) if after else history


def _filters(asked: Asked) -> list[str]:
    late = [f"After the {ordinal(_after(asked))} of a sitting"] if _after(asked) else []
    return [*(f"{by.label}: {by.label_of(key)}" for by, key in _groups(asked)), *late]
