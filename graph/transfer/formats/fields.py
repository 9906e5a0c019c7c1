"""Values as other systems store them."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from graph.limits import in_utc

MILLISECONDS_FROM = 1e11  # as seconds, this is the year 5138
EPOCH_DIGITS = 10


def moment(value: object) -> datetime | None:
    """An ISO 8601 time, or seconds or milliseconds since 1970. With no offset, it is UTC."""
    try:
        if isinstance(value, str) and value.isdecimal() and len(value) >= EPOCH_DIGITS:
            value = int(value)
        if isinstance(value, str):
            return in_utc(datetime.fromisoformat(value.strip()))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value / 1000 if value >= MILLISECONDS_FROM else value, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def unpacked(value: Any) -> Any:
    """SQLite and Neo4j keep a list or an object as JSON in a string."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def present(data: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: data[key] for key in keys if data.get(key) is not None}
