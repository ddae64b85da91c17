"""Runs the web server, and the worker of the scaled deployment."""

import asyncio
import fcntl
import gc
import logging
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from types import FrameType
from typing import Any

import uvicorn
from celery import signals
from django.conf import settings
from django.urls import get_resolver

from approvals.commits import restart
from approvals.diffs.drawing.lexing import warm_up
from approvals.runtime import live, pulse, room, workers
from approvals.runtime.errors import Problem
from approvals.runtime.transaction import release_connection
from foureyes import memory, stopping
from foureyes.asgi import application
from foureyes.celery import app as celery

_OPEN_FILES = 16_384
# A quick request waits this long after each query if a page is being drawn. Python's own is 5 ms.
_SWITCH_SECONDS = 0.0005


class Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            ws_max_size=4096,
            timeout_lame_duck=settings.DRAIN_SECONDS,
            timeout_graceful_shutdown=None,  # stopping.py keeps the deadline.
        )
        super().__init__(config)
        self._on_ready = on_ready

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with live.serving():
            await super().serve(sockets)

    async def main_loop(self) -> None:
        ready = asyncio.create_task(asyncio.to_thread(self._on_ready))
        ready.add_done_callback(self._stop_if_failed)
        await super().main_loop()
        await ready

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Not before the port closes, or each waiter would come straight back, again and again.
        asyncio.get_running_loop().call_later(self.config.timeout_lame_duck, live.close)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            stopping.hurry()
        self.should_exit = True
        stopping.begin()

    def _stop_if_failed(self, task: "asyncio.Task[None]") -> None:
        if task.cancelled() or task.exception():
            self.should_exit = True


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        # Python adds the address to the system's words, and the message has it already.
        cause = str(getattr(error, "strerror", None) or error).partition(" (while attempting")[0]
        raise Problem(
            "cannot_listen", f"Can't listen on {host}:{port}: {cause}. Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    release_connection()
    memory.keep_lean()
    stopping.prepare()
    logging.captureWarnings(True)
    _allow_many_connections()
    sys.setswitchinterval(_SWITCH_SECONDS)
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
    with nullcontext() if settings.SCALED else _taking_over():
        threads = workers.start(sweep=not settings.SCALED)
        try:
            server = Server(on_ready)
            for number in (signal.SIGINT, signal.SIGTERM):  # Also for after uvicorn, while jobs finish.
                signal.signal(number, server.handle_exit)
            server.run([listener])
        finally:
            stopping.begin()
            workers.stop(threads)


@contextmanager
def _taking_over() -> Iterator[None]:
    """Every embedded server shares this lock. One that can have it alone knows that the others are dead."""
    with (settings.DATA_DIR / "serving.lock").open("w") as lock:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            restart.take_over()
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def _warm_up() -> None:
    """Loads now what the first page would have to."""
    warm_up()
    get_resolver().url_patterns  # noqa: B018
    # All of that lives as long as the process, and each full collection would spend 100 ms walking it.
    gc.freeze()
    # A batch of calls keeps more alive than the usual 700, and would be walked for nothing.
    gc.set_threshold(10_000)


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files would be reached by as many waiting agents."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
    if 0 <= now < wanted:
        with suppress(ValueError, OSError):  # macOS may refuse less than it says that it allows.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    # Those who wait must leave files for the database and for reviewers.
    if (limit := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) > 0:
        room.WAITS.most = min(room.WAITS.most, limit * 2 // 3)


def work() -> None:
    def sweep(**_: Any) -> None:
        if not stopping.has_begun():
            workers.start(sweep=True)
            print("The Foureyes worker is running. Stop it with Ctrl+C.", flush=True)

    def wind_down(**_: Any) -> None:
        # At a second Ctrl+C, Celery's own handler would wait for the stuck thread.
        signal.signal(signal.SIGINT, lambda *_: stopping.hurry())
        stopping.begin()

    release_connection()
    memory.keep_lean()
    stopping.prepare()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until Celery listens for it.
    workers.add_chore(pulse.beat)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # With a receiver, it leaves our log alone.
    signals.worker_ready.connect(sweep, weak=False)
    signals.worker_shutting_down.connect(wind_down, weak=False)
    options = ["--pool=threads", f"--concurrency={settings.WORKER_THREADS}"]
    logging.captureWarnings(True)
    try:
        celery.worker_main(
            ["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"]
        )
    finally:
        pulse.leave()
