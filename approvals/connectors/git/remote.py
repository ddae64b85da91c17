"""Speaks to a target's repository with its credentials."""

import base64
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from approvals.connectors.errors import Refused, TargetError, Unavailable
from approvals.connectors.forges import github_app
from approvals.connectors.forges.locate import git_token
from approvals.connectors.git import process, urls
from approvals.connectors.model import Destination
from approvals.runtime.text import one_line

_PROGRESS = re.compile(
    r"(remote: )?(Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Unpacking|Delta|Total|Checking)\b"
    r"|hint: |To |From |error: failed to push|Warning: Permanently added|Please make sure|and the repository"
)
_UNAUTHORIZED = r"Authentication failed|could not read (Username|Password)|returned error: 401"
# Git's words for faults that waiting won't mend, each with its remedy.
_LASTING = {
    _UNAUTHORIZED: (
        "The repository refused the credentials. Give the target a token that can read and write it."
    ),
    r"returned error: 403|Permission to .* denied|not allowed to push|marked as read only": (
        "The credentials lack permission. Give them write access to the repository."
    ),
    r"Permission denied \(|Load key": (
        "The SSH key was not accepted. Use a key without a passphrase, and add its public half to the "
        "repository as a deploy key with write access."
    ),
    r"Host key verification failed": (
        "The server's SSH host key is not the one on record. If the change is expected, update the "
        "target's known_hosts."
    ),
    r"certificate (problem|verification failed|verify failed)|certificate subject name|error setting cert": (
        "The server's certificate is not trusted. For a private authority, set the target's ca_certificate."
    ),
    r"returned error: 30\d": "The address redirects elsewhere. Give the final address, often ending in .git.",
    r"dubious ownership": "The repository belongs to another user of this machine. Reach it over SSH instead.",
    r"ssh: (command )?not found|cannot run ssh": "Install an SSH client on the Foureyes server.",
}


class Remote:
    def __init__(self, destination: Destination) -> None:
        self.url = destination.settings["url"]
        self.known_hosts = destination.settings.get("known_hosts", "")
        self._destination, self._settings = destination, destination.settings
        self._credentials = destination.credentials

    def run(self, *args: str, git_dir: Path | None = None) -> process.Result:
        # Beside any other kind of address, a token is for the forge's API alone.
        token = git_token(self._destination) if urls.transport(self.url) in ("http", "https") else ""
        header = self._basic(token)
        with self._access(header) as (extra, config):
            result = process.run(*args, env=process.environment(git_dir, extra, config))
        if result.code and re.search(_UNAUTHORIZED, result.err):
            github_app.forget(token)
        out, err = (_redact(output, header, token) for output in (result.out, result.err.encode()))
        return process.Result(result.code, out, err.decode())

    def list_branches(self, *refs: str) -> dict[str, str]:
        result = self.run("ls-remote", "--heads", "--", self.url, *refs)
        if result.code:
            raise self.explain(result)
        lines = result.out.decode(errors="replace").splitlines()
        return {ref: oid for oid, _, ref in (line.partition("\t") for line in lines)}

    def head_of(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        return self.list_branches(ref).get(ref)

    def explain(self, result: process.Result) -> TargetError:
        said = quote(result.err)
        for pattern, remedy in _LASTING.items():
            if re.search(pattern, result.err):
                return Refused(f"{remedy} {said}")
        return Unavailable(f"The repository can't be reached. Check its address, and that it is up. {said}")

    @contextmanager
    def _access(self, header: str) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
        config = {"http.extraHeader": f"Authorization: Basic {header}"} if header else {}
        authority, by_ssh = self._settings.get("ca_certificate", ""), urls.transport(self.url) == "ssh"
        if not (authority or by_ssh):
            yield {}, config
            return
        # Inside the data folder, which only its owner can enter, in case a crash leaves a key behind.
        with tempfile.TemporaryDirectory(dir=settings.DATA_DIR, prefix="access-") as name:
            folder = Path(name)
            if not by_ssh:
                yield {"GIT_SSL_CAINFO": str(_write(folder / "ca.pem", authority))}, config
                return
            hosts = _write(folder / "known_hosts", self.known_hosts)
            key = _write(folder / "key", self._credentials.get("ssh_key", ""))
            yield {"GIT_SSH_COMMAND": self._ssh(key, hosts), "GIT_SSH_VARIANT": "ssh"}, config
            self.known_hosts = hosts.read_text().strip()

    def _ssh(self, key: Path, hosts: Path) -> str:
        options = {
            "BatchMode": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "IdentityFile": f'"{key}"',
            "UserKnownHostsFile": f'"{hosts}"',
            "GlobalKnownHostsFile": "/dev/null",
            "HashKnownHosts": "no",
            "UpdateHostKeys": "no",
            # The host key is learnt once, when the target is saved.
            "StrictHostKeyChecking": "yes" if self.known_hosts else "accept-new",
        }
        return shlex.join(["ssh", "-F", "/dev/null", *(f"-o{key}={value}" for key, value in options.items())])

    def _basic(self, token: str) -> str:
        user = self._settings.get("username", "x-access-token")
        return base64.b64encode(f"{user}:{token}".encode()).decode() if token else ""


def _redact(output: bytes, *secrets: str) -> bytes:
    for secret in secrets:
        if len(secret) >= 8:  # A shorter one could match part of a commit id or a branch.
            output = output.replace(secret.encode(), b"[hidden]")
    return output


def quote(stderr: str) -> str:
    """What git and the remote said, without the progress meters."""
    stderr = stderr.replace(str(settings.DATA_DIR / "mirrors"), "mirrors")
    lines = (line.strip() for line in re.split(r"[\r\n]+", stderr))
    said = " ".join(line.removeprefix("remote:") for line in lines if line and not _PROGRESS.match(line))
    return f"Git said: {one_line(said, 600)}" if said.strip() else ""


def _write(path: Path, text: str) -> Path:
    path.touch(0o600)
    path.write_text(text + "\n")
    return path
