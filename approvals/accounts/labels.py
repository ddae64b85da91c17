"""What a task has read. Labels only ever join, so no order of reads and reports can shed one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from approvals.accounts import current
from approvals.accounts.actors import Actor, record
from approvals.accounts.models import Task
from approvals.policy.model import SENSITIVITIES
from approvals.runtime import rows
from ledger import log


@dataclass(frozen=True)
class Labels:
    sensitivity: str = SENSITIVITIES[0]
    untrusted: bool = False
    names: frozenset[str] = frozenset()
    # Those who were on every thread that named its people. None until one has.
    people: frozenset[str] | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        if task.labels is None:
            return cls()
        stored = task.labels.value
        people = frozenset(stored["people"]) if stored["has_people"] else None
        return cls(stored["sensitivity"], stored["untrusted"], frozenset(stored["labels"]), people)

    def __or__(self, other: "Labels") -> "Labels":
        audiences = [people for people in (self.people, other.people) if people is not None]
        return Labels(
            sensitivity=max(self.sensitivity, other.sensitivity, key=SENSITIVITIES.index),
            untrusted=self.untrusted or other.untrusted,
            names=self.names | other.names,
            people=frozenset.intersection(*audiences) if audiences else None,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "sensitivity": self.sensitivity,
            "untrusted": self.untrusted,
            "labels": sorted(self.names),
            "has_people": self.people is not None,
            "people": sorted(self.people or ()),
        }


def task_facts(task: Task, *others: Task) -> dict[str, Any]:
    """With `others`, as if one task had read all that they have."""
    labels, reads, unreported = Labels.of(task), task.reads, task.unreported
    for each in others and set(others) - {task}:
        labels, reads, unreported = labels | Labels.of(each), reads + each.reads, unreported + each.unreported
    return {"name": task.name, "reads": reads, "unreported": unreported, **labels.to_json()}


def add_labels(by: Actor, task_ids: Iterable[UUID], labels: Labels, *, because: str) -> list[UUID]:
    """Inside the write that records the read. Returns the tasks that gained something."""
    changed = []
    for task in map(current.TASKS.one, dict.fromkeys(task_ids)):
        if (joined := Labels.of(task) | labels) != Labels.of(task):
            task.labels = log.keep(by.workspace_id, joined.to_json())
            rows.update(task, "labels")
            record(by, "task.labelled", f"task:{task.id}", labels=task.labels_id, because=because)
            changed.append(task.id)
    return changed


def count_read(task_ids: Iterable[UUID], *, reported: bool) -> None:
    for task in map(current.TASKS.one, dict.fromkeys(task_ids)):
        task.reads += not reported
        task.unreported += -1 if reported else 1
        rows.update(task, "reads", "unreported")
