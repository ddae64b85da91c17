"""Read a change that is given as whole files."""

from collections.abc import Mapping

from approvals.diffs.model import REGULAR, SUBMODULE, SYMLINK, File, Reading, Tree
from approvals.diffs.reading.errors import malformed, misfit, show, unsafe
from approvals.diffs.reading.limits import check_file_count
from approvals.diffs.reading.notes import Notes
from approvals.diffs.reading.paths import check_path, without_dot_slash
from approvals.diffs.reading.stage import Stage


def read_files(files: Mapping[bytes, bytes | None], base: Tree) -> Reading:
    """Give each path its content, or delete it for None. An existing file keeps its mode."""
    check_file_count(len(files))
    stage = Stage(base)
    seen = set()
    for name, content in files.items():
        path = check_path(without_dot_slash(name))
        if path in seen:
            raise malformed(f"{show(path)}: the file is given twice.", "Give it once.")
        seen.add(path)
        if content is None:
            stage.require(path)
            stage.put(path, None)
            continue
        before = stage.get(path)
        # Content could be meant for the link or for the file behind it.
        if before and before.mode == SYMLINK:
            raise unsafe(path, "this is a symlink", "Name the file it points to, or change it with a patch.")
        if before and before.mode == SUBMODULE:
            raise misfit(f"{show(path)}: this is a submodule.", "Change it with a patch.")
        stage.put(path, File(before.mode if before else REGULAR, content))
    return stage.finish(Notes())
