"""Runs git with none of this machine's configuration, and never for ever."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.conf import settings

from approvals.connectors.errors import Unavailable

LONGEST_SECONDS = 3600  # Even for a transfer that keeps making progress.
_KEPT_ERROR_BYTES = 64 * 1024

_INHERITED = ("PATH", "TMPDIR", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXIES = ("https_proxy", "http_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY")
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_ALLOW_PROTOCOL": "file:http:https:ssh",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
    "core.ignoreCase": "false",
    "core.precomposeUnicode": "false",
    "http.followRedirects": "false",
    "maintenance.auto": "false",  # upkeep.py sees to that.
}


class TimedOut(Unavailable):
    pass


@dataclass(frozen=True)
class Result:
    code: int
    out: bytes
    err: str


def environment(
    git_dir: Path | None, extra: Mapping[str, str] | None = None, config: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Configuration travels in the environment, where no process list shows it."""
    env = {name: os.environ[name] for name in (*_INHERITED, *_PROXIES) if name in os.environ}
    env |= {**_ENVIRONMENT, "GIT_DIR": str(git_dir or os.devnull), **(extra or {})}
    pairs = {**_CONFIG, **(config or {})}
    env["GIT_CONFIG_COUNT"] = str(len(pairs))
    for number, (key, value) in enumerate(pairs.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


@contextmanager
def cat_file(git_dir: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """One process that answers for any number of objects."""
    with subprocess.Popen(
        ["git", "cat-file", "--batch"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment(git_dir),
        cwd="/",
    ) as git:
        try:
            yield git
        finally:
            git.kill()
            assert git.stdin
            with suppress(BrokenPipeError):  # A question that it never took is still in the buffer.
                git.stdin.close()


def ask(git: "subprocess.Popen[bytes]", oid: str) -> int | None:
    """The size of the object that `cat_file` now sends. None if it lacks it, or has gone with its repository."""
    assert git.stdin
    assert git.stdout
    with suppress(BrokenPipeError):
        git.stdin.write(oid.encode("ascii") + b"\n")
        git.stdin.flush()
    header = git.stdout.readline().split()
    return int(header[2]) if len(header) == 3 else None


def run(
    *args: str,
    env: Mapping[str, str],
    stdin: bytes = b"",
    patience: float | None = None,
    cwd: Path | str = "/",
) -> Result:
    """Gives up after `patience` seconds of silence, so a slow transfer goes on and a hung one ends."""
    with _as_file(stdin) as source:
        try:
            process = subprocess.Popen(
                ["git", *args],
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise Unavailable("git is not installed on the Foureyes server.") from error
    with process:
        try:
            out, err = _drain(process, patience or settings.TARGET_TIMEOUT)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its ssh or HTTP helper too.
            raise
    return Result(process.returncode, out, err.decode(errors="replace"))


@contextmanager
def _as_file(data: bytes) -> Iterator[IO[bytes] | int]:
    if not data:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def _drain(process: "subprocess.Popen[bytes]", patience: float) -> tuple[bytes, bytes]:
    assert process.stdout
    assert process.stderr
    out, err = bytearray(), bytearray()
    deadline = time.monotonic() + LONGEST_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, out)
        selector.register(process.stderr, selectors.EVENT_READ, err)
        while selector.get_map():
            ready = selector.select(patience)
            if not ready or time.monotonic() > deadline:
                raise TimedOut(f"The repository did not answer for {patience:g} seconds.")
            for key, _ in ready:
                if chunk := os.read(key.fd, 2**16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            del err[:-_KEPT_ERROR_BYTES]
    return bytes(out), bytes(err)
