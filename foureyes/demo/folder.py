import os
import tempfile


def use_fresh() -> None:
    """Give this process a new data folder, and cut it off from any real installation's settings."""
    for name in list(os.environ):
        if name.startswith("FOUREYES_") or name in ("DATABASE_URL", "REDIS_URL"):
            del os.environ[name]
    os.environ["FOUREYES_DATA"] = tempfile.mkdtemp(prefix="foureyes-demo-")
    os.environ["_FOUREYES_DEMO"] = "1"
    os.environ["no_proxy"] = "127.0.0.1"  # Its agents call it over loopback.
