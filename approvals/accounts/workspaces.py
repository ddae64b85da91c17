from datetime import datetime
from uuid import UUID, uuid4

from approvals.accounts import policies
from approvals.accounts.actors import Admin, Operator, record
from approvals.accounts.models import Role, Workspace
from approvals.accounts.names import check_new_name
from approvals.policy.file import starter
from approvals.runtime import workers
from approvals.runtime.errors import NotFound
from approvals.runtime.transaction import writes
from ledger import log
from ledger.models import Entry
from ledger.verifier import RESTORED

DEFAULT = "default"


def find_workspace(name: str) -> Workspace:
    workspace = Workspace.objects.filter(name=name).first()
    if workspace is None:
        raise NotFound("not_found", f"There is no workspace {name!r}. Make it with `foureyes workspace add`.")
    return workspace


def ensure_default() -> Workspace:
    return Workspace.objects.filter(name=DEFAULT).first() or add_workspace(DEFAULT)


def add_workspace(name: str) -> Workspace:
    return _add(Operator(uuid4()), name)


@writes
def _add(by: Operator, name: str) -> Workspace:
    check_new_name("workspace", name, Workspace.objects.all())
    workspace = Workspace.objects.create(id=by.workspace_id, name=name)
    log.open_log(workspace.id)
    record(by, "workspace.added", f"workspace:{workspace.id}", details={"name": name})
    policies.load_policy(by, starter().encode())
    return workspace


@writes
def pause_workspace(by: Admin, *, paused: bool) -> None:
    by.require(Role.ADMIN)
    if Workspace.objects.filter(id=by.workspace_id).exclude(paused=paused).update(paused=paused):
        record(by, "workspace.paused" if paused else "workspace.resumed", f"workspace:{by.workspace_id}")
        workers.wake_on_commit()


def restored_at(workspace_id: UUID) -> datetime | None:
    return _last(workspace_id, RESTORED)


def is_paused_by_restore(workspace: Workspace) -> bool:
    if not workspace.paused or not (restored := restored_at(workspace.id)):
        return False
    resumed = _last(workspace.id, "workspace.resumed")
    return resumed is None or resumed < restored


def _last(workspace_id: UUID, kind: str) -> datetime | None:
    entries = Entry.objects.filter(log=workspace_id, kind=kind)
    return entries.order_by("-index").values_list("time", flat=True).first()
