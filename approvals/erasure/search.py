"""Finds what holds a text. Rows are compared here, so the text reaches no query, and no log of queries."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.db.models import QuerySet

from approvals.accounts.actors import Admin
from approvals.accounts.models import Role
from approvals.commits.models import Claim
from approvals.erasure import contents, files, stand_ins
from approvals.fatigue.models import Drill
from approvals.proposals.models import Blob, Submission
from approvals.runtime.errors import Problem
from approvals.runtime.sifting import sifted
from approvals.runtime.text import unstorable
from ledger import audit, quick_json
from ledger.models import Content, Log

SHORTEST, LONGEST = 4, 20_000
_PAGE = 100
_PLACES = {
    "args": "arguments",
    "result": "provenance",
    "report": "incident",
    "practice": "preview",
    "key": "preview",
}


@dataclass(frozen=True)
class Hit:
    subject: str  # As the ledger names it.
    places: list[str]

    @property
    def proposal_id(self) -> str | None:
        return self.subject.removeprefix("proposal:") if self.subject.startswith("proposal:") else None


class _Sought:
    """The text as it stands in a file, in JSON and in a stored path, whatever the case of its ASCII letters."""

    def __init__(self, text: str) -> None:
        lines = {text, text.replace("\n", "\r\n")}
        forms = {*lines, quote(text), *(json.dumps(each, ensure_ascii=False)[1:-1] for each in lines)}
        self._forms = [form.encode().lower() for form in forms]

    def is_in(self, data: bytes | memoryview | str) -> bool:
        lower = (data.encode() if isinstance(data, str) else bytes(data)).lower()
        return any(form in lower for form in self._forms)


def find(by: Admin, text: str) -> list[Hit]:
    by.require(Role.ADMIN)
    text = text.strip().replace("\r\n", "\n")
    if unstorable(text) or not SHORTEST <= len(text) <= LONGEST:
        raise Problem("bad_text", f"Give {SHORTEST} to {LONGEST:,} characters to look for.", field="text")
    sought, workspace_id, found = _Sought(text), by.workspace_id, defaultdict[str, set[str]](set)

    stored = _scan(Content.objects.filter(log=workspace_id), "raw")
    holding = {reference for reference, raw in stored if sought.is_in(raw)}
    for subject, reference, key in _naming(workspace_id) if holding else ():
        if reference in holding:
            found[subject].add(_place(sought, reference, key))
    blobs = _scan(Blob.objects.filter(sifted(workspace=workspace_id)), "sha256", "data")
    for id in files.holder_ids(workspace_id, {sha256 for _, sha256, data in blobs if sought.is_in(data)}):
        found[f"proposal:{id}"].add("file")
    for rows in (
        _scan(Submission.objects.filter(sifted(agent__workspace=workspace_id)), "revision__proposal", "key"),
        _scan(Claim.objects.filter(sifted(proposal__workspace=workspace_id)), "proposal", "key", "call"),
    ):
        for _, id, *names in rows:
            if any(map(sought.is_in, names)):
                found[f"proposal:{id}"].add("request")
    return [Hit(subject, sorted(places)) for subject, places in found.items()]


def _naming(workspace_id: UUID) -> Iterator[tuple[str, str, str]]:
    """Each reference, with its subject and its key. A drill counts as the work that it was made from."""
    sources = {}
    drills = Drill.objects.filter(workspace=workspace_id, review__isnull=False)
    for _, id, source, shown in _scan(
        drills, "review__subject_id", "source__proposal", "review__practice__raw"
    ):
        subject = sources[f"drill:{id}"] = f"proposal:{source}"
        yield from ((subject, *named) for named in contents.named_in(json.loads(bytes(shown))))
    for page in audit.pages(Log.objects.get(id=workspace_id)):
        for entry in page:
            yield from (
                (sources.get(entry.subject, entry.subject), *named) for named in contents.named_by(entry)
            )


def _place(sought: _Sought, reference: str, key: str) -> str:
    if key == "claim":
        rest = stand_ins.claim_without_provenance(Content.objects.get(pk=reference).value)
        return "claim" if sought.is_in(quick_json.dumps(rest)) else "provenance"
    return _PLACES.get(key, key)


def _scan(rows: QuerySet[Any], *fields: str) -> Iterator[tuple[Any, ...]]:
    """A page at a time, so that memory stays flat. Filters are sifted, or each page would sort them all."""
    ordered = rows.order_by("pk").values_list("pk", *fields)
    page = list(ordered[:_PAGE])
    while page:
        yield from page
        page = list(ordered.filter(pk__gt=page[-1][0])[:_PAGE])
