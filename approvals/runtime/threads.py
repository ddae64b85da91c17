"""Runs database code for async routes on a fixed number of threads, so that waiting costs none."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from approvals.runtime.transaction import release_connection

Result = TypeVar("Result")

# Apart, so that previews stuck on a slow target can't hold up everything else.
_quick = ThreadPoolExecutor(6, thread_name_prefix="quick")
_slow = ThreadPoolExecutor(16, thread_name_prefix="slow")


async def off_loop(call: Callable[[], Result], *, slow: bool = False) -> Result:
    def run() -> Result:
        try:
            return call()
        finally:
            release_connection()

    return await asyncio.get_running_loop().run_in_executor(_slow if slow else _quick, run)
