"""The entities and relations of the official memory server, and of the servers that descend from it."""

from collections.abc import Generator, Iterator
from datetime import datetime
from typing import Any

from graph.transfer.formats.fields import moment, present, unpacked
from graph.transfer.records import (
    EntityRecord,
    Entry,
    Found,
    ObservationRecord,
    Problem,
    RelationRecord,
    Remark,
    attempt,
)

ENTITY_KEYS = ("name", "entityType")
RELATION_KEYS = ("from", "to", "relationType")
WEIGHT_KEYS = ("strength", "confidence")
TEXT_KEYS = ("text", "content")
CREATION_KEYS = ("observed_at", "createdAt", "created_at", "timestamp", "created")
UPDATE_KEYS = ("updatedAt", "updated_at", *CREATION_KEYS)
# Another model's vector is of no use here.
NEVER_METADATA = ("type", "metadata", "embedding")

Data = dict[str, Any]


def is_entity(data: Data) -> bool:
    return data.get("type") == "entity" or (
        "name" in data and ("entityType" in data or "observations" in data)
    )


def is_relation(data: Data) -> bool:
    return data.get("type") == "relation" or ("from" in data and "relationType" in data)


def is_superseded(data: Data) -> bool:
    """Memento keeps a record's earlier versions beside the current one."""
    return bool(data.get("validTo")) and "validFrom" in data


def read_entity(where: str, data: Data) -> Iterator[Entry]:
    metadata = _metadata(data, *ENTITY_KEYS, "observations")
    entity = attempt(where, EntityRecord.model_validate, present(data, *ENTITY_KEYS) | {"metadata": metadata})
    yield entity
    if not isinstance(entity, Found):
        return
    observations = unpacked(data.get("observations"))
    if not isinstance(observations, list | None):
        yield Problem(f"{where}, observations", "must be a list")
        return
    created = yield from _time(where, metadata, CREATION_KEYS)
    for position, observation in enumerate(observations or []):
        yield from _read_observation(f"{where}, observations[{position}]", observation, data["name"], created)


def read_relation(where: str, data: Data) -> Iterator[Entry]:
    metadata = _metadata(data, *RELATION_KEYS, *WEIGHT_KEYS)
    updated = yield from _time(where, metadata, UPDATE_KEYS)
    fields = present(data, *RELATION_KEYS, *WEIGHT_KEYS) | {"metadata": metadata, "reinforced_at": updated}
    yield attempt(where, RelationRecord.model_validate, fields)


def _read_observation(where: str, data: object, entity: str, created: datetime | None) -> Iterator[Entry]:
    if isinstance(data, str):
        yield attempt(where, ObservationRecord, entity=entity, text=data, observed_at=created)
    elif isinstance(data, dict) and (key := next(iter(present(data, *TEXT_KEYS)), None)):
        metadata = _metadata(data, key, "source", "tags")
        observed = yield from _time(where, metadata, CREATION_KEYS)
        fields = {
            "entity": entity,
            "text": data[key],
            "metadata": metadata,
            "observed_at": observed or created,
        }
        yield attempt(where, ObservationRecord.model_validate, fields | present(data, "source", "tags"))
    else:
        yield Problem(where, 'must be text, or an object with a "text"')


def _metadata(data: Data, *known: str) -> Data:
    """The record's own metadata, and every key that has no other place."""
    extra = {key: value for key, value in data.items() if key not in known and key not in NEVER_METADATA}
    if data.get("type") not in ("entity", "relation", None):
        extra["type"] = data["type"]
    own = unpacked(data.get("metadata"))
    return extra | (own if isinstance(own, dict) else present(data, "metadata"))


def _time(where: str, metadata: Data, keys: tuple[str, ...]) -> Generator[Remark, None, datetime | None]:
    """The time under the first of the keys."""
    for key in keys:
        if metadata.get(key):
            time = moment(metadata[key])
            if time is None:
                yield Remark(
                    f"{where}: {key} is {metadata[key]!r:.40}, not an ISO 8601 or Unix time, "
                    "so it is only kept as metadata."
                )
            return time
    return None
