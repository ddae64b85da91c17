"""Erasing content and people, finding what holds a text, and the retention rules."""

import getpass
import json
import sys
from argparse import Namespace

from django.conf import settings

from approvals.erasure import people, proposals, retention, search, storage
from approvals.proposals import selectors
from approvals.proposals.models import Erased
from approvals.runtime.errors import Problem
from approvals.runtime.text import count
from foureyes.commands.common import operator, read_text, say


def erase(options: Namespace) -> None:
    by, what = operator(options), Erased(options.only or Erased.EVERYTHING)
    proposal = selectors.find_by_start(by.workspace_id, options.proposal, least=8)
    done = proposals.erase(by, proposal, what, options.reason)
    for each in done.proposals:
        withdrawn = ", which was withdrawn first" * (each in done.withdrawn)
        print(f"Erased {'all' if what == Erased.EVERYTHING else 'the provenance'} of {each.id}{withdrawn}.")
    for each in done.sharing:
        print(f"Proposal {each.id} holds one of the same files, so that file stays.")
    if done.more_sharing:
        print("So do others. `foureyes ledger find` lists all that hold a text.")
    say("\n".join(done.to_do))


def erase_user(options: Namespace) -> None:
    to_do = people.erase(operator(options), options.name, options.reason)
    print("Erased their name and addresses. What they did stays on record under an alias.")
    say("\n".join(to_do))


def find(options: Namespace) -> int:
    """Never from an argument, which shells and process lists would keep."""
    by = operator(options)
    hits = search.find(by, getpass.getpass("Text (not shown): ") if sys.stdin.isatty() else read_text("-"))
    for hit in hits:
        print(f"{hit.subject}\t{', '.join(hit.places)}")
    if not hits:
        say("Nothing in this workspace holds that text.")
    return 0 if hits else 1


def compact(options: Namespace) -> None:
    if settings.SCALED:
        raise Problem("scaled", "This is for SQLite. On PostgreSQL, run VACUUM (FULL, ANALYZE).")
    if not (storage.compact() and storage.empty_wal()):
        raise Problem("busy", "The database is busy, or its disk has no room for a copy of it. Try again.")
    say("Rewrote the database and emptied its WAL.")


def keep_for(options: Namespace) -> None:
    by = operator(options)
    given = {"provenance_days": options.provenance, "everything_days": options.everything}
    days = {name: _days(text) for name, text in given.items() if text is not None}
    rules = retention.change(by, **days) if days else retention.rules_of(by.workspace_id)
    print(json.dumps(retention.days_of(rules)))
    if rules.due_at and (overdue := retention.count_overdue(rules)):
        say(
            f"Past these limits: {count(overdue, 'proposal')}. Erasing begins at {rules.due_at:%F %H:%M} UTC."
        )


def _days(text: str) -> int | None:
    if text != "off" and not (text.isdecimal() and len(text) < 10):
        raise Problem("bad_days", "Give a whole number of days, or off.")
    return None if text == "off" else int(text)
