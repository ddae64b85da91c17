"""Keeps what the ledger's search finds a proposal by: its targets, paths and rules."""

import hashlib
import json
from collections.abc import Iterable
from uuid import UUID

from django.db import connection

from approvals.connectors.model import Json
from approvals.proposals.judging import rule_names
from approvals.proposals.models import Action, Proposal, Revision, Term
from approvals.runtime import rows

DEEPEST_FOLDER = 12  # Or one absurd path would cost thousands of rows.
# One statement however many paths there are, which `bulk_create` isn't on SQLite.
_INSERT = (
    f'INSERT INTO {Term._meta.db_table} ("key", subject, revision, is_path) '
    "SELECT CAST(given.key AS bigint), %s, %s, given.value = 'path' FROM {} AS given "
    "WHERE true ON CONFLICT DO NOTHING"
)
_PAIRS = {"sqlite": "json_each(%s)", "postgresql": "json_each_text(%s::json)"}


def key_of(workspace_id: UUID, facet: str, value: object) -> int:
    """A hash, since a path can be longer than an index allows."""
    named = f"{workspace_id} {facet} {value}".encode(errors="replace")
    return int.from_bytes(hashlib.sha256(named).digest()[:8], signed=True)


def add_revision(proposal: Proposal, actions: Iterable[Action]) -> None:
    """For the current revision, once it is judged."""
    revision = proposal.revision
    facets: dict[str, Iterable[object]] = {
        "target": [action.target_id for action in actions if action.target_id],
        "rule": rule_names(proposal.verdict),
    }
    if revision.paths:
        _add(proposal, **facets, path=_with_folders(revision.paths.split("\n")))
        return
    subject = proposal.subject
    for key in _keys(proposal, **facets):  # So few can wait for the rest of their batch.
        rows.create(Term, key=key, subject=subject, revision=revision.number, is_path=False)


def add_rules(proposal: Proposal, *, earlier: Json) -> None:
    """For one whose verdict may have changed. Nearly always the rules are the same, and nothing is written."""
    if new := set(rule_names(proposal.verdict)).difference(rule_names(earlier)):
        _add(proposal, rule=new)


def forget_paths(revision: Revision) -> None:
    """For erasure, in its transaction: a hash would still confirm a guess at a path."""
    subject = f"proposal:{revision.proposal_id}"
    Term.objects.filter(subject=subject, revision=revision.number, is_path=True).delete()


def _with_folders(paths: Iterable[str]) -> set[str]:
    found = set[str]()
    for path in paths:
        parts = path.split("/", DEEPEST_FOLDER)
        found |= {"/".join(parts[: depth + 1]) for depth in range(len(parts))}
    return found - {""}


def _keys(proposal: Proposal, **facets: Iterable[object]) -> dict[int, str]:
    workspace_id = proposal.workspace_id
    return {key_of(workspace_id, facet, value): facet for facet, values in facets.items() for value in values}


def _add(proposal: Proposal, **facets: Iterable[object]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            _INSERT.format(_PAIRS[connection.vendor]),
            [proposal.subject, proposal.revision.number, json.dumps(_keys(proposal, **facets))],
        )
