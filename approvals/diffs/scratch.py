"""Run git over loose files in a temporary folder, out of reach of any configuration."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

TIMEOUT_SECONDS = 10.0


def run_git(arguments: list[str], files: Mapping[str, bytes]) -> subprocess.CompletedProcess[bytes] | None:
    """None if git can't be run or takes too long. The names must be ours, never an agent's."""
    try:
        with tempfile.TemporaryDirectory(prefix="foureyes-") as name:
            folder = Path(name).resolve()
            for parent in {Path(path).parent for path in files}:
                (folder / parent).mkdir(exist_ok=True)
            for path, data in files.items():
                (folder / path).write_bytes(data)
            environment = {
                "PATH": os.environ.get("PATH", os.defpath),
                "LC_ALL": "C",
                "GIT_ATTR_NOSYSTEM": "1",
                "GIT_CEILING_DIRECTORIES": str(folder.parent),
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_CONFIG_NOSYSTEM": "1",
            }
            return subprocess.run(
                ["git", *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired):
        return None
