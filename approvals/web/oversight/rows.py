"""Adds to one page of a list what the figures have no use for: titles, links and receipts."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db.models import F

from approvals.fatigue import loading
from approvals.fatigue.export import title_of
from approvals.proposals.models import Decision, Incident, Review
from approvals.web.oversight.asking import Asked
from approvals.web.paging import Sliceable
from ledger import quick_json

_MOST_TOLD = 200  # Characters of an incident's description.


def of_decisions(asked: Asked, ids: list[UUID]) -> list[dict[str, Any]]:
    """The latest first. The ids are the viewpoint's own, and a filter on its workspace would mislead SQLite."""
    decisions, name_of = Decision.objects.filter(pk__in=ids), asked.viewpoint.name_of
    found, rows = decisions.select_related("review__revision", "review__practice").in_bulk(), []
    for row in reversed(list(loading.decisions(decisions, asked.report.period.zone))):
        decision = found[UUID(row.id)]
        row = row._replace(reviewer=name_of("reviewer", row.reviewer), agent=name_of("agent", row.agent))
        review = decision.review
        # Only an ended one can have been replaced, and a waiting drill's link must look like any other.
        ended = review.closed_at and review.purpose == Review.Purpose.GATE
        query = f"?revision={review.revision.number}" if ended and review.revision else ""
        rows.append(
            {"row": row, "decision": decision, "title": _title(review), "link": review.get_path() + query}
        )
    return rows


def of_reviews(asked: Asked, ids: list[UUID]) -> list[dict[str, Any]]:
    found = Review.objects.select_related("revision", "practice", "agent").in_bulk(ids)
    return [
        {"review": review, "title": _title(review), "ending": review.ending.replace("_", " ")}
        for review in (found[id] for id in ids)
        if review.workspace_id == asked.member.workspace_id
    ]


def incidents(asked: Asked) -> Sliceable:
    """Only what their list shows: building whole rows would take half of the page's time."""
    found = asked.viewpoint.incidents(asked.report.period).order_by("-created_at")
    own = ("id", "proposal", "severity", "effect", "rules", "policy_version", "created_at")
    joined = {"title": F("proposal__current__title"), "by": F("agent__name"), "raw": F("report__raw")}
    rows: Sliceable = found.values(*own, **joined)
    return rows


def of_incidents(asked: Asked, found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    approvals, person = defaultdict(list), asked.viewpoint.person
    links = Incident.approvals.through.objects.filter(incident__in=[row["id"] for row in found])
    shown = ("incident", "decision__user__username", "decision__active_ms", "decision__rubber_stamp")
    for id, name, *rest in links.order_by("decision__created_at").values_list(*shown):
        if person is None or name == person.username:
            approvals[id].append((name if asked.viewpoint.names_people else "A reviewer", *rest))
    for row in found:
        told = quick_json.loads(bytes(row["raw"]))["description"]
        row["description"] = told if len(told) <= _MOST_TOLD else told[: _MOST_TOLD - 1] + "…"
        row["approvals"], row["path"] = approvals[row["id"]], f"/proposals/{row['proposal']}/"
        row["rules"], row["policy"] = (
            ", ".join(row["rules"]) or "–",
            f"Policy version {row['policy_version']}",
        )
    return found


def _title(review: Review) -> str:
    return title_of(review.practice) if review.practice else review.revision.title if review.revision else ""
