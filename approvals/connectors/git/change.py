"""`git.change` as one commit: onto a branch, or as a new one."""

from dataclasses import replace

from approvals.connectors.errors import Moved, Refused
from approvals.connectors.git import drift, push
from approvals.connectors.git.args import GitChange
from approvals.connectors.git.build import build_tree
from approvals.connectors.git.message import commit_object
from approvals.connectors.git.operation import Operation
from approvals.connectors.git.tree import open_tree
from approvals.connectors.model import Json, Missing, Note, Preview
from approvals.diffs.compare import compare
from approvals.diffs.edits import edits_of
from approvals.diffs.model import BadChange, FileDiff
from approvals.runtime.errors import Problem, TooLarge

PREFIX = "foureyes/"


class Push(Operation):
    """Lands on the head of the mirror's branch."""

    follows_head = True

    def preview(self, change: GitChange) -> Preview:
        head = self.mirror.fetch()
        base = self.mirror.resolve(change.base) if change.base else head
        # A base off the branch would bring its own, unreviewed commits along.
        if base is None or not self.mirror.contains(head, base):
            raise Problem(
                "unknown_base",
                f"Commit {change.base} is not on the target's branch {self.mirror.branch}. "
                "Diff against a commit of that branch, or leave the base out to use its head.",
                field="base",
            )
        try:
            with open_tree(self.mirror, base) as tree:
                reading = change.read(tree)
            files = compare(reading)
        except BadChange as error:
            refusal = TooLarge if error.code == "too_large" else Problem
            raise refusal(error.code, str(error), field=change.form) from error
        behind = base != head and self.follows_head
        return replace(self.present(files, base), warnings=reading.warnings, behind=behind)

    def present(self, files: list[FileDiff], base: str) -> Preview:
        return Preview(type="git.change", files=files, context={"base": base}, undo="revert the commit")

    def refresh(self, preview: Preview) -> Preview | None:
        parent = self._parent(preview)
        with drift.reading(self.mirror, parent) as tree:
            if not drift.moved_paths(edits_of(preview.files), tree):
                return None
            files = compare(drift.carry_over(preview.files, tree))
        return replace(preview, files=files, context={"base": parent})

    def prepare(self, preview: Preview, note: Note) -> Json:
        return self._commit_on(self._parent(preview), preview, note)

    def _commit_on(self, parent: str, preview: Preview, note: Note) -> Json:
        with drift.reading(self.mirror, parent) as head:
            drift.require_unmoved(preview.files, head)
            tree = build_tree(self.mirror, head, edits_of(preview.files))
        text = commit_object(tree=tree, parent=parent, note=note, email=self.settings["email"])
        branch = self.mirror.branch if self.follows_head else PREFIX + note.name
        return {"commit": self._store(text), "parent": parent, "branch": branch, "object": text}

    def apply(self, preview: Preview, attempt: Json) -> Json:
        # It may have been prepared on another machine, or the mirror was lost.
        if not self.mirror.holds(attempt["commit"]):
            self.mirror.fetch()
            with drift.reading(self.mirror, attempt["parent"]) as parent:
                tree = build_tree(self.mirror, parent, edits_of(preview.files))
            expected = f"tree {tree}\nparent {attempt['parent']}\nauthor "
            if (
                not attempt["object"].startswith(expected)
                or self._store(attempt["object"]) != attempt["commit"]
            ):
                raise Refused("The stored commit does not hold the approved change, so it was not pushed.")
        return push.push(self.mirror, attempt)

    def find_outcome(self, preview: Preview, attempt: Json) -> Json | Missing:
        return push.find(self.mirror, attempt)

    def _parent(self, preview: Preview) -> str:
        return self.mirror.fetch()

    def _store(self, text: str) -> str:
        return self.mirror.store("commit", text.encode())


class NewBranch(Push):
    """Stands on the reviewed base."""

    follows_head = False

    def present(self, files: list[FileDiff], base: str) -> Preview:
        undo = "delete the branch, or revert the change once it is merged"
        return replace(super().present(files, base), undo=undo)

    def prepare(self, preview: Preview, note: Note) -> Json:
        """The commit doesn't depend on the fetch, so it is built while that runs."""
        if not self.mirror.is_sound_and_holds(base := preview.context["base"]):
            return super().prepare(preview, note)
        folder = self.mirror.identity()
        attempt = self._commit_on(base, preview, note)
        self._parent(preview)
        # If the fetch rebuilt the mirror meanwhile, some of the commit's objects went with the old one.
        return attempt if self.mirror.identity() == folder else self._commit_on(base, preview, note)

    def _parent(self, preview: Preview) -> str:
        base: str = preview.context["base"]
        if not self.mirror.contains(self.mirror.fetch(), base):
            # A branch on that base would bring back whatever the rewrite took out.
            raise Moved(
                f"The base commit is no longer on {self.mirror.branch}. Revise the proposal from its head."
            )
        return base
