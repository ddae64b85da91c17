import csv
import html
import io
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.accounts import oversight
from approvals.accounts.models import User
from approvals.fatigue.drills import making
from approvals.fatigue.drills.planting import KINDS
from approvals.fatigue.models import Drill
from approvals.fatigue.periods import Period
from approvals.proposals import practice
from approvals.proposals.models import Review
from tests.fatigue.past import BERLIN, DATES, WEEKEND, Past, report_of, small_past, utc
from tests.fatigue.simulation import simulate
from tests.support.drills import past_work, set_drill

PAGES = ["", "trends/", "breakdowns/", "drills/", "incidents/", "list/", "export.csv"]
NASTY = "=<img src=x>\u202e\x1b[2J"


@pytest.fixture
def past(team):
    return small_past(team)


@pytest.fixture
def manager(team):
    return team.add_person("manager", "manager")


def get(person, page="", query="", status=200):
    answer = person.http.get(f"/oversight/{page}?{DATES}&{query}")
    assert answer.status_code == status, answer.url
    return answer.text


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page[page.find("<main") :])).split())


def listed(page):
    return page.count('<a href="/proposals/')


def test_each_figure_opens_exactly_what_it_counts(past, manager):
    tiles = re.findall(
        r'data-figure="(\w+)">\s*<h3><a href="([^"]+)"', get(manager) + get(manager, "drills/")
    )
    troubles = {figure for figure, link in tiles if "only=1" in link}
    assert troubles == {"rubber_stamps", "false_alarms", "incidents", "escapes", "expiries"}
    wholes = {figure: html.unescape(link).removesuffix("&only=1") for figure, link in tiles}
    opened = {
        figure: tuple(listed(manager.http.get(link + only).text) for only in ("&only=1", ""))
        for figure, link in wholes.items()
    }
    assert opened == {
        "rubber_stamps": (2, 6),
        "active_time": (7, 7),
        "approval_rate": (5, 7),
        "drills_caught": (2, 4),
        "false_alarms": (1, 3),
        "incidents": (1, 3),
        "escapes": (1, 2),
        "time_to_approve": (5, 5),
        "expiries": (1, 7),
        "auto_allowed": (4, 10),  # And the two that wait.
        "backlog": (2, 2),
    }
    said = words(get(manager))
    assert "Rubber-stamp rate Too few 2 of 6 approvals, likely 9.7% to 70%" in said
    assert "Time to approve 5 min p50 16 min p90 5 approvals, too few to rely on" in said
    assert ("Without 1 timed by the server" in said, "Without 1 rubber stamp" in said) == (True, True)
    assert listed(get(manager, "list/", "figure=rubber_stamps&after=25&rule=code")) == 1
    unapproved = get(manager, "list/", "figure=approval_rate&only=misses")
    assert (listed(unapproved), "Not approved: 2" in unapproved) == (2, True)
    assert listed(get(manager, "list/", "figure=assigned&reviewer=senior")) == 1
    assert len(get(manager, "export.csv", "figure=rubber_stamps&only=1").splitlines()) == 1 + 2


def test_each_mark_of_a_chart_opens_what_it_counts(past, manager):
    pages = get(manager) + get(manager, "breakdowns/", "by=size") + get(manager, "breakdowns/", "by=hour")
    marks = re.findall(r'<a href="([^"]+)" tabindex="-1"[^>]*>\s*<title>[^<]*\(\d+ of (\d+);', pages)
    assert len(marks) == 3 + 2 + 4 + 3
    assert [listed(manager.http.get(html.unescape(link)).text) for link, _ in marks] == [
        int(n) for _, n in marks
    ]


def test_incidents_are_traced(past, manager):
    said = words(get(manager, "incidents/"))
    assert said.count("Raise the fare Serious Fares were wrong. coder code, money") == 2
    assert "senior after 2 s Rubber stamp 27 Oct 2025, 10:30" in said
    assert "docs-only Policy version 1 The policy, with no review" in said
    assert "buyer" not in said


@pytest.mark.parametrize(("full", "verdict"), [("caught", "holds"), ("missed", "unclear")])
def test_catches_against_receipts(team, manager, full, verdict):
    with Past(team) as past:
        for _ in range(5):
            past.drill(utc("10-25 10:00"), full)
            past.drill(utc("10-25 10:00"), "missed", unseen=1)
    assert f'data-proxy="{verdict}"' in get(manager, "drills/")


def test_a_reviewer_sees_only_their_own(team, other_team):
    junior, senior = team.add_person("junior", "reviewer"), team.add_person("senior", "reviewer", "manager")
    small_past(team)
    assert "1 of 3 approvals" in words(get(junior, query="whose=team"))
    queries = ["by=reviewer", *(f"figure={figure}" for figure in ("backlog", "auto_allowed", "expiries"))]
    seen = [get(junior, page) for page in PAGES] + [get(junior, p, q) for p in PAGES[2:6:3] for q in queries]
    assert [page for page in seen if "senior" in page or "Raise the fare" in page] == []
    get(junior, "list/", "reviewer=senior", 403)
    get(junior, "export.csv", "by=reviewer", 403)

    assert "2 of 6 approvals" in words(get(senior))
    assert "1 of 3 approvals" in words(get(senior, query="whose=mine"))
    assert "Raise the fare" in get(senior, "incidents/", "whose=mine")
    outsider = other_team.add_person("outsider", "manager")
    assert [page for page in PAGES if re.search("senior|coder|fare", get(outsider, page))] == []


def test_team_figures_name_nobody(team, manager):
    tired = simulate(
        0, period=WEEKEND, decisions=400, stamps=lambda row: row.reviewer == "data", turns=["data", "ops"]
    )
    junior = team.add_person("junior", "reviewer")
    with small_past(team) as past:
        past.replay(tired)
    assert "gather in data’s approvals" in get(manager)
    oversight.change(team.operator, {"team_figures_only": True})
    seen = [get(manager, page) for page in PAGES] + [get(manager, "breakdowns/", "by=reviewer")]
    assert [
        name for page in seen for name in re.findall(r"senior|junior|\bops\b|data’s|reviewer=d", page)
    ] == []
    for page, query in (
        ("list/", "reviewer=senior"),
        ("list/", "figure=assigned&reviewer=x"),
        (PAGES[-1], "by=reviewer"),
    ):
        assert "keeps to team figures" in get(manager, page, query, 403)
    assert "1 of 3 approvals" in words(get(junior))


def test_a_waiting_drill_is_real_work_to_a_reviewer_and_nothing_to_others(team, manager):
    both, now = team.add_person("senior", "reviewer", "manager"), timezone.now() - timedelta(hours=2.5)
    lists = [f"list/?figure={figure}" for figure in ("backlog", "assigned", "auto_allowed", "drills_caught")]

    def seen(person):
        return [
            words(person.http.get(f"/oversight/{page}").text) for page in (*PAGES[:-1], "?whose=mine", *lists)
        ]

    with Past(team) as past:
        past.proposal(now, effect="allow")
    before = seen(manager)
    with past:
        drill = past.practice(now, title="Round the fare")
        past.assign(drill, "senior")
        past.decide(drill, now, stamp=True, counted=False)
    assert seen(manager) == before
    as_drill = seen(both)

    with past:
        real = past.review(now, state="pending", title="Round the fare")
    drill.drill.delete()
    drill.purpose, drill.practice, drill.revision = "gate", None, real.revision
    drill.save()
    real.delete()
    assert seen(both) == as_drill
    assert "Round the fare" in as_drill[-4]


def test_text_stays_text(team, manager):
    with Past(team) as past:
        review = past.review(utc("10-25 10:00"), title=NASTY)
        past.incident(review, utc("10-25 11:00"), past.decide(review, utc("10-25 10:01")), description=NASTY)
    lists = [
        get(manager, "list/", query)
        for query in ("figure=expiries", "figure=auto_allowed", "rule=<img src=x>")
    ]
    for page in (get(manager), get(manager, "incidents/"), *lists):
        assert "&lt;img" in page
        assert [raw for raw in ("<img src=x", "\u202e", "\x1b") if raw in page] == []
    (row,) = csv.DictReader(io.StringIO(get(manager, "export.csv")))
    assert row["title"] == "'=<img src=x><U+202E><U+001B>[2J"


def test_bad_queries_get_a_page(past, manager):
    addresses = [
        *(f"{page}?days=-1&by=%00&figure=%ff&page=0&after=x" for page in PAGES),
        *(f"{page}?from=2000-01-01&to=9999-12-31&figure=escapes&receipt=full&by=size" for page in PAGES[1:]),
        "?days=36500",
        "list/?days=999999999&page=999999999&hour=99&size=&only",
        "list/?days=0&figure=auto_allowed&agent=%00&rule=%ed%a0%80",
        "list/?days=0&figure=expiries&position=1-5&after=3&by=hour",
        "list/?days=0&figure=rubber_stamps&position=26-35&after=3&route=x&period=y&self=z&measure=1",
        "list/?from=0001-01-01&to=9999-12-31&figure=backlog",
        "list/?from=2025-02-30&to=2025-01-01&figure=assigned&reviewer=%00",
    ]
    assert [each for each in addresses if manager.http.get(f"/oversight/{each}").status_code != 200] == []


def test_a_real_drill_counts_only_once_it_is_answered(team, agent, reviewer, manager, monkeypatch):
    monkeypatch.setattr(making, "CLEAN_SHARE", 0)
    past_work(agent, reviewer)
    before = report_of(team, Period.of_days(2, BERLIN)).to_json()
    drill = set_drill(team)
    assert report_of(team, Period.of_days(2, BERLIN)).to_json() == before
    title = practice.proposal_of(Review.objects.get(purpose="drill")).revision.title
    assert (
        title
        in team.add_person("both", "reviewer", "manager").http.get("/oversight/list/?figure=backlog").text
    )

    reviewer.decide(reviewer.opens(drill), "reject", ground="fault")
    after = report_of(team, Period.of_days(2, BERLIN)).to_json()
    assert [key for key in after["figures"] if after["figures"][key] != before["figures"][key]] == [
        "drills_caught"
    ]
    assert after["catch_rate_by_receipt"]["hurried"]["hits"] == 1
    assert KINDS[Drill.objects.get().fault] in manager.http.get("/oversight/drills/").text


def test_more_rows_take_no_more_queries(team, past):
    team.add_member("admin", "admin", "reviewer")
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="admin"))

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {client.get(f"/oversight/{page}?{DATES}").status_code for page in PAGES} == {200}
        return len(made)

    queries()  # The policy is read once, and then cached.
    few = queries()
    with past:
        past.replay(simulate(0, period=WEEKEND, decisions=200, incidents=lambda row: 0.2))
    assert queries() == few
