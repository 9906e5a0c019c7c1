"""Loads the passages that some SQL chooses, in the same statement, with all that ranking needs."""

from collections.abc import Mapping

from graph.embeddings.embedder import stored_vectors
from graph.queries import sql
from graph.search.meaning import QueryVectors
from graph.search.ranking import Candidate
from graph.search.scope import Scope


def load(
    scope: Scope, vectors: QueryVectors | None, chosen: str, parameters: Mapping[str, object]
) -> list[Candidate]:
    """Each once, in the order in which `chosen` selects their ids. It must keep to the scope."""
    rows = sql.prepared(
        f"""
        SELECT p.id, p.observation_id, p.entity_id, p.subject, p.text,
            ' ' || array_to_string(p.terms || ARRAY[''], ' '),
            o.id, o.source, o.observed_at, o.verified_at IS NOT NULL, o.disputed,
            coalesce((SELECT count FROM graph_readcount WHERE observation_id = p.observation_id), 0),
            e.token_bits, halfvec_send(e.vector)
        FROM (
            SELECT id FROM unnest(ARRAY({chosen})) WITH ORDINALITY AS chosen (id, place)
            GROUP BY id ORDER BY min(place)
        ) AS chosen
        -- A LIMIT keeps the planner from scanning a whole table for these few rows.
        CROSS JOIN LATERAL (SELECT * FROM graph_passage WHERE id = chosen.id LIMIT 1) AS p
        CROSS JOIN LATERAL (
            SELECT * FROM graph_observationversion o
            WHERE identity_id = p.observation_id AND {sql.holding("o", scope.graph.sequence)} LIMIT 1
        ) AS o
        LEFT JOIN LATERAL (
            SELECT * FROM graph_embedding WHERE passage_id = p.id AND model_id = %(model)s::bigint LIMIT 1
        ) AS e ON true
        """,
        {**scope.parameters, **parameters, "model": vectors and vectors.embedder.model_id},
    )
    embedded = iter(stored_vectors([row[-1] for row in rows if row[-1]]))
    return [Candidate(*row[:-1], vector=row[-1] and next(embedded)) for row in rows]  # type: ignore[misc]
