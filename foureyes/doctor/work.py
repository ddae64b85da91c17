"""Whether a worker is alive, and work is getting done."""

import fcntl
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db.models import Min
from django.utils import timezone

from approvals.commits import board, leases
from approvals.commits.models import Lease
from approvals.proposals.models import Proposal
from approvals.proposals.states import State
from approvals.runtime import pulse
from approvals.runtime.models import Delivery
from approvals.runtime.text import count, duration
from foureyes.doctor.findings import Finding, fail, ok, skip, unless_any, warn


def worker() -> Iterator[Finding]:
    if not settings.SCALED:
        yield (
            ok("A server is running, and has its own.")
            if _is_served()
            else warn("No server is running on this data.", "Start `foureyes serve`.")
        )
    elif (workers := pulse.count()) is None:
        yield skip("Workers can't be counted without Redis.")
    elif workers:
        yield ok(f"{count(workers, 'worker')} at work.")
    else:
        yield fail("No worker is running, so nothing is applied.", "Start `foureyes worker`.")


def _is_served() -> bool:
    with suppress(FileNotFoundError), (settings.DATA_DIR / "serving.lock").open("r+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def stuck() -> list[Finding]:
    return unless_any(_stuck(), "Nothing is stuck.")


def _stuck() -> Iterator[Finding]:
    now, remedy = timezone.now(), "Check that a worker runs, that the disk has room, and what the log says."
    before = now - board.SLOW
    if (
        untaken := leases.ready(timezone.now())
        .filter(state_since__lt=before)
        .exclude(lease__until__gt=before)
        .count()
    ):
        waited = duration(board.SLOW.total_seconds())
        yield fail(f"No worker has taken up {count(untaken, 'approved proposal')} for over {waited}.", remedy)
    if (due := Delivery.objects.aggregate(at=Min("due_at"))["at"]) and due < before:
        yield warn(f"Notices and other events are {duration((now - due).total_seconds())} overdue.", remedy)
    for rows, what, todo in (
        (
            Proposal.objects.filter(state=State.UNKNOWN),
            "may have landed",
            "Look in the target, and settle each",
        ),
        (Proposal.objects.filter(state=State.FAILED, agent_run=False), "failed", "Retry each or give it up"),
        (
            Lease.objects.filter(holder=None, waiting_since=None, until__gt=now, tries__gt=1),
            "must be tried again",
            "See why",
        ),
    ):
        if found := rows.count():
            yield warn(f"{count(found, 'proposal')} {what}.", f"{todo} on the Worker page.")
