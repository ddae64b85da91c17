"""Refusals, one function for each public error code."""

from approvals.diffs.model import BadChange, show_path

REGENERATE = "Make the patch again with `git diff --binary`, or send whole files in `args.files`."
REBASE = "Make the patch again from the base commit, or send whole files in `args.files`."
RESEND = "Send the whole patch, or send whole files in `args.files`."
_SHOWN_BYTES = 200


def show(text: bytes, limit: int = _SHOWN_BYTES) -> str:
    """An agent's bytes, made short and printable for a message."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in show_path(text[:limit]))
    return shown + "…" if len(text) > limit else shown


def malformed(problem: str, remedy: str = REGENERATE) -> BadChange:
    return BadChange("malformed_patch", f"{problem} {remedy}")


def misfit(problem: str, remedy: str = REBASE) -> BadChange:
    return BadChange("patch_does_not_fit", f"{problem} {remedy}")


def unsafe(
    path: bytes, problem: str, remedy: str = "Use a plain path from the top of the repository."
) -> BadChange:
    return BadChange("unsafe_path", f"{show(path)}: {problem}. {remedy}")


def too_large(problem: str, remedy: str = "Split the change into smaller proposals.") -> BadChange:
    return BadChange("too_large", f"{problem} {remedy}")


def empty(problem: str) -> BadChange:
    return BadChange("empty_change", f"{problem} Check that the base doesn't hold this change already.")
