"""The pages that are timed."""

import re
from typing import NamedTuple

from benchmarks.growth import mix
from benchmarks.growth.sites import Invalid, Site

_ROW, _ENTRY, _LISTED = '<li data-id="', 'href="/ledger/entries/', '<a href="/proposals/'
_AGENT = mix.AGENTS[1]


class Page(NamedTuple):
    name: str
    path: str
    shows: str  # It must hold this text,
    least: int = 1  # so many times, at both sizes.


def pages(site: Site) -> list[Page]:
    ids, history, listed = site.seeded, "/?show=history", "/oversight/list/?figure="
    agent = _found(site, "/agents/", rf'href="/agents/([0-9a-f-]+)/"[^>]*>{_AGENT}<')
    newest = int(_found(site, "/ledger/", rf"{_ENTRY}(\d+)"))
    month = _found(site, "/oversight/", r"from=(\d{4}-\d\d-\d\d)")
    return [
        Page("Queue", "/", _ROW, 50),
        Page("Queue, searched", "/?q=weekly", _ROW, 50),
        Page("Queue, with the agent", "/?show=agent", _ROW, mix.SENT_BACK),
        Page("History", history, _ROW, 50),
        Page("History, page 100", f"{history}&page=100", _ROW, 50),
        Page("History of an agent", f"{history}&agent={_AGENT}", _ROW, 50),
        Page("History of a rare agent", f"{history}&agent={mix.RARE}", _ROW, 50),
        Page("History of a target", f"{history}&target=shop", _ROW, 50),
        Page("History of a rare target", f"{history}&target={mix.RARE_TARGET}", _ROW, 50),
        Page("History, risky only", f"{history}&risk=1", _ROW),
        Page("History, riskiest first", f"{history}&order=risk", _ROW, 50),
        Page("History, largest first", f"{history}&order=largest", _ROW, 50),
        Page("History, a common word", f"{history}&q=refund", _ROW, 50),
        Page("History, a rare word", f"{history}&q={mix.RARE_WORD}", _ROW, 50),
        Page("History, an id", f"{history}&q={ids['called'][:8]}", _ROW),
        Page("Review page, waiting", f"/proposals/{ids['waiting']}/", 'name="digest"'),
        Page("Review page, applied", f"/proposals/{ids['applied']}/", "marked it applied"),
        Page("Review page, a call", f"/proposals/{ids['called']}/", "reported the result"),
        Page("Provenance", f"/proposals/{ids['applied']}/provenance/", "packet"),
        Page("Worker", "/worker/", "<h1"),
        Page("Ledger", "/ledger/", _ENTRY, 50),
        Page("Ledger, halfway down", f"/ledger/?before={newest // 2}", _ENTRY, 50),
        Page("Ledger, a common filter", f"/ledger/?agent={_AGENT}", _ENTRY, 50),
        Page("Ledger, two common filters", f"/ledger/?agent={_AGENT}&rule=reading", _ENTRY, 50),
        Page("Ledger, a person and a path", f"/ledger/?person={mix.REVIEWERS[0]}&path=src", _ENTRY, 40),
        Page("Ledger, a rare filter", f"/ledger/?target={mix.RARE_TARGET}", _ENTRY, 50),
        Page("Ledger, the last 90 days", f"/ledger/?since={month}", _ENTRY, 50),
        Page("Ledger, two that never meet", "/ledger/?rule=reading&target=shop", "<form"),
        Page("Dashboard", "/oversight/", 'data-figure="', 10),
        Page("Dashboard, all time", "/oversight/?days=0", 'data-figure="', 10),
        Page("Dashboard, trends", "/oversight/trends/", "<figure", 8),
        Page("Dashboard, by rule", "/oversight/breakdowns/?by=rule", "rule=mail"),
        Page("Dashboard, by agent", "/oversight/breakdowns/?by=agent", f"agent={_AGENT}"),
        Page("Dashboard, by hour", "/oversight/breakdowns/?by=hour", "hour=12"),
        Page("Dashboard, drills", "/oversight/drills/", 'data-figure="', 2),
        Page("Dashboard, incidents", "/oversight/incidents/", 'data-figure="', 2),
        Page("List of decisions", f"{listed}decisions", _LISTED, 50),
        Page("List, by rule, page 2", f"{listed}rubber_stamps&rule=mail&page=2", _LISTED, 20),
        Page("List of auto-allowed", f"{listed}auto_allowed", _LISTED, 50),
        Page("List of the backlog", f"{listed}backlog", _LISTED, 50),
        Page("Agents", "/agents/", _AGENT),
        Page("An agent", f"/agents/{agent}/", "actions left"),
        Page("Trust ladder", "/trust/", mix.TRUSTED),
        Page("Trust, an agent's lane", f"/trust/agents/{agent}/?lane=tests", "/proposals/", 3),
        Page("Trust scorecard", "/oversight/trust/", 'data-figure="saved"'),
        Page("API, proposals", "/api/v1/proposals?limit=50", '"digest"', 50),
        Page("API, pending proposals", "/api/v1/proposals?state=pending", '"digest"', 5),
        Page("API, events", "/api/v1/events?limit=50", '"kind"', 50),
    ]


def _found(site: Site, path: str, pattern: str) -> str:
    found = re.search(pattern, site.visit(path)[0].text)
    if found is None:
        raise Invalid(f"{path} lacks {pattern}.")
    return found[1]
