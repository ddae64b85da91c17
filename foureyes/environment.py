"""Reads the server's settings from the environment, and keeps the secrets in its data folder."""

import base64
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

SECRETS = {"FOUREYES_SECRET_KEY": "secret.key", "FOUREYES_ENCRYPTION_KEYS": "encryption.key"}


class BadSetting(Exception):
    pass


def data_dir() -> Path:
    named = os.environ.get("FOUREYES_DATA")
    return Path(named).expanduser().absolute() if named else platformdirs.user_data_path("foureyes")


def make_data_dir() -> None:
    folder = data_dir()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for variable, name in SECRETS.items():
            if not os.environ.get(variable) and not (folder / name).exists():
                _write_once(folder / name, base64.urlsafe_b64encode(secrets.token_bytes(32)))
    except OSError as error:
        raise BadSetting(f"The data folder {folder} can't be used: {error.strerror}.") from error


def secret(variable: str) -> str:
    """Empty until the data folder is made, so that importing the settings writes nothing."""
    with suppress(FileNotFoundError):
        return os.environ.get(variable) or (data_dir() / SECRETS[variable]).read_text().strip()
    return ""


def number(variable: str, default: float) -> float:
    text = os.environ.get(variable) or str(default)
    with suppress(ValueError):
        if 0 < float(text) < 10**6:
            return float(text)
    raise BadSetting(f"{variable} must be a number above 0 and below a million, not {text!r}.")


def public_url() -> str:
    url = os.environ.get("FOUREYES_PUBLIC_URL", "").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ("http", "https") and parts.hostname and not parts.path):
            return url.lower()
    raise BadSetting("FOUREYES_PUBLIC_URL must look like https://foureyes.example.com, with no path.")


def scaled_urls() -> tuple[str, str] | None:
    database, redis = os.environ.get("DATABASE_URL", ""), os.environ.get("REDIS_URL", "")
    if not database and not redis:
        return None
    if not database or not redis:
        raise BadSetting("Set both DATABASE_URL and REDIS_URL for the scaled deployment, or neither.")
    if not database.startswith(("postgres://", "postgresql://")):
        raise BadSetting("DATABASE_URL must start with postgresql://.")
    if not redis.startswith(("redis://", "rediss://")):
        raise BadSetting("REDIS_URL must start with redis:// or rediss://.")
    return database, redis


def _write_once(path: Path, content: bytes) -> None:
    """Readable by its owner alone, and whole or absent. Of two processes that race, the first wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
