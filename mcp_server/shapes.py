"""Entities, relations and graphs as the official server's tools show them. Several families share these."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from graph.inputs import NewRelation, RelationKey
from graph.models import RelationVersion
from graph.reads.subgraph import Node, Subgraph
from mcp_server.context import Context


class Entity(TypedDict):
    name: str
    entityType: str
    observations: list[str]


# Both also carry `strength`, `confidence` and `metadata`, where those are set.
Relation = TypedDict("Relation", {"from": str, "to": str, "relationType": str})


class Graph(TypedDict):
    entities: list[Entity]
    relations: list[Relation]
    truncated: NotRequired[bool]
    cursor: NotRequired[str]


def entity(node: Node) -> Entity:
    return {
        "name": node.entity.name,
        "entityType": node.entity.entity_type,
        "observations": node.observations,
    }


def relation(version: RelationVersion) -> Relation:
    shown: Any = {
        "from": version.source_name,
        "to": version.target_name,
        "relationType": version.relation_type,
    }
    weights = {
        "strength": version.strength,
        "confidence": version.confidence,
        "metadata": version.metadata or None,
    }
    shown.update((name, value) for name, value in weights.items() if value is not None)
    return shown  # type: ignore[no-any-return]


def as_sent(given: RelationKey | NewRelation) -> Relation:
    return given.model_dump(by_alias=True, exclude_none=True)  # type: ignore[return-value]


def graph(context: Context, subgraph: Subgraph) -> Graph:
    shown: Any = {
        "entities": [entity(node) for node in subgraph.nodes],
        "relations": [relation(each) for each in subgraph.relations],
    }
    if subgraph.totals:
        shown["totals"] = subgraph.totals
    if subgraph.truncated:
        shown["truncated"] = True
        context.warn(_how_to_get_the_rest(subgraph))
    if subgraph.cursor:
        shown["cursor"] = subgraph.cursor
    return shown  # type: ignore[no-any-return]


def milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def _how_to_get_the_rest(subgraph: Subgraph) -> str:
    sentences = ["Truncated."]
    if totals := subgraph.totals:
        sentences.append(
            f"In all there are {totals.entities:,} entities, {totals.observations:,} observations "
            f"and {totals.relations:,} relations."
        )
    if subgraph.cursor:
        sentences.append(f'For the next page, repeat the call with cursor "{subgraph.cursor}".')
    if subgraph.shortened:
        sentences.append("Some text did not fit. An explicit `limit` lifts the cap on size.")
    return " ".join(sentences)
