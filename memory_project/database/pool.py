"""A connection pool that never hands out a dead connection and never hides an outage.

psycopg's own pool connects in the background and backs off after failures. Its callers wait for a timeout
even when the server refuses at once, and keep waiting after the server is back.
"""

import select
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import psycopg
from psycopg.pq import TransactionStatus

from memory_project.database.liveness import Connection

PROBE_SECONDS = 0.5


class Pool:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._idle: deque[Connection] = deque()
        self._timed_out = threading.Event()

    def take(self) -> Connection:
        with suppress(IndexError):
            while was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        if self._timed_out.is_set():
            raise psycopg.OperationalError("The database does not answer.")
        try:
            return self._connect()
        except psycopg.errors.ConnectionTimeout:
            self._fail_fast_until_it_answers()
            raise

    def give_back(self, connection: Connection) -> None:
        if connection.gave_up:  # The server is frozen, so all other connections would hang too.
            self._fail_fast_until_it_answers()
        is_idle = connection.pgconn.transaction_status == TransactionStatus.IDLE
        if is_idle and not (self._timed_out.is_set() or connection.statements.are_too_many):
            self._idle.append(connection)
        else:
            connection.close()

    def _fail_fast_until_it_answers(self) -> None:
        """Make `take` raise at once, until a background thread can connect again."""
        if not self._timed_out.is_set():
            self._timed_out.set()
            with suppress(IndexError):
                while True:
                    self._idle.pop().close()
            threading.Thread(target=self._probe, name="database-probe", daemon=True).start()

    def _probe(self) -> None:
        while self._timed_out.is_set():
            try:
                self._idle.append(self._connect())
                self._timed_out.clear()
            except psycopg.OperationalError:
                time.sleep(PROBE_SECONDS)


def was_dropped(connection: Connection) -> bool:
    """Needs no round trip: an idle connection has data to read only if the server has closed it."""
    if connection.closed:
        return True
    if connection.pgconn.transaction_status != TransactionStatus.IDLE:
        return False
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))
