from collections.abc import Iterable

from approvals.diffs.model import Edit, FileDiff


def edits_of(files: Iterable[FileDiff]) -> list[Edit]:
    """The effect on each path, whatever was paired for display."""
    edits = []
    for file in files:
        if file.kind == "renamed" and file.old_path is not None:
            edits += [Edit(file.old_path, file.before, None), Edit(file.path, None, file.after)]
        else:
            edits.append(Edit(file.path, file.before, file.after))
    return sorted(edits, key=lambda edit: edit.path)
