"""What the agent's account of its sandbox run comes to, for policy and for the queue."""

import shlex

from approvals.connectors.model import Json


def facts(run: Json | None) -> Json:
    told, check = run or {}, (run or {}).get("check")
    return {
        "reported": run is not None,
        "exit_code": told.get("exit_code"),
        **{name: told.get(name) or "" for name in ("status", "filesystem", "network")},
        "denials": told.get("denials") or 0,
        "hosts": sorted({place["host"] for place in told.get("connections") or () if place["allowed"]}),
        "check": "none" if check is None else "passed" if check.get("exit_code") == 0 else "failed",
        "check_command": text_of((check or {}).get("command")),
    }


def alarms(run: Json | None) -> list[str]:
    """What a reviewer should know before reading on."""
    if run is None:
        return []
    known = facts(run)
    holding = {
        "Run failed": known["exit_code"] or known["status"] not in ("", "exited"),
        "Check failed": known["check"] == "failed",
        "Unmanaged network": known["network"] == "unmanaged",
    }
    return [alarm for alarm, holds in holding.items() if holds]


def text_of(command: list[str] | str | None) -> str:
    return shlex.join(command) if isinstance(command, list) else command or ""
