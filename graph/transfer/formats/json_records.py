"""Tells each JSON value by its keys, and hands it to the reader of its system."""

from collections.abc import Iterable, Iterator
from typing import Any

from graph.transfer.formats import mem0, official
from graph.transfer.formats.json_values import Value
from graph.transfer.records import Entry, Problem, Remark

LIST_KEYS = ("entities", "results", "relations")
READERS = (
    (official.is_relation, official.read_relation),
    (official.is_entity, official.read_entity),
    (mem0.is_memory, mem0.read_memory),
    (mem0.is_row, mem0.read_row),
    (mem0.is_relation, mem0.read_relation),
)


def read_values(values: Iterable[Value | Problem]) -> Iterator[Entry]:
    for value in values:
        if isinstance(value, Problem):
            yield value
        else:
            yield from read_document(f"line {value.line}", value.data)


def read_document(where: str, data: Any) -> Iterator[Entry]:
    """One record, an array of records, or an object that holds such arrays."""
    if isinstance(data, list):
        lists = {"": data}
    elif isinstance(data, dict) and not any(is_its(data) for is_its, _ in READERS):
        lists = {key: data[key] for key in LIST_KEYS if isinstance(data.get(key), list)}
    else:
        lists = {}
    if not lists:
        yield from read_record(where, data)
    for key, records in lists.items():
        for position, record in enumerate(records):
            yield from read_record(f"{where}, {key}[{position}]", record)


def read_record(where: str, data: Any) -> Iterator[Entry]:
    read = isinstance(data, dict) and next((read for is_its, read in READERS if is_its(data)), None)
    if not read:
        yield Problem(where, "is not an entity, a relation or a Mem0 memory")
    elif official.is_superseded(data):
        yield Remark("Skipped earlier versions of records, which have a validTo.")
    else:
        yield from read(where, data)
