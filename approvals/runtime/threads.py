"""Runs database code for async routes on a fixed number of threads, so that waiting costs none."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.conf import settings

from approvals.runtime import connections
from approvals.runtime.transaction import release_connection

Result = TypeVar("Result")

# Apart, so that neither previews stuck on a slow target nor a flood from agents can hold up the rest.
QUICK = ThreadPoolExecutor(6, thread_name_prefix="quick")
SLOW = ThreadPoolExecutor(16, thread_name_prefix="slow")
PAGES = ThreadPoolExecutor(10, thread_name_prefix="pages")
# For agents' own calls, which are taken in batches. SQLite has one writer, whose cache stays warm if it is the same.
READING = ThreadPoolExecutor(1, thread_name_prefix="reading")
WRITING = ThreadPoolExecutor(
    4 if settings.SCALED else 1, thread_name_prefix="writing", initializer=connections.only_for_batches
)


async def off_loop(call: Callable[[], Result], pool: ThreadPoolExecutor = QUICK) -> Result:
    def run() -> Result:
        try:
            return call()
        finally:
            release_connection()

    # The context holds the request's id, for the log.
    return await asyncio.get_running_loop().run_in_executor(pool, contextvars.copy_context().run, run)
