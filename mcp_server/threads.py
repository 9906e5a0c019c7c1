from collections.abc import Callable
from typing import TypeVar

import anyio.to_thread
from django.db import connection

R = TypeVar("R")


async def in_thread(work: Callable[[], R]) -> R:
    """Run code that uses the database, off the event loop."""
    return await anyio.to_thread.run_sync(_with_connection, work)


def _with_connection(work: Callable[[], R]) -> R:
    try:
        return work()
    finally:
        connection.close()  # back to the pool
