from typing import Any

from django.http import HttpResponse

from approvals.fatigue import measures
from approvals.fatigue.breakdowns import BREAKDOWNS, FAULT, POSITION, RECEIPT, RULE, measures_for
from approvals.fatigue.measures import BLIND_STAMPS, CATCHES, ESCAPES, MEASURES, SERVER_TIMED, STAMPS, Measure
from approvals.fatigue.statistics import Rate
from approvals.web.oversight import plots, rows
from approvals.web.oversight.asking import Asked, for_figures
from approvals.web.paging import page_of

_LATEST = 5
_QUESTIONS = {
    "Are changes being read?": (STAMPS, measures.ACTIVE, measures.APPROVALS),
    "Are faults being caught?": (CATCHES, measures.INCIDENTS, ESCAPES),
    "Is the queue keeping up?": (measures.WAITED, measures.EXPIRIES, measures.AUTO_ALLOWED),
}


@for_figures
def overview(asked: Asked) -> HttpResponse:
    report, history = asked.report, asked.report.history
    return asked.render(
        "overview",
        findings=[
            (finding, asked.link("oversight_list", report.period, **finding.behind))
            for finding in report.findings
        ],
        questions=[(question, _tiles(asked, *group)) for question, group in _QUESTIONS.items()],
        backlog_link=asked.behind("backlog"),
        charts=[plots.over_time(asked, STAMPS), plots.by_group(asked, STAMPS, POSITION)],
        loads=[(load, *_load_links(asked, load.reviewer)) for load in report.loads],
        latest=rows.of_decisions(asked, history.gate[:_LATEST]),
        all_decisions=asked.behind(SERVER_TIMED.key),
    )


@for_figures
def trends(asked: Asked) -> HttpResponse:
    charts = [plots.over_time(asked, measure) for measure in measures_for(asked.viewpoint)]
    return asked.render(
        "trends",
        charts=[chart for chart in charts if not chart.is_empty],
        missing=[chart.measure.label for chart in charts if chart.is_empty],
        backlog=plots.backlog_over_time(asked),
    )


@for_figures
def breakdowns(asked: Asked) -> HttpResponse:
    by = BREAKDOWNS.get(asked.request.GET.get("by", ""), RULE)
    by = by if by.is_open_to(asked.viewpoint) else RULE
    asked = asked.reading(*by.sources)
    offered, groups = by.measures(asked.viewpoint), by.groups(asked.report.history)
    wanted = MEASURES.get(asked.request.GET.get("figure", ""))
    chosen = wanted if wanted in offered else STAMPS
    charts = [plots.by_group(asked, measure, by, groups) for measure in offered]
    filled = [chart for chart in charts if not chart.is_empty]
    cells = [{point.label: point for point in chart.points if point.figure.count} for chart in filled]
    table = [(label, [each.get(label) for each in cells]) for label in map(by.label_of, groups)]
    return asked.render(
        "breakdowns",
        by=by,
        ways=[way for way in BREAKDOWNS.values() if way.is_open_to(asked.viewpoint)],
        offered=offered,
        chart=next(chart for chart in charts if chart.measure is chosen),
        columns=filled,
        table=[(label, points) for label, points in table if any(points)],
        csv=asked.link("oversight_csv", by=by.key),
    )


@for_figures
def drills(asked: Asked) -> HttpResponse:
    asked = asked.reading("drills")
    return asked.render(
        "drills",
        tiles=_tiles(asked, CATCHES, measures.FALSE_ALARMS),
        by_receipt=plots.by_group(asked, CATCHES, RECEIPT),
        charts=[plots.by_group(asked, CATCHES, by) for by in (FAULT, POSITION)],
    )


@for_figures
def incidents(asked: Asked) -> HttpResponse:
    asked = asked.reading("gate", "blind")
    page = page_of(asked.request, rows.incidents(asked))
    return asked.render(
        "incidents",
        tiles=_tiles(asked, measures.INCIDENTS, ESCAPES),
        escapes=plots.by_group(asked, ESCAPES, RULE),
        page=page,
        rows=rows.of_incidents(asked, page.rows),
    )


def _tiles(asked: Asked, *wanted: Measure) -> list[dict[str, Any]]:
    tiles = []
    for measure in (each for each in wanted if each in measures_for(asked.viewpoint)):
        trend = asked.report.trend(measure)
        aside = {measures.ACTIVE.key: SERVER_TIMED, ESCAPES.key: BLIND_STAMPS}.get(measure.key)
        # Where each is a bad sign, those are what the reader came for.
        is_of_troubles = isinstance(trend.now, Rate) and trend.now.hits and measure.better < 0
        tiles.append(
            {
                "trend": trend,
                "is_rate": isinstance(trend.now, Rate),
                "link": asked.behind(measure.key, only=1) if is_of_troubles else asked.behind(measure.key),
                "tone": ("plain", "good", "bad")[trend.change * measure.better],
                "left_out": aside and aside.of(asked.report.history).hits,
                "left_out_link": aside and asked.behind(aside.key, only=1),
            }
        )
    return tiles


def _load_links(asked: Asked, reviewer: str) -> tuple[str, str]:
    whose = {"reviewer": reviewer} if reviewer and not asked.viewpoint.person else {}
    return asked.behind(SERVER_TIMED.key, **whose), asked.behind("assigned", **whose)
