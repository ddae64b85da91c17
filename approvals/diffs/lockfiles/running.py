"""Say what a package newly runs, or puts on the path, when it is installed."""

from collections.abc import Iterator

from approvals.diffs.checks.change import join_some
from approvals.diffs.lockfiles.entry import Package

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")


def newly_run(old: list[Package], new: list[Package]) -> list[str]:
    remarks = []
    if set(_scripts(new)) - set(_scripts(old)):
        remarks.append("Runs a script when installed.")
    if added := set(_commands(new)) - set(_commands(old)):
        names = sorted({name for name, _ in added if name})
        remarks.append(
            f"Installs commands (bin): {join_some(names)}." if names else "Installs commands (bin)."
        )
    return remarks


def _scripts(packages: list[Package]) -> Iterator[str]:
    for package in packages:
        fields = package.rest
        if any(fields.get(flag) for flag in ("hasInstallScript", "requiresBuild", "prepare")):
            yield ""
        if fields.get("type") == "composer-plugin":
            yield ""
        scripts = fields.get("scripts")
        if isinstance(scripts, dict):
            yield from (str(scripts[name]) for name in _INSTALL_SCRIPTS if name in scripts)
        elif scripts:
            yield str(scripts)


def _commands(packages: list[Package]) -> Iterator[tuple[str, str]]:
    """Each command's name, where the format gives one, and the file that it runs."""
    for package in packages:
        commands = package.rest.get("bin")
        if isinstance(commands, dict):
            yield from ((name, str(file)) for name, file in commands.items())
        elif commands:
            files = commands if isinstance(commands, list) else [commands]
            yield from ((str(file).rpartition("/")[2], str(file)) for file in files)
        if package.rest.get("hasBin"):
            yield "", ""
