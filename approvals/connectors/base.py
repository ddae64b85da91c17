"""What a connector does, and how it admits to not knowing. None of it is called inside a transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol

from pydantic import BaseModel

from approvals.diffs.model import FileDiff, Notice

Json = dict[str, Any]


class TargetError(Exception):
    """The message is for people: it names the cause and the remedy, and holds no credential."""


class Refused(TargetError):
    """Nothing changed, and another try will not help until someone acts."""


class Unavailable(TargetError):
    """Nothing changed; try again later."""


class Outrun(Unavailable):
    """Nothing changed, because another writer got there first. Prepare again."""


class Moved(TargetError):
    """Nothing changed, because what the action touches is no longer as it was previewed."""


class OutcomeUnknown(TargetError):
    """The change may have landed. Ask `find_outcome` before anything else."""


class Unknowable(TargetError):
    """The target can't tell whether the change landed, now or later. A person must settle it."""


class Missing(Enum):
    """What `find_outcome` says of an attempt that has not landed."""

    FOR_NOW = "for_now"  # It may be in flight. Repeating this very attempt is safe; making another is not.
    FOR_GOOD = "for_good"  # It can no longer land.


@dataclass(frozen=True)
class Setting:
    name: str
    label: str
    help: str = ""
    default: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    required: bool = False
    secret: bool = False
    multiline: bool = False
    advanced: bool = False  # Most targets do without it.


@dataclass(frozen=True)
class Destination:
    """A target as its connector sees it."""

    workspace: str
    settings: Mapping[str, str]
    credentials: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class Preview:
    """An action's change, as the server worked it out."""

    address: Json  # Where it lands. In the digest.
    files: list[FileDiff]  # In the digest.
    context: Json  # What the connector needs again later, such as the base commit. Not in the digest.
    warnings: list[Notice] = field(default_factory=list)  # Beyond each file's own.
    behind: bool = False  # The target may have moved past it already.


@dataclass(frozen=True)
class Note:
    """What the target's own history should say of a change."""

    name: str  # Unique to the action.
    agent: str
    title: str  # The agent's words.
    justification: str  # The agent's words.
    trailers: list[tuple[str, str]]


class Connector(Protocol):
    @property
    def settings(self) -> tuple[Setting, ...]: ...

    @property
    def actions(self) -> Mapping[str, type[BaseModel]]:
        """Each action type, with the schema of its arguments."""

    def probe(self, destination: Destination) -> Destination:
        """Try a target before it is saved, altering nothing. Returns it as it should be stored."""

    def address(self, settings: Mapping[str, str]) -> Json:
        """The settings that say where a change lands."""

    def describe(self, settings: Mapping[str, str]) -> Json:
        """What agents and policy may know of the target."""

    def preview(self, destination: Destination, action_type: str, args: Json) -> Preview:
        """Work out the change, altering nothing. Raises Problem for arguments that can't be taken."""

    def refresh(self, destination: Destination, preview: Preview) -> Preview | None:
        """None while the preview holds; a new one if the change can be carried over; else raises Moved."""

    def prepare(self, destination: Destination, preview: Preview, note: Note) -> Json:
        """Fix all that an attempt will send, altering nothing. It is stored before `apply` is called."""

    def apply(self, destination: Destination, preview: Preview, attempt: Json) -> Json:
        """Send the attempt and return the outcome. An error speaks of this call, not of earlier ones."""

    def find_outcome(self, destination: Destination, attempt: Json) -> Json | Missing: ...
