"""A workspace's settings for oversight."""

import json
from argparse import Namespace

from approvals.accounts import oversight, workspaces
from foureyes.commands.common import operator, say


def show(options: Namespace) -> None:
    values = oversight.values_of(workspaces.find_workspace(options.workspace))
    if options.json:
        print(json.dumps(values))
        return
    for name, value in values.items():
        print(f"{f'{name}={json.dumps(value)}':<32}{oversight.SETTINGS[name].label}")


def change(options: Namespace) -> None:
    oversight.change(operator(options), dict(options.settings))
    say("Saved. `foureyes oversight show` lists the settings.")
