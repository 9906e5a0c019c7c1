"""The search of `search_nodes`: the entities that have each word of a query, in any case.

A word may be anywhere within a name, the type or an observation. `matching` says that as one query, which
reads every match. `Matches` gives the same entities a page at a time, and reads little for a common word.
"""

import re

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from graph.models import EntityVersion
from graph.queries import sql
from graph.queries.snapshot import Snapshot

MOST_WORDS = 32
MOST_TEXTS = 5000  # A word that more texts have is common.
WALKED_PER_MATCH = 20  # entities tried for each one that a page of a common word needs
TRIGRAM = re.compile("[A-Za-z0-9]{3}")  # in any locale

# All that a word is looked for in. Each part has an index of its own.
_TEXTS = """
    SELECT identity_id AS entity, lower(name) AS text, space_id, made_by_id, retired_by_id, '' AS repo
    FROM graph_entityversion WHERE NOT placeholder
    UNION ALL
    SELECT identity_id, lower(entity_type), space_id, made_by_id, retired_by_id, ''
    FROM graph_entityversion WHERE NOT placeholder
    UNION ALL
    SELECT identity_id, lower(array_to_string(aliases, chr(10))), space_id, made_by_id, retired_by_id, ''
    FROM graph_entityversion WHERE aliases <> '{}' AND NOT placeholder
    UNION ALL
    SELECT entity_id, lower(text), space_id, made_by_id, retired_by_id, repo FROM graph_observationversion
"""


def matching(graph: Snapshot, query: str) -> QuerySet[EntityVersion]:
    if not (patterns := _patterns(query)):
        return graph.entities()
    return graph.entities().filter(identity__in=RawSQL(_finding(graph, len(patterns)), patterns))  # noqa: S611


class Matches:
    """The entities that match a query of at least one word."""

    def __init__(self, graph: Snapshot, query: str) -> None:
        self._graph, self._patterns = graph, _patterns(query)
        first, *others = self._patterns
        # Finding a rare word takes less time than planning to. For one without a trigram, a scan is quicker.
        run = sql.prepared if TRIGRAM.search(first) else sql.rows
        [(ids, texts)] = run(
            f"""
            SELECT array_agg(entity) FILTER (WHERE {_has_words(graph, len(others))}), sum(texts) FROM (
                SELECT entity, count(*) AS texts FROM ({_having(graph)} LIMIT {MOST_TEXTS + 1}) AS t
                GROUP BY entity
            ) AS found
            """,
            [*others, first],
        )
        self.ids: set[int] = set(ids or ())  # of the matches that are known so far
        self.complete = (texts or 0) <= MOST_TEXTS

    def from_position(self, position: int, limit: int | None) -> list[EntityVersion]:
        """Where most entities match, trying them in order fills a page sooner than finding all would."""
        if not self.complete and limit and len(walked := self._walk(position, limit)) == limit:
            self.ids.update(walked)
            return self._load(walked, position, limit)
        if not self.complete:
            self.ids = set(sql.column(_finding(self._graph, len(self._patterns)), self._patterns))
            self.complete = True
        return self._load(list(self.ids), position, limit) if self.ids else []

    def _walk(self, position: int, limit: int) -> list[int]:
        graph = self._graph
        return sql.column(
            f"""
            SELECT entity FROM (
                SELECT identity_id AS entity, position FROM graph_entityversion n
                WHERE space_id = {graph.space.pk:d} AND {sql.holding("n", graph.sequence)}
                    AND position >= {position:d}
                ORDER BY position LIMIT {limit * WALKED_PER_MATCH:d}
            ) AS found
            WHERE {_has_words(graph, len(self._patterns))} ORDER BY position LIMIT {limit:d}
            """,
            self._patterns,
        )

    def _load(self, ids: list[int], position: int, limit: int | None) -> list[EntityVersion]:
        return sql.instances(
            EntityVersion,
            f"""
            SELECT {sql.columns(EntityVersion, "n")}
            FROM unnest({sql.any_length("%s::bigint[]")}) AS entity, LATERAL (
                SELECT * FROM graph_entityversion n
                WHERE identity_id = entity AND {sql.holding("n", self._graph.sequence)} LIMIT 1
            ) AS n
            WHERE position >= %s::bigint ORDER BY position LIMIT %s::bigint
            """,
            [sql.array(ids), position, limit],
        )


def _patterns(query: str) -> list[str]:
    """For LIKE. The longest word is likely the rarest, so it comes first, and goes to the trigram indexes."""
    words = sorted(set(query.split()), key=lambda word: (-len(word), word))
    if len(words) > MOST_WORDS:  # a pasted passage: one join per word would take longer to plan than to run
        words = [query]
    return [f"%{connection.ops.prep_for_like_query(word)}%" for word in words]


def _having(graph: Snapshot) -> str:
    """SQL for the entity of each text that has one pattern."""
    return f"""
        SELECT entity FROM ({_TEXTS}) AS t
        WHERE space_id = {graph.space.pk:d} AND {graph.shows("t")} AND text LIKE lower(%s)
    """


def _has_words(graph: Snapshot, count: int) -> str:
    """SQL for: the entity `found.entity` has each of so many patterns."""
    return " AND ".join([f"EXISTS ({_having(graph)} AND entity = found.entity OFFSET 0)"] * count) or "true"


def _finding(graph: Snapshot, count: int) -> str:
    """SQL for the entities that have each of so many patterns."""
    first = f"{_having(graph)} GROUP BY entity"
    return f"SELECT entity FROM ({first}) AS found WHERE {_has_words(graph, count - 1)}"
