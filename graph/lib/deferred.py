"""Work that follows a reply, and that may be lost without harm."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from django.db import connection

logger = logging.getLogger(__name__)

T = TypeVar("T")

STREAM = 3  # After a batch of at least so many items, the pause has its full length.


def send_task(name: str, *arguments: object) -> None:
    """Queue a Celery task by its name, as any producer can, so that the sender need not import its code."""
    from celery import signature  # Slow to import, and most commands send no task.

    signature(name, arguments).delay()


class Deferred(Generic[T]):
    """Collects items for a moment, then hands them to `work` on another thread, one batch at a time.

    While items keep coming, batches are `pause` seconds apart. After a small batch the pause is shorter.
    """

    def __init__(self, work: Callable[[list[T]], None], seconds: float, pause: float = 0) -> None:
        self.work = work
        self._seconds = seconds
        self._pause = pause
        self._not_before = 0.0
        self._items: list[T] = []
        self._adding = threading.Lock()
        # A process joins this thread as it ends, and so finishes its deferred work before it stops Postgres.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="deferred")

    def add(self, item: T) -> None:
        with self._adding:
            self._items.append(item)
            if len(self._items) == 1:
                with suppress(RuntimeError):  # The process is ending.
                    self._thread.submit(self._run, time.monotonic() + self._seconds)

    def _run(self, due: float) -> None:
        time.sleep(max(max(due, self._not_before) - time.monotonic(), 0))
        with self._adding:
            items, self._items = self._items, []
        self._not_before = time.monotonic() + self._pause * min(1, len(items) / STREAM)
        try:
            self.work(items)
        except Exception as error:  # noqa: BLE001  (nobody is waiting to be told)
            logger.info("%s was skipped: %s", self.work.__name__, error)
        finally:
            connection.close()
