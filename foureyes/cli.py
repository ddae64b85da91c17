"""The `foureyes` command. Agent-side commands are dispatched before Django or Celery is imported."""

import os
import sys
from typing import NoReturn

from sandbox_bridge import cli as agent_side


def main() -> NoReturn:
    arguments = sys.argv[1:]
    try:
        if arguments and arguments[0] in agent_side.COMMANDS:
            sys.exit(agent_side.run(arguments))

        from foureyes.commands import dispatch

        sys.exit(dispatch.run(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
