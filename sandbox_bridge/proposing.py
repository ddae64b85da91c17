"""`foureyes propose` and `foureyes status`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from sandbox_bridge.actions import git_change
from sandbox_bridge.answers import Proposal
from sandbox_bridge.client import Client
from sandbox_bridge.errors import FoureyesError
from sandbox_bridge.results import read_results, run_check
from sandbox_bridge.terminal import plain
from sandbox_bridge.worktree import worktree_change

_DECISIONS = {"approve": "approved", "request_changes": "asked for changes", "reject": "rejected it"}


def propose(options: Namespace) -> int:
    with Client() as client:
        if options.patch:
            action = git_change(options.target, _read(options.patch), base=options.base)
        else:
            action = worktree_change(client, options.target, base=options.base)
        run = read_results(_read(options.run), options.run) if options.run else None
        claim = {
            "title": options.title,
            "justification": options.why,
            "plan": options.plan,
            "run": run_check(options.check) if options.check else run,
        }
        if options.revise:
            proposal = client.revise(client.get(options.revise), actions=[action], **claim)
        else:
            proposal = client.propose(actions=[action], **claim)
        return _report(client, proposal, options)


def status(options: Namespace) -> int:
    with Client() as client:
        return _report(client, client.get(options.id), options)


def exit_code(proposal: Proposal, *, waited: bool) -> int:
    if proposal.applied or (proposal.in_progress and not waited):
        return 0
    if proposal.state in ("denied", "rejected"):
        return 3
    return 4 if proposal.needs_revision else 5


def _report(client: Client, proposal: Proposal, options: Namespace) -> int:
    if options.wait and proposal.in_progress:
        print(plain(f"Waiting for proposal {proposal.id}: {proposal.url}"), file=sys.stderr, flush=True)
        proposal = client.wait(proposal, timeout=options.timeout)
    print(json.dumps(proposal.raw) if options.json else "\n".join(map(plain, _describe(proposal))))
    return exit_code(proposal, waited=options.wait)


def _describe(proposal: Proposal) -> Iterator[str]:
    yield f"{proposal.state}: {proposal.title} (revision {proposal.revision})"
    yield f"  id: {proposal.id}"
    yield f"  page: {proposal.url}"
    if proposal.explanation:
        yield f"  {proposal.explanation}"
    for reason in proposal.verdict.reasons:
        yield f"  policy: {proposal.verdict.effect} by {reason.rule}: {reason.reason}"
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
    for action in proposal.actions:
        if action.outcome and "commit" in action.outcome:
            yield f"  commit: {action.outcome['commit']} on {action.outcome['branch']} of {action.target}"
    if proposal.applied:
        yield "  Bring this clone up to date with the target before you propose from it again."
    if proposal.needs_revision:
        yield f"  To go on, run `foureyes propose` again with --revise {proposal.id}"


def _quoted(text: str) -> Iterator[str]:
    return (f"    > {line}" for line in text.splitlines())


def _read(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise FoureyesError(f"{path} can't be read: {error.strerror}.") from error
