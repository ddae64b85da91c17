"""Comments on single lines, which reach the agent as data."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from approvals.diffs.text import read_sides
from approvals.proposals import previews
from approvals.proposals.models import Proposal
from approvals.runtime.errors import Problem

MAX_LINE_COMMENTS = 500


class LineComment(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    action: int = Field(ge=0, description="The position of the action whose file it is on.")
    path: str = Field(max_length=20_000, description="For a renamed file, its new path.")
    side: Literal["old", "new"]
    line: int = Field(ge=1)
    text: str = Field(min_length=1, max_length=20_000, pattern=r"^[^\x00]*$")


def check_places(proposal: Proposal, comments: Sequence[LineComment]) -> None:
    """Each must name a line that the current revision has."""
    wanted = {(comment.action, comment.path) for comment in comments}
    files = {
        place: file
        for action in (proposal.revision.ordered_actions if comments else ())
        for file in action.preview.value["files"]
        if (place := (action.position, previews.path_text(file["path"]))) in wanted
    }
    diffs = previews.unpack_files(proposal.workspace_id, list(files.values()))
    sides = {
        place: read_sides(diff.path, diff.before, diff.after)
        for place, diff in zip(files, diffs, strict=True)
    }
    for comment in comments:
        found = sides.get((comment.action, comment.path))
        if found is None or comment.line > found[comment.side == "new"].count:
            where = f"{comment.side} line {comment.line} of {comment.path}"
            raise Problem("bad_line_comment", f"A comment is on {where}, which this revision doesn't have.")
