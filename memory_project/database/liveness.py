"""A connection that tells a frozen peer from a slow one, in both directions.

- Postgres ends a session that holds a space's lock or a lease, and stays silent for MEMORY_FREEZE_SECONDS.
  A heartbeat thread speaks for such sessions while this process runs, so only a frozen one loses its locks.
- While a statement gets no answer, a second connection looks for the cause. It ends any session of ours that
  blocks another and stays silent: Postgres's timeouts miss one that froze in the middle of a message.
  If the server is silent itself, a request gives up, and a long job goes on waiting.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NoReturn, TypeVar

import psycopg
from django.conf import settings
from django.utils.functional import cached_property
from psycopg import generators
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

from memory_project.database.statements import Statements

R = TypeVar("R")
Silence = tuple[int, datetime]  # a session's pid, and when it last began or ended a statement

CHECKS_PER_FREEZE = 5
JUST_NOW_SECONDS = 0.001
# Sessions that wait for their client: the one that asks about itself, and any of ours that blocks another.
SILENT_SESSIONS = """
    SELECT pid, state_change FROM pg_stat_activity
    WHERE (wait_event_type = 'Client' OR starts_with(state, 'idle'))
        AND usename = current_user AND datname = current_database()
        AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()
        AND (pid = %s OR pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
        ))
"""


class ServerFrozen(psycopg.OperationalError):
    pass


def check_interval() -> float:
    return settings.MEMORY_FREEZE_SECONDS / CHECKS_PER_FREEZE


class Connection(psycopg.Connection[tuple[Any, ...]]):
    conninfo = ""  # how to reach the same server again
    gives_up = False  # whether a statement fails when the server is frozen
    gave_up = False
    holds_lease = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._last_heard = time.monotonic()
        self._beating = threading.Lock()
        _heartbeat().add(self)

    @cached_property
    def statements(self) -> Statements:
        return Statements(self)

    @property
    def has_just_answered(self) -> bool:
        return time.monotonic() - self._last_heard < JUST_NOW_SECONDS and not self.closed

    def take_lease(self) -> None:
        """From now on, Postgres ends this session and frees its locks if this process freezes."""
        self.holds_lease = True
        timeout = f"{settings.MEMORY_FREEZE_SECONDS}s"
        self.execute("SELECT set_config('idle_session_timeout', %s, false)", [timeout])

    def wait(self, gen: PQGen[R], *args: Any, **kwargs: Any) -> R:
        try:
            return super().wait(_watched(gen, self._inquire), *args, **kwargs)
        except ServerFrozen:
            self.gave_up = True
            self.pgconn.finish()
            raise
        finally:
            self._last_heard = time.monotonic()

    def close(self) -> None:
        with self._beating:
            super().close()

    def beat(self) -> None:
        """Send an empty statement, if the session may hold locks and has been quiet for a while."""
        with self._beating:
            if not self.lock.acquire(blocking=False):
                return
            try:
                status = self.pgconn.transaction_status
                holds_locks = status in (TransactionStatus.INTRANS, TransactionStatus.INERROR) or (
                    status == TransactionStatus.IDLE and self.holds_lease
                )
                if holds_locks and time.monotonic() - self._last_heard > check_interval() / 2:
                    self.pgconn.send_query(b"")
                    self.wait(generators.execute(self.pgconn))
            finally:
                self.lock.release()

    def _inquire(self) -> Iterator[None]:
        """Look into why there is no answer, once for each `next`."""
        own = self.info.backend_pid
        server_heard = time.monotonic() - check_interval()
        silent_since: dict[Silence, float] = {}
        while True:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:  # and not waiting for a NOTIFY
                try:
                    silent_since = _end_frozen_blockers(self.conninfo, own, silent_since)
                    server_heard = time.monotonic()
                except (psycopg.errors.ConnectionTimeout, ServerFrozen):
                    pass
                except psycopg.Error:  # A refusal, as when it has no connection to spare, shows that it runs.
                    server_heard = time.monotonic()
                # If our own session waits for us, its process is frozen, or the statement never reached it.
                unread = [since for (pid, _), since in silent_since.items() if pid == own]
                if self.gives_up and _is_long_ago(min([server_heard, *unread])):
                    raise ServerFrozen("The database does not answer.")
            yield


def _end_frozen_blockers(conninfo: str, own: int, earlier: dict[Silence, float]) -> dict[Silence, float]:
    """Returns the silent sessions, each with the time when it was first seen. Pass that in as `earlier`."""
    with _Probe.connect(conninfo, autocommit=True) as probe:
        sessions = probe.execute(SILENT_SESSIONS, [own]).fetchall()
        silent_since = {session: earlier.get(session, time.monotonic()) for session in sessions}
        for (pid, _), since in silent_since.items():
            if pid != own and _is_long_ago(since):
                probe.execute("SELECT pg_terminate_backend(%s)", [pid])
    return silent_since


class _Probe(psycopg.Connection[Any]):
    """Its statements have a time limit, since a pooler accepts connections to a frozen server."""

    def wait(self, gen: PQGen[R], *args: Any, **kwargs: Any) -> R:
        return super().wait(_watched(gen, self._give_up), *args, **kwargs)

    def _give_up(self) -> NoReturn:
        self.pgconn.finish()
        raise ServerFrozen


def _watched(gen: PQGen[R], on_silence: Callable[[], Iterator[None]]) -> PQGen[R]:
    """Relay one of psycopg's generators. During a silence, advance `on_silence()` at every interval."""
    checks, last = None, time.monotonic()
    try:
        wanted = next(gen)
        while True:
            if ready := (yield wanted):
                checks, last = None, time.monotonic()
            elif time.monotonic() - last > check_interval():
                checks, last = checks or on_silence(), time.monotonic()
                next(checks)
            wanted = gen.send(ready)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


def _is_long_ago(moment: float) -> bool:
    return time.monotonic() - moment >= settings.MEMORY_FREEZE_SECONDS


class _Heartbeat(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="database-heartbeat", daemon=True)
        self._connections: weakref.WeakSet[Connection] = weakref.WeakSet()
        self._changing = threading.Lock()
        self.start()

    def add(self, connection: Connection) -> None:
        with self._changing:
            self._connections.add(connection)

    def run(self) -> None:
        while True:
            time.sleep(check_interval() / 2)
            self._beat()

    def _beat(self) -> None:
        with self._changing:
            connections = list(self._connections)
        for connection in connections:
            with suppress(psycopg.Error):  # Its owner finds out at the next statement.
                connection.beat()


_heartbeat = cache(_Heartbeat)
os.register_at_fork(after_in_child=_heartbeat.cache_clear)
