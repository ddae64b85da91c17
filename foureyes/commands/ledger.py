"""The ledger's commands that read the database."""

import base64
import os
import secrets
import sys
from argparse import Namespace
from contextlib import nullcontext

from django.conf import settings

from approvals.accounts import workspaces
from approvals.accounts.actors import Operator
from approvals.accounts.models import Workspace
from approvals.proposals import integrity
from approvals.runtime.errors import Problem
from approvals.runtime.transaction import setting_up, writes
from foureyes import environment
from foureyes.commands import offline
from foureyes.commands.common import say
from ledger import checkpoints, signing
from ledger.export import export as exported
from ledger.models import Log
from ledger.notes import VerifierKey, encode
from ledger.offline import Trust
from ledger.verifier import Broken, say_broken


def key(options: Namespace) -> None:
    print(signing.signer_of(_log(options)).key)


def checkpoint(options: Namespace) -> None:
    sys.stdout.buffer.write(checkpoints.publish(_log(options)).encode())


def verify(options: Namespace) -> None:
    if options.summary:
        raise Problem("invalid_request", "--summary is for a packet, so name its file.")
    chosen = list(Workspace.objects.all())
    if options.workspace or options.since or options.key:
        chosen = [workspaces.find_workspace(options.workspace or "default")]
    faults = []
    for workspace in chosen:
        name, log = (
            f"The ledger{f' of {workspace.name}' * (len(chosen) > 1)}",
            Log.objects.get(id=workspace.id),
        )
        held = offline.read_key(options.key) if options.key else signing.signer_of(log).key
        trust = Trust(held, offline.read_checkpoints(options.since))
        try:
            if not trust.leads_to(VerifierKey.read(log.key), log.key_changes):
                raise Broken(None, "it is now signed by a key that yours did not hand over to")
            with offline.progress_bar() as progress:
                head = integrity.verify(workspace.id, trust.earlier(log.key_changes), progress)
            since = ". It extends what you held." if options.since else ""
            print(f"{name} is whole: {head.size:,} entries, root {encode(head.root())}{since}")
        except Broken as broken:
            faults.append(say_broken(name, broken))
    if faults:
        raise Problem("ledger_broken", " ".join(faults))


def export(options: Namespace) -> None:
    log = _log(options)
    chunks = exported(log)
    with (
        nullcontext(sys.stdout.buffer)
        if options.file == "-"
        else environment.expand(options.file).open("wb") as file
    ):
        file.writelines(chunks)
    say(f"Exported {log.size:,} entries.")


def rotate_key(options: Namespace) -> None:
    with setting_up():  # One rotation at a time.
        # Only then is this the one copy of the key, which every process reads afresh.
        is_ours = not settings.SCALED and not os.environ.get(environment.SIGNING_KEYS)
        keys = [base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(), *environment.signing_keys()]
        if is_ours:
            environment.store_keys(
                environment.SIGNING_KEYS, keys
            )  # The old ones stay until no log needs them.
        changed = [
            _hand_over(Operator(id), options.lost) for id in Workspace.objects.values_list("id", flat=True)
        ]
        for log in Log.objects.all():  # So that the new key, too, has a history that it must not contradict.
            checkpoints.publish(log)
        if is_ours:
            environment.store_keys(environment.SIGNING_KEYS, keys[:1])
    if not any(changed):
        raise Problem(
            "one_key",
            f"Put a key from `foureyes key new` in front of the old one in {environment.SIGNING_KEYS}, "
            "for every Foureyes process. Then run this again.",
        )
    auditors = (
        "Give auditors the new" if options.lost else "Auditors can go on with the old one, or take the new"
    )
    say(f"The ledger has a new signing key. {auditors} one from `foureyes ledger key`.")
    say("Back up signing.key again." if is_ours else "The old keys can now be removed.")


@writes
def _hand_over(by: Operator, lost: bool) -> bool:
    return checkpoints.change_key(
        by.workspace_id, actor=by.actor, subject=f"workspace:{by.workspace_id}", lost=lost
    )


def _log(options: Namespace) -> Log:
    return Log.objects.get(id=workspaces.find_workspace(options.workspace).id)
