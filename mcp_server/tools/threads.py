"""Runs code that uses the database, off the event loop.

Calls take turns, a few at a time. More would finish no sooner, since Python runs one thread at once, and
they would starve the writer that holds a space's lock, for which all other writers wait.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

import anyio.to_thread
from anyio.lowlevel import RunVar
from django.conf import settings
from django.db import connection

R = TypeVar("R")

TURN_SECONDS = 0.25  # A call that takes longer goes on, but no longer keeps others waiting.
WRITER_THREADS = 40


@dataclass
class _Limits:
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(settings.MEMORY_CALLS_AT_ONCE))
    writers: anyio.CapacityLimiter = field(default_factory=lambda: anyio.CapacityLimiter(WRITER_THREADS))


_limits_of_loop = RunVar[_Limits]("limits")


async def in_thread(work: Callable[[], R]) -> R:
    turns = _limits().turns
    await turns.acquire()
    with ExitStack() as turn:
        turn.callback(turns.release)
        turn.callback(asyncio.get_running_loop().call_later(TURN_SECONDS, turn.close).cancel)
        return await anyio.to_thread.run_sync(with_connection, work)


async def in_writer_thread(work: Callable[[], R]) -> R:
    """Writes queue for their space instead, on threads of their own, so that reads never wait behind them."""
    return await anyio.to_thread.run_sync(with_connection, work, limiter=_limits().writers)


def _limits() -> _Limits:
    if not _limits_of_loop.get(None):
        _limits_of_loop.set(_Limits())
    return _limits_of_loop.get()


def with_connection(work: Callable[[], R]) -> R:
    try:
        return work()
    finally:
        connection.close()  # back to the pool
