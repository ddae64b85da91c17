"""The files that a review page lists, in the order that it lists them."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from approvals.connectors.model import Json
from approvals.diffs.layout import Hunk, Layout
from approvals.diffs.model import BadChange, FileDiff
from approvals.diffs.severity import CAUTION
from approvals.proposals import folding, previews, since
from approvals.proposals.models import Action, Proposal, Revision
from approvals.proposals.receipts.sight import short_hash
from approvals.runtime.errors import NotFound

_BATCH_FILES = 100
_BATCH_BYTES = 2**20


@dataclass(frozen=True)
class Item:
    action: Action
    file: Json  # As it is stored.
    number: int = 0
    tag: str = ""
    computed: FileDiff | None = None  # Set where it shows one revision against another.

    @functools.cached_property
    def path(self) -> str:
        return previews.path_text(self.file["path"])

    @property
    def lines(self) -> int:
        return int(self.file["added"] + self.file["removed"])

    @property
    def size(self) -> int:
        return sum(self.file[side]["size"] for side in ("before", "after") if self.file[side])

    @property
    def risk(self) -> int:
        return folding.risk_of(self.file)

    @property
    def fingerprint(self) -> str:
        """Changes when the file's change does, which clears its viewed mark."""
        parts = [self.file[key] for key in ("kind", "old_path", "path", "before", "after")]
        return short_hash([str(self.action.target_id), *parts])


@dataclass
class LaidOut:
    diff: FileDiff
    context: int

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.diff)

    @functools.cached_property
    def hunks(self) -> list[Hunk]:
        return self.layout.hunks(self.context)


class Sheet:
    def __init__(self, proposal: Proposal, revision: Revision, earlier: Revision | None = None) -> None:
        self.proposal, self.revision, self.earlier = proposal, revision, earlier
        self.page = proposal.get_path()  # Where its links lead.
        self.dropped: list[str] = []  # Paths that only the earlier revision changes.
        self.unchanged = self.unchanged_lines = 0  # Files that a comparison leaves out, and their lines.
        # The file that the last answer stopped in. Whoever goes on with it takes it out: it isn't thread-safe.
        self.unfinished: dict[int, LaidOut] = {}
        items = self._differences(earlier) if earlier else self._all()
        items.sort(
            key=lambda item: (item.action.position, -item.risk if item.risk >= CAUTION else 0, item.path)
        )
        self.items = [replace(item, number=number) for number, item in enumerate(items)]

    @property
    def query(self) -> str:
        return f"revision={self.revision.number}&since={self.earlier.number if self.earlier else 0}"

    def item(self, number: int) -> Item:
        if number >= len(self.items):
            raise NotFound("not_found", "This revision has no such file.")
        return self.items[number]

    def load(self, items: list[Item]) -> Iterator[tuple[Item, FileDiff]]:
        """Reads contents a batch at a time, so a caller that stops early has read little."""
        start = 0
        while start < len(items):
            stop, size = start + 1, items[start].size
            while stop < min(len(items), start + _BATCH_FILES) and size + items[stop].size <= _BATCH_BYTES:
                stop, size = stop + 1, size + items[stop].size
            batch = items[start:stop]
            stored = iter(
                previews.unpack_files(self.proposal.workspace_id, [i.file for i in batch if not i.computed])
            )
            yield from ((item, item.computed or next(stored)) for item in batch)
            start = stop

    def tag_changes(self, earlier: Revision) -> None:
        """On the whole change, mark the files that differ from a revision that the reviewer has seen."""
        pairings = since.pair_files(earlier, self.revision)
        differing = {(p.action.id, p.later["path"]) for p in pairings if p.later and not p.same}
        tag = f"Changed since revision {earlier.number}"
        self.items = [
            replace(i, tag=tag) if (i.action.id, i.file["path"]) in differing else i for i in self.items
        ]

    def _all(self) -> list[Item]:
        return [
            Item(action, file)
            for action in self.revision.ordered_actions
            for file in action.preview.value["files"]
        ]

    def _differences(self, earlier: Revision) -> list[Item]:
        pairings = since.pair_files(earlier, self.revision)
        same = [Item(p.action, p.later) for p in pairings if p.later and p.same]
        self.unchanged, self.unchanged_lines = len(same), sum(item.lines for item in same)
        self.dropped = [previews.path_text(p.earlier["path"]) for p in pairings if p.earlier and not p.later]
        carried = earlier.number < self.revision.number and since.carried_over(
            self.proposal, earlier, self.revision
        )
        items = []
        for action, group in groupby((p for p in pairings if p.later and not p.same), lambda p: p.action):
            differing = list(group)
            # From another starting point, equal results could hide the undoing of someone else's work.
            comparable = [
                p for p in differing if (carried or p.same_start) and _both_leave_a_different_file(p)
            ]
            try:
                computed = since.between(self.proposal, comparable)
            except BadChange:
                computed = {}
            files = previews.pack_files(computed.values(), {})
            against = {
                file["path"]: (file, diff) for file, diff in zip(files, computed.values(), strict=True)
            }
            for pairing in differing:
                assert pairing.later
                if found := against.get(pairing.later["path"]):
                    items.append(
                        Item(action, found[0], tag=f"Against revision {earlier.number}", computed=found[1])
                    )
                else:
                    why = "Shown whole" if pairing.earlier else f"Not in revision {earlier.number}"
                    items.append(Item(action, pairing.later, tag=why))
        return items


def _both_leave_a_different_file(pairing: since.Pairing) -> bool:
    earlier, later = (file and file["after"] for file in (pairing.earlier, pairing.later))
    return bool(earlier and later and earlier != later)
