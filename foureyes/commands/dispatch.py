import gc
import importlib
import os
import sys
from argparse import Namespace

from approvals.runtime.errors import Problem
from approvals.runtime.text import one_line, unstorable
from foureyes.commands import offline, parser
from foureyes.environment import BadSetting
from ledger.notes import CannotSign
from ledger.offline import Unusable

_NEED_NO_DATABASE = {"keys.new", "admin.list_kinds"}
# What a script that sets Foureyes up may run first.
_MAY_BEGIN = {
    *("running.demo", "running.serve", "running.worker", "admin.add_workspace", "admin.add_target"),
    *("people.add_user", "people.invite_user", "agents.set_tool", "channels.add", "oversight.change"),
    *("policy.load", "policy.check", "policy.show"),
}


def run(arguments: list[str]) -> int:
    options = parser.build().parse_args(arguments)
    try:
        if any(map(unstorable, arguments)):
            raise BadSetting("An argument is not valid UTF-8.")
        if options.handler == "ledger.verify" and options.file is not None:
            offline.verify(options)
            return 0
        return _with_the_data(options)
    except (Problem, BadSetting, Unusable, CannotSign) as error:
        return _fail(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _with_the_data(options: Namespace) -> int:
    from django.db import DatabaseError

    from approvals.runtime import disk
    from foureyes import startup

    try:
        _set_environment(options)
        if options.handler in _NEED_NO_DATABASE:
            startup.load()
        elif not getattr(options, "starts_itself", False):
            gc.disable()  # Importing makes next to no garbage, and looking for it slows the start.
            startup.prepare(may_begin=options.handler in _MAY_BEGIN)
            gc.freeze()
            gc.enable()
        module, _, name = options.handler.partition(".")
        code: int | None = getattr(importlib.import_module(f"foureyes.commands.{module}"), name)(options)
        return code or 0
    except DatabaseError as error:
        if disk.is_cause_of(error):
            return _fail(
                "The database's disk is full, so this could not be stored. Make room, and try again."
            )
        return _fail(f"The database can't be used: {error}")


def _set_environment(options: Namespace) -> None:
    """What must be settled before Django reads its settings."""
    if options.handler == "running.demo":
        from foureyes.demo import folder

        folder.use_fresh()
    elif options.handler == "running.serve" and not os.environ.get("FOUREYES_PUBLIC_URL"):
        # On every interface and with no name given, it can't know what it will be called.
        host = f"[{options.host}]" if ":" in options.host else options.host
        os.environ["_FOUREYES_HOSTS"] = "*" if options.host in ("0.0.0.0", "::") else host


def _fail(message: str) -> int:
    print(f"foureyes: {one_line(message, 2000)}", file=sys.stderr)
    return 1
