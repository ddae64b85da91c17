"""Rows as the API's answers."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.http import HttpRequest

from approvals.accounts.models import Target, Token, User
from approvals.accounts.scope import Reaching
from approvals.accounts.targets import targets_of
from approvals.accounts.tools import tools_of
from approvals.api import answers
from approvals.commits import claims
from approvals.commits.models import Claim
from approvals.connectors.model import Json
from approvals.connectors.registry import connector_for, described, offered
from approvals.proposals import agent_run, drafts, integrity, previews, pulls, selectors
from approvals.proposals.comments import LineComment
from approvals.proposals.drafts import Draft
from approvals.proposals.judging import Judgement
from approvals.proposals.models import Action, Decision, Event, Proposal
from approvals.runtime import batch
from approvals.runtime.http import server_address


def targets(token: Token) -> answers.Targets:
    shown = (_target(token, row) for row in targets_of(token.workspace_id))
    return answers.Targets(
        targets=[target for target in shown if target.actions],
        actions=[
            answers.ActionType(type=name, args_schema=schema.model_json_schema())
            for name, schema in agent_run.SCHEMAS.items()
            if token.covers(Reaching(name))
        ],
        tools=[
            answers.Tool(name=tool.name, description=tool.description, input_schema=json.loads(tool.schema))
            for tool in tools_of(token.workspace_id)
            if token.covers(Reaching("tool.call", tool=tool.name))
        ],
    )


def claim(row: Claim) -> answers.Claim:
    revision = row.proposal.revision
    (action,) = revision.ordered_actions
    return answers.Claim(
        id=row.proposal_id,
        state=row.proposal.state,
        revision=revision.number,
        digest=revision.digest,
        type=action.type,
        args=action.preview.value["payload"],
        report_by=row.report_by,
    )


def _target(token: Token, row: Target) -> answers.Target:
    actions = [
        answers.ActionType(type=name, args_schema=connector_for(row.kind).actions[name].model_json_schema())
        for name in offered(row.kind, row.settings)
        if token.covers(Reaching(name, row.name))
    ]
    return answers.Target(
        name=row.name, kind=row.kind, details=described(row.kind, row.settings), actions=actions
    )


@contextmanager
def all_of(rows: Sequence[Proposal]) -> Iterator[None]:
    """Inside this, showing these proposals takes as many queries as showing one."""
    with batch.opened():
        if rows:
            selectors.preload_details(rows)
            claims.preload_claims(rows)
            integrity.sign_together(rows)
        yield


def proposal(request: HttpRequest, row: Proposal, report: Json | None = None) -> answers.Proposal:
    revision = row.revision
    claim, actions = revision.claim.value, revision.ordered_actions
    editor = _editor(row)
    return answers.Proposal(
        id=row.id,
        state=row.state,
        explanation=row.explanation,
        revision=revision.number,
        digest=revision.digest,
        url=server_address(request) + row.get_path(),
        title=revision.title,
        task=revision.task.name,
        verdict=answers.Verdict(**row.verdict),
        warnings=_warnings(claim, [action.preview.value for action in actions]),
        decisions=[_decision(decision) for decision in selectors.list_decisions(row)],
        actions=[
            answers.Action(
                type=action.type,
                target=action.target.name if action.target else None,
                preview=_preview(action.preview.value),
                state=action.state,
                outcome=report or action.outcome,
                args=action.args.value if editor and action.preview.value.get("fields") else None,
                pull_request=_pull_request(action),
            )
            for action in actions
        ],
        agent_run=row.agent_run,
        claimed_for=claims.claimed_for(row),
        edited_by=editor,
        undoes=row.undoes_id,
        follows=row.follows_id,
        erased=row.erased or None,
        metadata=claim["metadata"],
        created_at=row.created_at,
        expires_at=row.expires_at,
        checkpoint=integrity.checkpoint_for(row),
    )


def dry_run(draft: Draft, judgement: Judgement) -> answers.DryRun:
    return answers.DryRun(
        dry_run=True,
        digest=draft.digest,
        verdict=answers.Verdict(**judgement.to_json()),
        warnings=_warnings(draft.claim, [action.preview for action in draft.actions]),
        actions=[
            answers.PreviewedAction(
                type=action.type, target=action.target_name, preview=_preview(action.preview)
            )
            for action in draft.actions
        ],
    )


def event(row: Event) -> answers.Event:
    return answers.Event(
        cursor=str(row.position),
        time=row.time,
        kind=row.kind,
        proposal=row.proposal_id,
        revision=row.revision,
        state=row.state,
    )


def _editor(row: Proposal) -> str | None:
    kind, _, id = row.revision.author.partition(":")
    return User.objects.get(pk=id).username if kind == "person" and row.is_agents_own else None


def _pull_request(action: Action) -> answers.PullRequest | None:
    pull = pulls.of_action(action)
    if pull is None:
        return None
    return answers.PullRequest(
        number=pull.number,
        url=pull.url,
        state=pull.state,
        head=pull.head,
        verdict=pull.verdict,
        checks=pull.checks,
        merge_commit=pull.merge_commit or None,
        merge=pull.merge_id,
        obstacle=pull.obstacle or None,
    )


def _decision(row: Decision) -> answers.Decision:
    assert row.review.revision
    return answers.Decision(
        decision=row.choice,
        ground=row.ground or None,
        reviewer=row.user.username,
        alone=row.alone,
        counted=row.counted,
        revision=row.review.revision.number,
        digest=row.digest,
        comment=row.comment,
        line_comments=[LineComment(**comment) for comment in row.line_comments],
        decided_at=row.created_at,
    )


def _warnings(claim: Json, stored: list[Json]) -> list[answers.Warning]:
    return [answers.Warning(**_with_plain_paths(warning)) for warning in drafts.warnings(claim, stored)]


def _preview(stored: Json) -> answers.Preview:
    files = [answers.File(**_with_plain_paths(file)) for file in stored["files"]]
    # Not its fields: a dry run would read a target's records with no verdict on the reading.
    base = stored["context"].get("base") if files else None
    return answers.Preview(base=base, files=files, summary=stored.get("summary", ""), undo=stored.get("undo"))


def _with_plain_paths(item: Json) -> dict[str, Any]:
    return item | {key: previews.path_text(item[key]) for key in ("path", "old_path") if item.get(key)}
