"""For the queries that the ORM cannot express, or would take longer to build than Postgres takes to run."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection

Parameters = Mapping[str, Any] | Sequence[Any]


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


def records(names: Sequence[str], values: Iterable[Sequence[object]]) -> str:
    """Rows for `json_to_recordset`, which are far quicker to send than an array for each column."""
    return json.dumps([dict(zip(names, row, strict=True)) for row in values], ensure_ascii=False)


def holding(alias: str, sequence: int | None) -> str:
    """The SQL of `LifetimeQuerySet.at`."""
    if sequence is None:
        return f"{alias}.retired_by_id IS NULL"
    return (
        f"{alias}.made_by_id <= {sequence:d}"
        f" AND ({alias}.retired_by_id IS NULL OR {alias}.retired_by_id > {sequence:d})"
    )
