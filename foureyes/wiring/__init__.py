"""Which handler hears which event, and where workers find their jobs."""

from django.db.backends.signals import connection_created

from approvals.accounts import absence, log_store, resets
from approvals.commits import claims, undo, watch, worker
from approvals.erasure import leftovers, pruning, retention
from approvals.fatigue.drills import setting as drills
from approvals.proposals import drift, expire, rejudge, turns
from approvals.proposals.catalogue import building as catalogue
from approvals.runtime import connections, outbox, workers
from foureyes.wiring import notices, reports, trust
from ledger import log


def connect() -> None:
    connection_created.connect(connections.tune)

    log.store = log_store.BatchedStore()

    outbox.subscribe("action.applied", "check-overlapping", drift.check_overlapping)
    outbox.subscribe("target.changed", "check-target", drift.check_target)
    outbox.subscribe("proposal.behind", "check-proposal", drift.check_proposal)
    outbox.subscribe("undo.applied", "close-undone", undo.close_undone)
    for event in ("policy.loaded", "access.changed", "reviewer.back"):
        outbox.subscribe(event, "check-waiting", rejudge.check_waiting)
        outbox.subscribe(event, "share-out", turns.share_out)
    outbox.subscribe("reviewer.unavailable", "relieve", turns.relieve)
    outbox.subscribe("review.opened", "consider-drill", drills.consider, only_if=drills.are_on)
    outbox.subscribe("oversight.changed", "stop-drills", drills.stop_if_off)
    outbox.subscribe("target.changed", "check-drills", drills.check_target)
    outbox.subscribe("reset.asked", "make-links", resets.make_links)

    workers.add_source(worker.next_job)
    workers.add_source(outbox.next_job)
    workers.add_source(expire.next_job)
    workers.add_source(watch.next_job)
    workers.add_source(claims.next_job)
    workers.add_source(rejudge.next_job)
    workers.add_source(turns.next_job)
    workers.add_source(absence.next_job)
    workers.add_source(drills.next_job)
    workers.add_source(retention.next_job)
    workers.add_source(pruning.next_job)
    workers.add_source(catalogue.next_job)
    workers.add_chore(leftovers.clear)

    notices.connect()
    reports.connect()
    trust.connect()
