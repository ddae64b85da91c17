"""The forms of repository address that a target may have."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings

from approvals.connectors.addresses import is_loopback
from approvals.connectors.errors import Refused

_SCP_LIKE = re.compile(r"(?:\w[\w.+-]*@)?(?:\w[\w.-]*|\[[0-9a-fA-F:]+\]):(?![:-]|//).+")
_FORMS = "Give an absolute path, an https:// address, or an SSH one such as git@example.com:team/shop.git."


def transport(url: str) -> str:
    """`file`, `http`, `https` or `ssh`."""
    if url.startswith(("/", "file:///")):
        return "file"
    if _SCP_LIKE.fullmatch(url):
        return "ssh"
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError as error:
        raise Refused(f"The address is malformed. {_FORMS}") from error
    if parts.scheme in ("http", "https", "ssh") and host and not parts.netloc.startswith("-"):
        return parts.scheme
    raise Refused(f"That is not a repository address that Foureyes takes. {_FORMS}")


def split_credentials(url: str) -> tuple[str, str, str]:
    """The address without any `user:token@` pasted into it, then that user name and token."""
    if transport(url) == "file" or "://" not in url:
        return url, "", ""
    parts = urlsplit(url)
    if parts.scheme == "ssh":
        if parts.password:
            raise Refused("An SSH address can't hold a password. Give an ssh_key instead.")
        return url, "", ""
    if parts.query or parts.fragment:
        raise Refused("The address can't hold a ? or a #. Give a token as the token setting.")
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return (bare, user, password) if password else (bare, "", user)


def check_may_hold_token(url: str) -> None:
    if transport(url) == "http" and not is_loopback(urlsplit(url).hostname or ""):
        raise Refused("A token would travel unencrypted over http://. Use https://.")


def local_path(url: str) -> Path | None:
    if transport(url) != "file":
        return None
    return Path(unquote(url.removeprefix("file://")) if url.startswith("file://") else url)


def check_not_a_mirror(url: str) -> None:
    """The mirrors hold other workspaces' code."""
    if (path := local_path(url)) and path.resolve().is_relative_to((settings.DATA_DIR / "mirrors").resolve()):
        raise Refused("That path is one of Foureyes's own mirrors. Give the real repository.")
