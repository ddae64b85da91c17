"""Sends a prepared commit, and finds out afterwards whether it arrived."""

import re
from dataclasses import replace

from approvals.connectors.errors import OutcomeUnknown, Outrun, Refused, TargetError, Unknowable
from approvals.connectors.git import process
from approvals.connectors.git.mirror import Mirror
from approvals.connectors.git.remote import quote
from approvals.connectors.model import Json, Missing

_REJECTED = re.compile(r"^!\t\S+\t(\[(?:remote )?rejected\].*)$", re.MULTILINE)
_CONTENDED = re.compile(
    r"stale info|incorrect old value|cannot lock ref .*(but expected|\.lock': File exists)"
)
_OUTAGE = re.compile(r"\((failure|Internal Server Error)\)$")  # GitHub's words for a fault of its own.
_SENDING = re.compile(r"^(Writing objects|Total)\b", re.MULTILINE)


class Exists(Refused):
    pass


def push(mirror: Mirror, attempt: Json) -> Json:
    branch = attempt["branch"]
    # A new branch must be absent, and the mirror's own must be at the commit's parent.
    expected = attempt["parent"] if branch == mirror.branch else ""
    try:
        said = _swap(mirror, branch, expected, attempt["commit"])
    except Outrun:
        if expected:
            raise
        raise Exists(f"The branch {branch} exists already. Delete it, then retry.") from None
    if said is not None:
        raise Refused(_refusal(mirror, branch, said))
    return outcome(attempt)


def delete(mirror: Mirror, branch: str, commit: str) -> None:
    if (said := _swap(mirror, branch, commit, "")) is not None:
        remedy = "Let the target's credentials delete branches under foureyes/, then retry."
        raise Refused(f"The repository refused to delete {branch}. {remedy} {quote(said)}")


def find(mirror: Mirror, attempt: Json) -> Json | Missing:
    """Looks by commit id and ancestry. A trailer would prove nothing: anyone can write one."""
    commit, parent, branch = attempt["commit"], attempt["parent"], attempt["branch"]
    head = mirror.fetch()
    if mirror.contains(head, commit):
        return outcome(attempt)
    if branch != mirror.branch:
        if mirror.remote.head_of(branch) is None:
            return Missing.SAFE_TO_REPEAT
        if mirror.contains(mirror.fetch(branch), commit):
            return outcome(attempt)
        raise Unknowable(
            f"The branch {branch} exists without commit {commit[:12]}; it may have been rewritten."
        )
    if head == parent:
        return Missing.SAFE_TO_REPEAT
    if mirror.contains(head, parent):
        return Missing.FOR_GOOD
    raise Unknowable(f"The history of {branch} was rewritten, so commit {commit[:12]} may have been on it.")


def outcome(attempt: Json) -> Json:
    return {key: attempt[key] for key in ("commit", "parent", "branch")}


def _swap(mirror: Mirror, branch: str, old: str, new: str) -> str | None:
    """Returns the repository's words if it refuses."""
    ref = f"refs/heads/{branch}"
    # The lease makes it a compare-and-swap: it never forces, and never undoes a rewind as a plain push would.
    options = ("--porcelain", "--progress", f"--force-with-lease={ref}:{old}")
    try:
        result = mirror.remote.run(
            "push", *options, "--", mirror.remote.url, f"{new}:{ref}", git_dir=mirror.path
        )
        if result.code and mirror.was_dropped:
            raise OutcomeUnknown("Foureyes's copy of the repository was dropped during the push.")
    except process.TimedOut as error:
        raise OutcomeUnknown(str(error)) from error
    if result.code == 0:
        return None

    rejected = _REJECTED.search(result.out.decode(errors="replace"))
    if rejected is None:
        raise _unanswered(mirror, result)
    if _OUTAGE.search(rejected[1]):
        said = quote(f"{result.err}\n{rejected[1]}")
        raise OutcomeUnknown(f"The repository met an error of its own. {said}")
    # A hook can say anything, so its refusal is never read as a race.
    if "declined" not in rejected[1] and _CONTENDED.search(rejected[1] + result.err):
        raise Outrun(f"Other pushes keep reaching {branch} first.")
    return f"{result.err}\n{rejected[1]}"


def _unanswered(mirror: Mirror, result: process.Result) -> TargetError:
    if result.out or _SENDING.search(result.err):
        # From here on it is hooks that speak, perhaps after the push has landed, and of their own troubles.
        result = replace(result, err=re.sub(r"(?m)^remote:.*", "", result.err))
    fault = mirror.remote.explain(result)
    return fault if isinstance(fault, Refused) else OutcomeUnknown(str(fault))


def checked_out(branch: str) -> str:
    return (
        f"{branch} is checked out in that repository, so git won't push onto it. "
        "Set the target's mode to branch, or point it at a bare repository."
    )


def _refusal(mirror: Mirror, branch: str, said: str) -> str:
    if "checked out" in said:
        return checked_out(branch)
    if branch == mirror.branch and branch.startswith("foureyes/"):
        cause = f"The repository refused the push to {branch}."
        remedy = (
            "Take its pull request out of any merge queue, or let the credentials push to it, then retry."
        )
    elif branch == mirror.branch:
        cause = f"The repository refused the push to {branch}, which looks like a protected branch."
        remedy = (
            "Let the credentials push to it and retry, or set the target's mode to branch or pull_request."
        )
    else:
        cause = f"The repository refused the new branch {branch}."
        remedy = "Let the target's credentials create branches under foureyes/, then retry."
    return f"{cause} {remedy} {quote(said)}"
