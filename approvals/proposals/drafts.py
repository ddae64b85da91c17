"""A revision before it is stored: its previewed actions, its digest and its totals."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

from django.utils.functional import cached_property

from approvals.accounts.models import Target
from approvals.accounts.scope import Reaching
from approvals.connectors.model import Json
from approvals.connectors.registry import connectors
from approvals.diffs.hidden import is_plain
from approvals.diffs.severity import severity
from approvals.diffs.visible import find_hidden
from approvals.proposals import previews, runs
from approvals.proposals.models import Action, Proposal, Revision
from approvals.runtime.lookups import Lookup
from approvals.runtime.text import one_line
from ledger import canonical
from ledger.models import Content

DIGEST_VERSION = 1
_CONTENTS = Lookup(Content.objects.all, "reference")


@dataclass(frozen=True)
class DraftAction:
    type: str
    target: Target | None  # None if the agent runs it.
    args: Json
    preview: Json  # As `previews.pack` gives it.
    undoes: Action | None = None
    id: UUID | None = None  # Of its row, once it has one.

    @classmethod
    def of(cls, action: Action) -> Self:
        return cls(
            action.type, action.target, kept(action, "args"), action.preview.value, action.undoes, action.id
        )

    @property
    def target_name(self) -> str | None:
        return self.target.name if self.target else None

    @cached_property
    def reaching(self) -> Reaching:
        # Whoever may do a thing may ask to take it back.
        return reaching_of((self.undoes or self).type, self.target_name, self.args)

    @property
    def money(self) -> tuple[int, str]:
        """What it would spend, in minor units."""
        facts = self.preview.get("facts", {}) if self.type == "spend.request" else {}
        return facts.get("amount", 0), facts.get("currency", "")


@dataclass(frozen=True)
class Draft:
    claim: Json
    actions: list[DraftAction]
    blobs: dict[str, bytes] = field(default_factory=dict)
    behind: bool = False
    by_person: bool = False  # An undo that a person asked for.

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        revision = proposal.revision
        actions = [DraftAction.of(action) for action in revision.ordered_actions]
        return cls(kept(revision, "claim"), actions, by_person=proposal.asked_by_id is not None)

    def worked_out(self) -> Self:
        """With all that can be known ahead of the workspace's turn."""
        _ = self.digest, self.summary
        return self

    @cached_property
    def digest(self) -> str:
        return digest(self.actions)

    @cached_property
    def claim_warnings(self) -> list[Json]:
        return claim_warnings(self.claim)

    @cached_property
    def summary(self) -> Json:
        stored = [action.preview for action in self.actions]
        files = [file for preview in stored for file in preview["files"]]
        return {
            "types": sorted({action.type for action in self.actions}),
            "targets": sorted({action.reaching.place for action in self.actions}),
            "alarms": runs.alarms(self.claim["run"]),
            "files": len(files),
            "kinds": {
                kind: sum(f["kind"] == kind for f in files) for kind in sorted({f["kind"] for f in files})
            },
            **{total: sum(file[total] for file in files) for total in ("added", "removed")},
            "words": sum(file["words"] for file in files) + sum(map(_words, stored)),
            "effects": [preview["summary"] for preview in stored if "summary" in preview],
            "warnings": list(
                dict.fromkeys(warning["code"] for warning in _ranked(self.claim_warnings, stored))
            ),
        }


def kept(row: Action | Revision, name: str) -> Json:
    """The value of one of its contents, without the ORM's slow way of fetching that."""
    if name not in row._state.fields_cache and (content := _CONTENTS.first(getattr(row, f"{name}_id"))):
        row._state.fields_cache[name] = content
    value: Json = getattr(row, name).value
    return value


def copies(draft: Draft) -> Json:
    """What a revision holds of its draft, for listing, sorting and searching."""
    summary = draft.summary
    return {
        "digest": draft.digest,
        "title": draft.claim["title"],
        "paths": "\n".join(path for action in draft.actions for path in previews.paths_of(action.preview)),
        "summary": summary,
        "changed_lines": summary["added"] + summary["removed"],
        "risk": max(map(severity, summary["warnings"]), default=0),
    }


def as_recorded(actions: Sequence[Action]) -> list[Json]:
    """How a revision's entry names its actions."""
    return [
        {
            "type": a.type,
            "target": a.target_id and f"target:{a.target_id}",
            "args": a.args_id,
            "preview": a.preview_id,
        }
        for a in actions
    ]


def target_of(action: Action | DraftAction) -> Target:
    assert action.target, "An action that its agent runs never reaches a connector."
    return action.target


def reaching_of(action_type: str, target: str | None, args: Json) -> Reaching:
    if target is not None:
        return Reaching(action_type, target)
    return Reaching(action_type, tool=args.get("tool"), space=args.get("space"))


def lane_of(target: Target) -> str:
    """Names what takes one action at a time, such as a branch, whichever of a workspace's targets lead to it."""
    place = connectors()[target.kind].lane(target.settings) if target.kind in connectors() else None
    named = [str(target.workspace_id), target.kind, place or str(target.id)]
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:32]


def digest(actions: Sequence[DraftAction]) -> str:
    """Names the effect and nothing else. docs/ledger-format.md gives the format."""
    described = [
        {
            "type": action.type,
            "target": action.target_name,
            "address": action.preview["address"],
            "content": _content(action.preview),
            **_fields_and_payload(action.preview),
        }
        for action in actions
    ]
    return (
        "sha256:" + hashlib.sha256(canonical.dumps({"v": DIGEST_VERSION, "actions": described})).hexdigest()
    )


def _fields_and_payload(preview: Json) -> Json:
    fields = [{key: f[key] for key in ("label", "before", "after")} for f in preview.get("fields", ())]
    return {name: part for name, part in (("fields", fields), ("payload", preview.get("payload"))) if part}


def _words(preview: Json) -> int:
    changed = (field for field in preview.get("fields", ()) if field["before"] != field["after"])
    return sum(len((field[side] or "").split()) for field in changed for side in ("before", "after"))


def _content(preview: Json) -> list[Json]:
    def side(file: Json | None) -> Json | None:
        return {"mode": file["mode"], "sha256": file["sha256"]} if file else None

    edits = []
    for file in preview["files"]:
        before = side(file["before"])
        if file["kind"] == "renamed":
            edits.append({"path": file["old_path"], "before": before, "after": None})
            before = None
        edits.append({"path": file["path"], "before": before, "after": side(file["after"])})
    return sorted(edits, key=lambda edit: edit["path"])


def own_claim(title: str, justification: str) -> Json:
    """For a proposal that Foureyes draws up."""
    empty: Json = {"plan": [], "metadata": {}, "run": None, "provenance": None}
    return {"title": one_line(title, 300), "justification": justification, **empty}


def claim_warnings(claim: Json) -> list[Json]:
    if is_plain("\n".join([claim["title"], claim["justification"], *claim["plan"]])):
        return []
    texts = {
        "title": claim["title"],
        "justification": claim["justification"],
        "plan": "\n".join(claim["plan"]),
    }
    found = (notice for where, text in texts.items() for notice in find_hidden(text, where=f"the {where}"))
    return [previews.pack_notice(notice) for notice in found]


def warnings(claim: Json, stored: Sequence[Json]) -> list[Json]:
    """All of a revision's warnings, gravest first, each with the position of its action."""
    return _ranked(claim_warnings(claim), stored)


def _ranked(of_claim: Sequence[Json], stored: Sequence[Json]) -> list[Json]:
    found = [{**warning, "action": None} for warning in of_claim]
    for position, preview in enumerate(stored):
        found += [{**warning, "action": position} for warning in previews.warnings_of(preview)]
    return sorted(found, key=lambda warning: -severity(warning["code"]))
