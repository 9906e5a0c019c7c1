"""Django's Postgres backend with a pool. A dropped connection is replaced before a query is sent on it.

A thread that answers requests connects through MEMORY_DATABASE_URL, under the statement limit. Commands
and workers connect directly, with no limit.
"""

import os
import threading
import weakref
from functools import partial
from typing import Any, cast

import psycopg
from django.conf import settings
from django.db import connection
from django.db.backends.postgresql import base, operations
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property

from graph.lib.readiness import DatabaseBusy
from memory_project.database.client import DatabaseClient
from memory_project.database.connections import direct_connection, serving_connection
from memory_project.database.liveness import Connection
from memory_project.database.pool import Pool, was_dropped
from memory_project.database.statements import Statements

SLOT_WAIT_SECONDS = 10

_pools: dict[tuple[bool, str], Pool] = {}
os.register_at_fork(after_in_child=_pools.clear)
_serving_slots = threading.BoundedSemaphore(settings.MEMORY_DATABASE_CONNECTIONS)


def serve_requests() -> None:
    """Give this process's threads serving connections, except those that call `allow_long_jobs`."""
    DatabaseWrapper.serving = True
    if settings.MEMORY_DATABASE_DIRECT_URL:  # a cursor cannot outlive its transaction behind PgBouncer
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def allow_long_jobs() -> None:
    """Give this thread direct connections, which have no statement limit and take no serving slot."""
    cast(DatabaseWrapper, connection).serving = False


class _ErrorWrapper(DatabaseErrorWrapper):
    wrapper: "DatabaseWrapper"

    def __exit__(self, exc_type: Any, exc_value: Any, traceback: Any) -> None:
        # psycopg raises InternalError if Postgres ends the session during BEGIN or COMMIT, or because it
        # was idle in a transaction. Callers must see an outage, so that the write is queued.
        if isinstance(exc_value, psycopg.InternalError) and self.wrapper.connection.closed:
            exc_type = psycopg.OperationalError
        super().__exit__(exc_type, exc_value, traceback)


class _Operations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        return sql if isinstance(cursor, Statements) else super().last_executed_query(cursor, sql, params)


class DatabaseWrapper(base.DatabaseWrapper):
    client_class = DatabaseClient
    ops_class = _Operations
    serving = False

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _ErrorWrapper(self)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        conninfo = settings.DATABASE_SERVING_CONNINFO if self.serving else settings.DATABASE_DIRECT_CONNINFO
        if (key := (self.serving, conninfo)) not in _pools:
            del conn_params["dbname"]  # the conninfo has it
            connect = serving_connection if self.serving else direct_connection
            _pools.setdefault(key, Pool(partial(connect, **conn_params)))
        self._pool = _pools[key]
        self._slot = self._take_slot() if self.serving else None
        try:
            return self._pool.take()
        except BaseException:
            self._free_slot()
            raise

    def prepared_rows(self, sql: str, parameters: Any) -> Any:
        """Run one of the connection's `statements`, with Django's logging and its errors."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        wrap = self.make_debug_cursor if self.queries_logged else self.make_cursor
        return wrap(self.connection.statements).execute(sql, parameters)

    def close_if_health_check_failed(self) -> None:
        if self.connection is None or self.in_atomic_block or self.connection.has_just_answered:
            return
        if was_dropped(self.connection):
            self.close()

    def _close(self) -> None:
        if self.connection is not None:
            self._pool.give_back(self.connection)
            self.connection = None
            self._free_slot()

    def _take_slot(self) -> "weakref.finalize[[], DatabaseWrapper]":
        if not _serving_slots.acquire(timeout=SLOT_WAIT_SECONDS):
            raise DatabaseBusy("The server is too busy. Try again in a moment.")
        # A finalizer frees the slot exactly once, even if the thread ends without closing its connection.
        return weakref.finalize(self, _serving_slots.release)

    def _free_slot(self) -> None:
        if self._slot:
            self._slot()
