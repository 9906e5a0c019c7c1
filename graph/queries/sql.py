"""For the queries that the ORM cannot express, or would take longer to build than Postgres takes to run."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model
from django.db.models.base import ModelState
from psycopg.sql import quote
from pydantic_core import to_json

Parameters = Mapping[str, Any] | Sequence[Any]
M = TypeVar("M", bound=Model)


def execute(sql: str, parameters: Parameters = ()) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)


def rows(sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    """The last statement's rows. Statements sent together share a round trip and a transaction."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        while cursor.nextset():
            pass
        return list(cursor.fetchall())


def column(sql: str, parameters: Parameters = ()) -> list[Any]:
    return [row[0] for row in rows(sql, parameters)]


def prepared(sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    """Like `rows`, for one statement that is often run and whose best plan is the same for any values.

    Planning takes longer than running such a statement, so the connection keeps its plan.
    """
    return connection.prepared_rows(sql, parameters)  # type: ignore[attr-defined,no-any-return]


def instances(
    model: type[M], sql: str, parameters: Parameters, extras: Sequence[str] = (), only: Sequence[str] = ()
) -> list[M]:
    """Run a prepared statement that selects the model's `columns`, and then a value for each extra name.

    With `only` it selects just those columns, and the others are deferred.
    """
    names = [*(only or _attributes(model)), *extras]
    return [_loaded(model, names, row) for row in prepared(sql, parameters)]


def instance(model: type[M], values: Iterator[Any]) -> M:
    """Take the model's `columns` from a row that holds more."""
    names = _attributes(model)
    return _loaded(model, names, islice(values, len(names)))


def insert(new: Sequence[Model], before: str = "", parameters: Sequence[Any] = ()) -> None:
    """Like `bulk_create`, for instances of one model with plain values, as a prepared statement.

    `before` is a WITH clause that shares the round trip, and `parameters` are its own.
    """
    meta = new[0]._meta
    names = [name for name in _attributes(meta.model) if name != "id"]
    listed = ", ".join(f'"{name}"' for name in names)
    ids = prepared(
        f"{before} INSERT INTO {meta.db_table} ({listed})"
        f" SELECT {listed} FROM json_populate_recordset(NULL::{meta.db_table}, %s) RETURNING id",
        [*parameters, to_json([{name: getattr(each, name) for name in names} for each in new]).decode()],
    )
    for each, (pk,) in zip(new, ids, strict=True):
        each.pk, each._state.adding, each._state.db = pk, False, connection.alias


@cache
def columns(model: type[Model], alias: str) -> str:
    return ", ".join(f'{alias}."{name}"' for name in _attributes(model))


def records(names: Sequence[str], values: Iterable[Sequence[object]]) -> str:
    """Rows for `json_to_recordset`, which are far quicker to send than an array for each column."""
    return json.dumps([dict(zip(names, row, strict=True)) for row in values], ensure_ascii=False)


def array(numbers: Iterable[float | UUID]) -> str:
    """An array of numbers or UUIDs, for a cast parameter. psycopg takes ten times as long to send a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


def any_length(array: str) -> str:
    """SQL for an array parameter whose length the planner cannot see.

    A kept plan is priced for ten items. Shown fewer, Postgres finds it dear, and plans every call anew.
    """
    return f"CAST((SELECT {array}) AS {array.partition('::')[2]})"


def holding(alias: str, sequence: int | None) -> str:
    """SQL for: this row was live just after that change, or with None is now. See `LifetimeQuerySet.at`."""
    if sequence is None:
        return f"{alias}.retired_by_id IS NULL"
    return (
        f"{alias}.made_by_id <= {sequence:d}"
        f" AND ({alias}.retired_by_id IS NULL OR {alias}.retired_by_id > {sequence:d})"
    )


def literals(texts: Iterable[str]) -> str:
    """A list of SQL strings. Unlike parameters, they let a prepared statement be planned for their values."""
    return ", ".join(map(_quoted, texts)).replace("%", "%%")


def _quoted(text: str) -> str:
    return f"'{text}'" if text.isalnum() else quote(text)  # `quote` is slow, and most texts are plain words


def _loaded(model: type[M], names: Sequence[str], values: Iterable[Any]) -> M:
    """Like `from_db`, in a tenth of the time: it skips `__init__`, as unpickling does."""
    state, loaded = ModelState(), model.__new__(model)
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(loaded).update(zip(names, values, strict=True), _state=state)
    return loaded


@cache
def _attributes(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]
