import json
from argparse import Namespace

from approvals.accounts import workspaces
from approvals.accounts.models import Workspace
from approvals.fatigue.report import make_report
from approvals.proposals import integrity
from approvals.runtime.errors import Problem
from approvals.runtime.text import duration
from ledger.verifier import Broken


def report(options: Namespace) -> None:
    figures = make_report(workspaces.find_workspace(options.workspace).id, options.days)
    if options.json:
        print(json.dumps(figures.to_json()))
        return
    print(f"Approvals:          {figures.approvals}")
    if figures.p50 is not None and figures.p90 is not None:
        print(
            f"Rubber-stamp rate:  {figures.rubber_stamp_rate:.0%} ({figures.rubber_stamps} of {figures.approvals})"
        )
        print(f"Time to approve:    p50 {duration(figures.p50)}, p90 {duration(figures.p90)}")
    print(f"Changes requested:  {figures.changes_requested}")
    print(f"Rejections:         {figures.rejections}")
    print(f"Waiting now:        {figures.waiting}")


def verify(options: Namespace) -> None:
    chosen = [workspaces.find_workspace(options.workspace)] if options.workspace else Workspace.objects.all()
    faults = []
    for workspace in chosen:
        name = f" of {workspace.name}" if len(chosen) > 1 else ""
        try:
            head = integrity.verify(workspace.id)
            print(f"The ledger{name} is whole: {head.size:,} entries, root {head.root().hex()}")
        except Broken as broken:
            faults.append(f"The ledger{name} is broken at {broken}.")
    if faults:
        raise Problem("ledger_broken", " ".join(faults))
