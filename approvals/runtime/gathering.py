"""Gathers the requests that arrive while a thread is busy, so that it can take them all at once."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from approvals.runtime import room
from approvals.runtime.threads import off_loop

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")

# So that nobody else waits long for the workspace's turn.
MOST_ITEMS, MOST_BYTES = 32, 2**20
_CROWD, _LULL_SECONDS, _LONGEST_HOLD_SECONDS = 4, 0.003, 0.025


class Rush:
    """When a crowd is answered, its agents often send their next calls at once. One batch is cheaper than two."""

    def __init__(self) -> None:
        self._awaited, self._is_crowd, self._until = 0, False, 0.0

    def note_answer(self) -> None:
        self._count(1)
        self._is_crowd = self._awaited >= _CROWD

    def note_arrival(self) -> None:
        self._count(-1)

    def is_on(self) -> bool:
        return self._is_crowd and self._awaited > 0 and time.monotonic() < self._until

    def _count(self, change: int) -> None:
        now = time.monotonic()
        self._awaited = max(0, change + (self._awaited if now < self._until else 0))
        self._until = now + _LULL_SECONDS


class Gatherer(Generic[Key, Item, Result]):
    """One run at a time for each key. A batch is held back only while `more_are_coming`, and not for long."""

    def __init__(
        self,
        run: Callable[[Key, Sequence[Item]], list[Result]],
        pool: ThreadPoolExecutor,
        more_are_coming: Callable[[], bool],
    ) -> None:
        self._run, self._pool, self._more_are_coming = run, pool, more_are_coming
        self._waiting: dict[Key, deque[tuple[Item, int, asyncio.Future[Result]]]] = {}
        self._draining: set[asyncio.Task[None]] = set()

    async def submit(self, key: Key, item: Item, size: int) -> Result:
        loop = asyncio.get_running_loop()
        if key not in self._waiting:
            self._waiting[key] = deque()
            task = loop.create_task(self._drain(key), context=contextvars.Context())
            self._draining.add(task)
            task.add_done_callback(self._draining.discard)
        result: asyncio.Future[Result] = loop.create_future()
        self._waiting[key].append((item, size, result))
        return await result

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    async def _drain(self, key: Key) -> None:
        waiting = self._waiting[key]
        try:
            while waiting:
                await self._hold(waiting)
                taken, size = [waiting.popleft()], 0
                while waiting and len(taken) < MOST_ITEMS and (size := size + taken[-1][1]) < MOST_BYTES:
                    taken.append(waiting.popleft())
                await room.let_pages_pass()
                await self._settle(key, [item for item, _, _ in taken], [result for _, _, result in taken])
        finally:
            del self._waiting[key]

    async def _hold(self, waiting: Sized) -> None:
        await asyncio.sleep(0)  # Those who were just answered go first.
        deadline = time.monotonic() + _LONGEST_HOLD_SECONDS
        while len(waiting) < MOST_ITEMS and self._more_are_coming() and time.monotonic() < deadline:
            await asyncio.sleep(0.001)

    async def _settle(self, key: Key, items: list[Item], futures: list[asyncio.Future[Result]]) -> None:
        try:
            results = await off_loop(partial(self._run, key, items), self._pool)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
            return
        for future, result in zip(futures, results, strict=True):
            if not future.done():
                future.set_result(result)
