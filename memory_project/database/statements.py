"""A connection's prepared statements, which also keep their plans behind a pooler.

They go straight to libpq, since a psycopg cursor takes longer than Postgres does for most of them.

A statement is named by its text. So when a pooler hands us any of its sessions, that one either has the same
statement or says that it has none, before anything has run. Inside a transaction that answer would be fatal,
so there the statement is sent as text.
"""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

import psycopg
from pgvector import HalfVector
from pgvector.psycopg.halfvec import HalfVectorBinaryDumper, HalfVectorDumper
from psycopg import errors, generators
from psycopg.abc import Buffer
from psycopg.adapt import Loader, PyFormat, Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from pydantic_core import from_json

Rows = list[tuple[Any, ...]]

PREFIX = "commonplace_"
MOST_KEPT = 100  # by one session of Postgres, whose plans take about 100 KB each
PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?([s%])")
HELD = f"""
    SELECT name FROM pg_prepared_statements WHERE starts_with(name, '{PREFIX}') ORDER BY prepare_time DESC
"""  # noqa: S608


class Statement(NamedTuple):
    text: bytes  # with numbered placeholders
    keys: tuple[Any, ...]  # for each of them, the name or position of its value


class _JsonbLoader(Loader):
    """A row has several, mostly empty, and the standard library takes as long for one as for all the rest."""

    format = Format.BINARY

    def load(self, data: Buffer) -> Any:
        return from_json(bytes(data[1:]))  # after the format's version


class Statements:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.pooled = False  # whether each transaction may get another session
        self._connection = connection
        connection.adapters.register_dumper(HalfVector, HalfVectorDumper)
        connection.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)
        connection.adapters.register_loader("jsonb", _JsonbLoader)
        self._adapter = Transformer(connection)
        self._prepared: set[bytes] = set()
        self._stale: set[bytes] = set()  # A migration has changed their columns since.
        self._tried: set[bytes] = set()  # One that is run only once is not worth preparing.

    @property
    def are_too_many(self) -> bool:
        """A pooler that prepares them itself hides them from us, and keeps them until the connection ends."""
        return len(self._prepared) > 4 * MOST_KEPT

    def execute(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any]) -> Rows:
        pgconn, adapter = self._connection.pgconn, self._adapter
        text, keys = _numbered(sql)
        values = adapter.dump_sequence([parameters[key] for key in keys], [PyFormat.AUTO] * len(keys))
        types, formats = adapter.types, adapter.formats
        name = _name(text, types)
        if not self._connection.autocommit and pgconn.transaction_status == TransactionStatus.IDLE:
            self._run(pgconn.send_query, b"BEGIN")
        can_retry = pgconn.transaction_status == TransactionStatus.IDLE
        if (can_retry or not self.pooled) and name not in self._stale:
            if name in self._prepared:
                try:
                    return self._run(pgconn.send_query_prepared, name, values, formats, Format.BINARY)
                except errors.InvalidSqlStatementName:
                    self._prepared.remove(name)
                    if not can_retry:
                        raise
                except errors.FeatureNotSupported:
                    self._stale.add(name)
                    if not can_retry:
                        raise
            if name not in self._prepared and self._has_come_before(name):
                self._prepare(name, text, types)
        return self._run(pgconn.send_query_params, text, values, types, formats, Format.BINARY)

    def _has_come_before(self, name: bytes) -> bool:
        if name in self._tried:
            return True
        if len(self._tried) >= 4 * MOST_KEPT:
            self._tried.clear()
        self._tried.add(name)
        return False

    def _prepare(self, name: bytes, text: bytes, types: Sequence[int] | None) -> None:
        """The oldest make room."""
        pgconn = self._connection.pgconn
        with self._connection.transaction() if self.pooled else nullcontext():  # which stays in one session
            held = [each.encode() for (each,) in self._run(pgconn.send_query, HELD.encode())]
            for surplus in held[MOST_KEPT - 1 :]:
                self._run(pgconn.send_query, b"DEALLOCATE " + surplus)
                self._prepared.discard(surplus)
            if name not in held:
                self._run(pgconn.send_prepare, name, text, types)
        self._prepared.add(name)

    def _run(self, send: Callable[..., None], *arguments: Any) -> Rows:
        connection, adapter = self._connection, self._adapter
        with connection.lock:
            send(*arguments)
            *_, result = connection.wait(generators.execute(connection.pgconn))  # a failed commit comes last
        if result.status == ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
        adapter.set_pgresult(result)
        rows: Rows = adapter.load_rows(0, result.ntuples, tuple)
        adapter.set_pgresult(None, set_loaders=False)
        return rows


@lru_cache(4 * MOST_KEPT)
def _numbered(sql: str) -> Statement:
    numbers: dict[str | int, int] = {}

    def number(match: re.Match[str]) -> str:
        if match[2] == "%":
            return "%"
        return f"${numbers.setdefault(match[1] or len(numbers), len(numbers) + 1)}"

    return Statement(PLACEHOLDER.sub(number, sql).encode(), tuple(numbers))


@lru_cache(4 * MOST_KEPT)
def _name(text: bytes, types: tuple[int, ...] | None) -> bytes:
    return (PREFIX + hashlib.sha256(text + str(types).encode()).hexdigest()[:32]).encode()
