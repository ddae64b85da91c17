"""`foureyes propose`, `status` and `undo`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandbox_bridge.actions import Action, git_change
from sandbox_bridge.answers import ActionResult, Proposal
from sandbox_bridge.client import Client
from sandbox_bridge.errors import FoureyesError
from sandbox_bridge.results import read_object, run_check
from sandbox_bridge.terminal import plain
from sandbox_bridge.worktree import worktree_change

_DECISIONS = {"approve": "approved", "request_changes": "asked for changes", "reject": "rejected it"}
_VERDICTS = {"none": "no check has reported", "passed": "its checks passed", "failed": "its checks failed"}


def propose(options: Namespace) -> int:
    with Client() as client:
        if options.from_run:
            from sandbox_bridge.sandbox.handover import from_run

            return _report(client, from_run(client, options), options)
        action = _action(client, options)
        example = '{"command": ["pytest"], "exit_code": 0}'
        run = read_object(_read(options.run), options.run, example) if options.run else None
        claim = {
            "title": options.title,
            "justification": options.why,
            "plan": options.plan,
            "run": _check(options.check) if options.check else run,
        }
        if options.revise:
            proposal = client.revise(client.get(options.revise), actions=[action], **claim)
        else:
            proposal = client.propose(actions=[action], **claim)
        return _report(client, proposal, options)


def status(options: Namespace) -> int:
    with Client() as client:
        return _report(client, client.get(options.id), options)


def undo(options: Namespace) -> int:
    with Client() as client:
        return _report(client, client.undo(options.id, justification=options.why), options)


def _check(command: str) -> dict[str, Any]:
    """Its output goes to the reviewer, so without a word here its caller would wait on a failure unawares."""
    run = run_check(command)
    if run["exit_code"]:
        last = (run["stderr"].strip() or run["stdout"].strip()).rpartition("\n")[2][:200]
        said = f"The check exited {run['exit_code']}, and is sent as failed. {last}"
        print(plain(said.rstrip()), file=sys.stderr, flush=True)
    return run


def _action(client: Client, options: Namespace) -> Action:
    if options.action:
        args = read_object(_read(options.args), options.args, '{"channel": "#general", "text": "Hello"}')
        return Action(options.action, options.target, args)
    if options.patch:
        return git_change(
            options.target, _read(options.patch), base=options.base, pull_request=options.pull_request
        )
    return worktree_change(client, options.target, base=options.base, pull_request=options.pull_request)


def exit_code(proposal: Proposal, *, waited: bool, checked: bool = False) -> int:
    if checked and (verdicts := _verdicts(proposal) - {"passed"}):
        return 4 if "failed" in verdicts else 5
    if proposal.applied or (proposal.state in ("pending", "approved", "applying") and not waited):
        return 0
    if proposal.state in ("denied", "rejected"):
        return 3
    return 4 if proposal.needs_revision else 5


def _verdicts(proposal: Proposal) -> set[str]:
    """Checks no longer matter once a pull request is merged, or to the undo that closed it."""
    pulls = (action.pull_request for action in proposal.actions if action.type != "pr.close")
    return {pull.verdict for pull in pulls if pull and pull.state != "merged"}


def await_outcome(
    client: Client, proposal: Proposal, *, wait: bool, timeout: float | None, checks: bool = False
) -> Proposal:
    if not (checks or (wait and proposal.in_progress)):
        return proposal
    print(plain(f"Waiting for proposal {proposal.id}: {proposal.url}"), file=sys.stderr, flush=True)
    return (client.wait_for_checks if checks else client.wait)(proposal, timeout=timeout)


def describe(proposal: Proposal) -> None:
    print("\n".join(map(plain, _describe(proposal))))


def _report(client: Client, proposal: Proposal, options: Namespace) -> int:
    checks = options.wait_checks
    proposal = await_outcome(client, proposal, wait=options.wait, timeout=options.timeout, checks=checks)
    if options.json:
        print(json.dumps(proposal.raw))
    else:
        describe(proposal)
    return exit_code(proposal, waited=options.wait or checks, checked=checks)


def _describe(proposal: Proposal) -> Iterator[str]:
    yield f"{proposal.state}: {proposal.title} (revision {proposal.revision})"
    yield f"  id: {proposal.id}"
    yield f"  page: {proposal.url}"
    if proposal.explanation:
        yield f"  {proposal.explanation}"
    for reason in proposal.verdict.reasons:
        by = "" if reason.rule == "(no rule)" else f" by {reason.rule}"
        yield f"  policy: {proposal.verdict.effect}{by}: {reason.reason}"
    for asked in proposal.verdict.requirements if proposal.state == "pending" else ():
        if asked.fault or asked.reviewers or asked.approvals > 1:
            whose = f" from {asked.reviewers}" if asked.reviewers else ""
            yield f"  {asked.rule} has {asked.approved} of {asked.approvals} approvals{whose}"
            yield from [f"    {asked.fault}"] * bool(asked.fault)
    for warning in proposal.warnings:
        yield f"  warning: {f'{warning.path}: ' if warning.path else ''}{warning.message}"
    for decision in proposal.decisions:
        ground = f", as a {decision.ground}" if decision.ground else ""
        verb = _DECISIONS.get(decision.decision, decision.decision)
        yield f"  {decision.reviewer} {verb} (revision {decision.revision}{ground})"
        yield from _quoted(decision.comment)
        for comment in decision.line_comments:
            yield f"    {comment.path}, {comment.side} line {comment.line}:"
            yield from _quoted(comment.text)
    if proposal.edited_by:
        yield f"  {proposal.edited_by} edited the text; --json has it"
    for action in proposal.actions:
        yield from _describe_action(action, several=len(proposal.actions) > 1)
    if proposal.applied and any(action.type == "git.change" for action in proposal.actions):
        yield f"  {_catching_up(proposal)}"
    if proposal.needs_revision:
        yield f"  To go on, {_remedy(proposal)}"


def _catching_up(proposal: Proposal) -> str:
    branches = [str((action.outcome or {}).get("branch", "")) for action in proposal.actions]
    if not proposal.pull_requests and any(branch.startswith("foureyes/") for branch in branches):
        return (
            "Until that branch is merged and pulled, another proposal from this work tree repeats the change."
        )
    is_open = any(pull.state == "open" for pull in proposal.pull_requests)
    where = "the pull request's branch" if is_open else "the target"
    return f"Bring this clone up to date with {where} before you propose from it again."


def _remedy(proposal: Proposal) -> str:
    """What Foureyes drew up can't be revised."""
    if proposal.undoes:
        return f"run `foureyes undo {proposal.undoes}` again"
    if proposal.follows:
        return "run `foureyes propose` with --action pr.merge"
    return f"run `foureyes propose` again with --revise {proposal.id}"


def _describe_action(action: ActionResult, *, several: bool) -> Iterator[str]:
    outcome = action.outcome or {}
    if action.type == "git.change" and "commit" in outcome:
        yield f"  commit: {outcome['commit']} on {outcome['branch']} of {action.target}"
    elif outcome or several:
        said = " ".join(str(outcome[part]) for part in ("summary", "url") if outcome.get(part))
        yield f"  {action.type} in {action.target or 'its agent'}: {said or action.state}"
    if pull := action.pull_request:
        checks = _VERDICTS.get(pull.verdict, f"its checks are {pull.verdict}")
        yield f"  pull request {pull.number} is {pull.state}, and {checks}: {pull.url}"
        for check in pull.checks:
            yield f"    {check.name}: {check.state} {check.summary} {check.url}".rstrip()
        if pull.merge and action.type != "pr.merge":
            yield f"    its merge is proposal {pull.merge}"
        if pull.obstacle:
            yield f"    {pull.obstacle}"
        if pull.verdict == "failed" and pull.state == "open":
            yield f"  To mend it, run `foureyes propose` with --pull-request {pull.number}"


def _quoted(text: str) -> Iterator[str]:
    return (f"    > {line}" for line in text.splitlines())


def _read(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise FoureyesError(f"{path} can't be read: {error.strerror}.") from error
