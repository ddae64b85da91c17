"""The system's random bytes, fetched a page at a time. Each fetch lets other threads run, and waits for them."""

import os
import threading

_PAGE = 4096


class _Unused(threading.local):
    page, at = b"", _PAGE


_unused = _Unused()
if hasattr(os, "register_at_fork"):  # Or a child would give out what its parent does.
    os.register_at_fork(after_in_child=lambda: setattr(_unused, "at", _PAGE))


def token_bytes(count: int) -> bytes:
    """As `secrets.token_bytes`, for salts and ids. Keys shouldn't linger in memory, so they don't come from here."""
    at = _unused.at
    if at + count > _PAGE:
        _unused.page, at = os.urandom(max(count, _PAGE)), 0
    _unused.at = at + count
    return _unused.page[at : at + count]
