"""The policy in force. It is read from the database each time, so a load takes effect everywhere at once."""

import functools
from collections.abc import Collection
from uuid import UUID

from django.db.models import QuerySet

from approvals.accounts.actors import Admin, record
from approvals.accounts.agents import agents_of
from approvals.accounts.models import PolicyVersion, Role, Shadow
from approvals.accounts.targets import targets_of
from approvals.diffs.severity import WARNINGS
from approvals.policy import file
from approvals.policy.model import Policy, named_by
from approvals.runtime import outbox
from approvals.runtime.errors import Conflict, NotFound, Problem
from approvals.runtime.lookups import Lookup
from approvals.runtime.transaction import writes
from ledger import log
from ledger.models import Content

_IN_FORCE = Lookup(lambda: PolicyVersion.objects.order_by("-number"), "workspace_id", limit=1)
_SHADOWS = Lookup(Shadow.objects.all, "workspace_id")


class BadPolicy(Problem):
    def __init__(self, error: file.PolicyError) -> None:
        super().__init__("bad_policy", f"The policy was not loaded: {error}", field="source")
        self.flaws = error.flaws


def versions_of(workspace_id: UUID) -> QuerySet[PolicyVersion]:
    return PolicyVersion.objects.filter(workspace_id=workspace_id).order_by("-number")


def current_policy(workspace_id: UUID) -> PolicyVersion:
    return _IN_FORCE.one(workspace_id)


def preload(workspace_id: UUID) -> None:
    _IN_FORCE.preload([workspace_id])
    _SHADOWS.preload([workspace_id])


def find_version(workspace_id: UUID, number: int) -> PolicyVersion:
    version = versions_of(workspace_id).filter(number=number).first() if 0 < number < 2**31 else None
    if version is None:
        raise NotFound("not_found", f"The policy has no version {number}.")
    return version


def shadow_of(workspace_id: UUID) -> Shadow | None:
    return _SHADOWS.first(workspace_id)


def read(stored: PolicyVersion | Shadow) -> Policy:
    return _read(stored.source_id)


@functools.lru_cache(maxsize=256)
def _read(reference: str) -> Policy:
    return file.parse(Content.objects.get(pk=reference).value)


def check_policy(raw: bytes, action_types: Collection[str] = ()) -> tuple[str, Policy]:
    """`action_types` adds those of the installed connectors to the ones that a rule may name."""
    try:
        text = file.decode(raw)
        return text, file.check(text, WARNINGS, action_types)
    except file.PolicyError as error:
        raise BadPolicy(error) from error


def idle_budgets(workspace_id: UUID, policy: Policy) -> list[str]:
    """Names that match nothing here. They may be meant for later, so this only warns."""
    rows = {
        "agent": agents_of(workspace_id).values_list("name"),
        "target": targets_of(workspace_id).values_list("name"),
    }
    names = {noun: [name for (name,) in found] for noun, found in rows.items()}
    return [
        f"Budget {budget.name} names the {noun} {glob}, and there is none."
        for budget in policy.budgets
        for noun, globs in (("agent", budget.agents), ("target", budget.targets))
        for glob in globs
        if glob != "*" and not any(named_by(name, [glob]) for name in names[noun])
    ]


def load_policy(
    by: Admin, raw: bytes, *, replaces: int | None = None, action_types: Collection[str] = ()
) -> PolicyVersion:
    return _publish(by, check_policy(raw, action_types)[0], replaces)


@writes
def roll_back(by: Admin, *, to: int | None = None, replaces: int | None = None) -> PolicyVersion:
    """Puts an earlier version's rules in force as a new version. By default, those before the last change."""
    by.require(Role.ADMIN)
    current = current_policy(by.workspace_id)
    if to is None:  # Rolling back twice goes further back, and not to the rules that were just given up.
        while current.restores:
            current = find_version(by.workspace_id, current.restores)
        if (to := current.number - 1) == 0:
            raise Conflict("no_earlier_policy", "These are the first rules, so there are none to go back to.")
    elif to == current.number:
        raise Conflict("in_force", f"Version {to} is in force already.")
    return _publish(by, find_version(by.workspace_id, to).source.value, replaces, restores=to)


def start_shadow(by: Admin, raw: bytes, *, action_types: Collection[str] = ()) -> Shadow:
    """It takes the place of any other, whose findings go with it."""
    return _start_shadow(by, check_policy(raw, action_types)[0])


@writes
def stop_shadow(by: Admin) -> None:
    by.require(Role.ADMIN)
    if Shadow.objects.filter(workspace_id=by.workspace_id).delete()[0]:
        record(by, "policy.shadow_stopped", f"workspace:{by.workspace_id}")


@writes
def _start_shadow(by: Admin, text: str) -> Shadow:
    stop_shadow(by)
    shadow = Shadow.objects.create(workspace_id=by.workspace_id, source=log.keep(by.workspace_id, text))
    record(by, "policy.shadow_started", f"workspace:{by.workspace_id}", source=shadow.source_id)
    return shadow


@writes
def _publish(by: Admin, text: str, replaces: int | None, restores: int | None = None) -> PolicyVersion:
    by.require(Role.ADMIN)
    last = versions_of(by.workspace_id).count()
    if replaces not in (None, last):
        raise Conflict(
            "policy_changed", f"Someone has put version {last} in force meanwhile, so nothing was changed."
        )
    source = log.keep(by.workspace_id, text)
    version = PolicyVersion.objects.create(
        workspace_id=by.workspace_id, number=last + 1, source=source, author=by.actor, restores=restores
    )
    record(
        by,
        "policy.loaded",
        f"workspace:{by.workspace_id}",
        version=version.number,
        rules=len(file.parse(text).rules),
        source=source.reference,
        restores=restores,
    )
    if (shadow := shadow_of(by.workspace_id)) and shadow.source.value == text:
        stop_shadow(by)
    if last:
        outbox.at_once("policy.loaded", by.workspace_id)
        outbox.publish(by.workspace_id, "policy.loaded", workspace=str(by.workspace_id))
    return version
