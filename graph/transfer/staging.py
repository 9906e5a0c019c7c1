"""Copies records into temporary tables, which takes no lock and holds one batch in memory."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import connection, transaction

from graph.errors import translating_errors
from graph.models import ObservationVersion
from graph.transfer.records import EntityRecord, ObservationRecord, Record, RelationRecord
from graph.writes.draft import derived_id
from graph.writes.memories import DEFAULT_ENTITY, DEFAULT_ENTITY_TYPE

BATCH_ROWS = 2000
BATCH_CHARACTERS = 2**22
# Each also has `place`, its position in the source, and `uid`, the id that it gets if it is new.
TABLES = {
    "staged_entity": "name text, placeholder boolean, entity_type text, metadata jsonb",
    "staged_observation": """
        own_id text, entity text, text text, kind text, key uuid, tags text[], source text, metadata jsonb,
        observed_at timestamptz, secret text""",
    "staged_relation": """
        source text, target text, relation_type text, strength float8, confidence float8, metadata jsonb,
        reinforced_at timestamptz""",
}


class Stage:
    def __init__(self, operation_id: UUID) -> None:
        self.operation_id = operation_id
        self._place = 0
        self._last_entity: str | None = None
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in TABLES}
        self._characters = 0

    def add(self, record: Record, secret: str) -> None:
        """`secret` is the kind of credential that an observation looks like."""
        match record:
            case EntityRecord():
                self._add_entity(record)
            case ObservationRecord():
                self._add_observation(record, secret)
            case RelationRecord():
                self._add_relation(record)

    def finish(self) -> None:
        self._flush()
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(TABLES)}")

    def _add_entity(self, entity: EntityRecord) -> None:
        self._last_entity = entity.name
        self._add_row("staged_entity", entity.name, False, entity.entity_type, self._json(entity.metadata))

    def _add_observation(self, record: ObservationRecord, secret: str) -> None:
        entity = DEFAULT_ENTITY if record.entity is None else record.entity
        if entity != self._last_entity:
            self._add_entity(EntityRecord(name=entity, entity_type=record.entity_type or DEFAULT_ENTITY_TYPE))
        version = ObservationVersion(uid=record.id or "", kind=record.kind, text=record.text)
        version.source, version.metadata = record.source, record.metadata
        self._characters += len(record.text)
        self._add_row(
            "staged_observation",
            *(record.id, entity, record.text, record.kind.value, version.duplicate_key()),
            *(record.tags, record.source, self._json(record.metadata), record.observed_at, secret),
        )

    def _add_relation(self, relation: RelationRecord) -> None:
        for end in (relation.source, relation.target):
            self._add_row("staged_entity", end, True, "", "{}")
        self._add_row(
            "staged_relation",
            *(relation.source, relation.target, relation.relation_type),
            *(relation.strength, relation.confidence, self._json(relation.metadata), relation.reinforced_at),
        )

    def _json(self, metadata: dict[str, Any] | None) -> str:
        encoded = json.dumps(metadata) if metadata else "{}"
        self._characters += len(encoded)
        return encoded

    def _add_row(self, table: str, *values: object) -> None:
        self._place += 1
        self._rows[table].append((self._place, derived_id(self.operation_id, self._place), *values))
        if self._place % BATCH_ROWS == 0 or self._characters > BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        with connection.cursor() as cursor, connection.wrap_database_errors:
            for table, rows in self._rows.items():
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
                rows.clear()
        self._characters = 0


@contextmanager
def staging(operation_id: UUID) -> Iterator[Stage]:
    """One transaction, since behind PgBouncer a temporary table lasts no longer."""
    with translating_errors(), transaction.atomic(), connection.cursor() as cursor:
        for table, columns in TABLES.items():
            cursor.execute(f"CREATE TEMP TABLE {table} (place bigint, uid text, {columns})")
        yield Stage(operation_id)
        cursor.execute("DISCARD TEMP")
