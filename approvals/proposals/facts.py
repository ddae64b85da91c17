"""What policy is told of each action. docs/facts.md describes each fact."""

from approvals.accounts import declarations
from approvals.accounts.models import Agent, Target
from approvals.connectors.model import Json
from approvals.connectors.registry import described
from approvals.policy.facts import empty, group_of
from approvals.policy.model import Facts
from approvals.proposals import budgets, previews, pulls, runs
from approvals.proposals.drafts import Draft, DraftAction, target_of

_NO_TARGET = empty("target")


def circumstances(agent: Agent, task: Json, draft: Draft) -> Json:
    """The facts that can change while a draft stays the same. A revision keeps them, for replay."""
    lefts = budgets.left_before(draft.actions)
    return {
        "agent": of_agent(agent),
        "task": task,
        "set_up": declarations.set_up_of(agent),
        "actions": [
            {"target": of_target(action.target), "own": _changing(action, left)}
            for action, left in zip(draft.actions, lefts, strict=True)
        ],
    }


def of_agent(agent: Agent) -> Json:
    return {"name": agent.name, "owner": agent.owner.username, "rung": agent.rung}


def of_target(target: Target | None) -> Json:
    if target is None:
        return dict(_NO_TARGET)
    told = {**described(target.kind, target.settings), "name": target.name, "kind": target.kind}
    return {name: told.get(name, plain) for name, plain in _NO_TARGET.items()}


def gather(draft: Draft, around: Json) -> list[Facts]:
    summary = draft.summary
    claimed = [warning["code"] for warning in draft.claim_warnings]
    shared = {
        "agent": around["agent"],
        "task": around["task"],
        "proposal": {
            "actions": len(draft.actions),
            "files": summary["files"],
            "added_lines": summary["added"],
            "removed_lines": summary["removed"],
            "is_undo": any(action.undoes for action in draft.actions),
        },
        "run": runs.facts(draft.claim["run"]),
    }
    return [
        {
            **shared,
            "action": {
                "type": action.type,
                "target": action.target_name or "",
                "args": action.args,
                "can_be_undone": "undo" in action.preview,
            },
            "target": its["target"],
            # Or a rule that allows some paths would allow any tool that names one.
            "change": _change(action.preview, claimed) | ({"paths": []} if action.target is None else {}),
            group_of(action.type): _of_its_kind(action) | its["own"],
        }
        for action, its in zip(draft.actions, around["actions"], strict=True)
    ]


def _change(stored: Json, claimed: list[str]) -> Json:
    files = stored["files"]

    def paths_with(code: str) -> list[str]:
        warned = (file for file in files if any(warning["code"] == code for warning in file["warnings"]))
        return sorted(previews.path_text(file["path"]) for file in warned)

    deleted = sorted(previews.path_text(file["path"]) for file in files if file["kind"] == "deleted")
    return {
        "paths": previews.paths_of(stored),
        "deleted_paths": deleted,
        "dependency_paths": paths_with("dependency-file"),
        "ci_paths": paths_with("ci-file"),
        "secret_paths": paths_with("secret"),
        "files": len(files),
        "deleted_files": len(deleted),
        "renamed_files": sum(file["kind"] == "renamed" for file in files),
        "added_lines": sum(file["added"] for file in files),
        "removed_lines": sum(file["removed"] for file in files),
        "bytes": sum(file["after"]["size"] for file in files if file["after"]),
        "warnings": sorted({*claimed, *(warning["code"] for warning in previews.warnings_of(stored))}),
    }


def _of_its_kind(action: DraftAction) -> Json:
    facts: Json = action.preview.get("facts", {})
    return facts | {"input": action.preview["payload"]["input"]} if action.type == "tool.call" else facts


def _changing(action: DraftAction, budget_left: int | None) -> Json:
    if group_of(action.type) == "spend":
        return {"has_budget": budget_left is not None, "budget_left": budget_left or 0}
    if group_of(action.type) == "pr":
        pull = pulls.find(target_of(action), pulls.number_in(action.preview))
        head = action.preview.get("payload", {}).get("head")
        return {"approved": bool(pull and pull.head == head and pulls.is_approved_to_merge(pull))}
    return {}
