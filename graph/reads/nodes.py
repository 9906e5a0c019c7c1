"""The three graph reads. A `limit` on entities, or `max_tokens=None`, lifts the cap on a reply's size."""

from datetime import datetime
from typing import Annotated, Any

from django.db.models import Exists, Func, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Lower
from pydantic import Field

from graph import limits
from graph.access import Actor
from graph.budget import GRAPH_REPLY_TOKENS
from graph.models import EntityVersion
from graph.reads.checked import checked
from graph.reads.snapshot import Snapshot
from graph.reads.subgraph import Cursor, Subgraph, from_position, page, whole
from graph.reads.totals import Entities, Totals, totals_among, totals_of

Limit = Annotated[int, Field(ge=1, le=2**31)]
Offset = Annotated[int, Field(ge=0, le=2**31)]
MOST_WORDS = 32


@checked
def read_graph(
    actor: Actor,
    *,
    limit: Limit | None = None,
    offset: Offset = 0,
    cursor: str | None = None,
    max_tokens: int | None = GRAPH_REPLY_TOKENS,
    as_of: datetime | None = None,
) -> Subgraph:
    """With a `limit`, relations that lead to an entity outside the page are left out."""
    graph = Snapshot.of(actor, as_of)
    known: Totals | None = totals_of(graph)
    if limit is None:
        entities = graph.versions(EntityVersion)
        if offset:
            first = graph.entities().order_by("position").values("position")[offset : offset + 1]
            entities, known = entities.filter(position__gte=first), None
        return _subgraph(graph, entities, None, cursor, max_tokens, known)
    result = whole(graph, list(graph.entities().order_by("position")[offset : offset + limit]))
    ends = {end for relation in result.relations for end in (relation.source_id, relation.target_id)}
    others = graph.entities().filter(identity__in=ends - {node.entity.identity_id for node in result.nodes})
    outside = set(others.values_list("identity", flat=True))
    result.relations = [r for r in result.relations if outside.isdisjoint((r.source_id, r.target_id))]
    result.totals = known
    return result


@checked
def open_nodes(
    actor: Actor,
    *,
    names: limits.Batch[limits.Name],
    limit: Limit | None = None,
    cursor: str | None = None,
    max_tokens: int | None = GRAPH_REPLY_TOKENS,
    as_of: datetime | None = None,
) -> Subgraph:
    graph = Snapshot.of(actor, as_of)
    entities = {entity for entity in graph.resolve(names).values() if not entity.placeholder}
    return _subgraph(graph, sorted(entities, key=lambda entity: entity.position), limit, cursor, max_tokens)


@checked
def search_nodes(
    actor: Actor,
    *,
    query: limits.Query,
    limit: Limit | None = None,
    cursor: str | None = None,
    max_tokens: int | None = GRAPH_REPLY_TOKENS,
    as_of: datetime | None = None,
) -> Subgraph:
    graph = Snapshot.of(actor, as_of)
    return _subgraph(graph, matching(graph, query), limit, cursor, max_tokens)


def matching(graph: Snapshot, query: str) -> QuerySet[EntityVersion]:
    """Entities that have each word of the query, in any case, within a name, the type or an observation."""
    # The longest word is likely the rarest, so it goes to the trigram indexes and the others only filter.
    words = sorted(set(query.split()), key=lambda word: (-len(word), word))
    if not words:
        return graph.entities()
    if len(words) > MOST_WORDS:  # a pasted passage: one join per word would take longer to plan than to run
        words = [query]
    labelled = graph.entities().alias(lower_name=Lower("name"), lower_type=Lower("entity_type"))
    observations = graph.observations().alias(lower_text=Lower("text"))
    first, *others = (Lower(Value(word)) for word in words)
    found = (
        labelled.filter(_in_labels(first))
        .values("identity")
        .union(
            observations.filter(lower_text__contains=first).values("entity"),
            _by_alias(graph, first),
            all=True,
        )
    )
    entities = labelled.filter(identity__in=found)
    for word in others:
        in_observation = Exists(observations.filter(entity=OuterRef("identity"), lower_text__contains=word))
        entities = entities.filter(_in_labels(word) | Q(identity__in=_by_alias(graph, word)) | in_observation)
    return entities


def _in_labels(word: Lower) -> Q:
    return Q(lower_name__contains=word) | Q(lower_type__contains=word)


def _by_alias(graph: Snapshot, word: Lower) -> QuerySet[Any, Any]:
    aliased = graph.entities().exclude(aliases=[])
    lines = Func("aliases", Value("\n"), function="array_to_string", output_field=TextField())
    return aliased.alias(lower_aliases=Lower(lines)).filter(lower_aliases__contains=word).values("identity")


def _subgraph(
    graph: Snapshot,
    entities: Entities,
    limit: int | None,
    cursor: str | None,
    max_tokens: int | None,
    known: Totals | None = None,
) -> Subgraph:
    start = Cursor.parse(cursor)
    if limit is None and max_tokens is not None:
        return page(graph, entities, start, max_tokens, known)
    listed = from_position(entities, start.position, limit and limit + 1)
    result = whole(graph, listed[:limit])
    if limit and len(listed) > limit:
        result.cursor, result.totals = str(Cursor(listed[limit].position)), totals_among(graph, entities)
    return result
