"""Gathers the passages that are worth ranking."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from graph.embeddings.query import QueryEmbedder
from graph.index.terms import with_subject
from graph.lib.beside import Beside
from graph.models.observations import SOURCE_PREFIX
from graph.queries import sql
from graph.search.candidates import load
from graph.search.meaning import QueryVectors
from graph.search.mentioned import Mentioned
from graph.search.nearest import Nearest
from graph.search.question import Question
from graph.search.ranking import Candidate, Evidence, closest
from graph.search.scope import Scope

BY_WORDS = 40  # candidates
SEEDS = 20  # candidates whose surrounding notes are loaded too
REACH = 2  # how many notes before and after a seed surround it
EMBEDDED_AT_ONCE, EMBEDDED_AT_ONCE_CHARACTERS = 16, 2400  # of the candidates that have no vector yet
GIVEN = f"SELECT unnest({sql.any_length('%(given)s::bigint[]')})"


def gather(
    scope: Scope, question: Question, embedder: QueryEmbedder | None, limit: int, *, by_words: bool
) -> Evidence:
    """The candidates for a question, and the notes stored around the closest of them in the same source."""
    vectors = QueryVectors(question, embedder) if embedder else None
    nearest = Beside(Nearest(scope, vectors, limit).candidates) if vectors else None
    found = _by_id(Mentioned(scope, question, vectors, max(BY_WORDS, limit), by_words).candidates())
    if vectors and nearest:
        _embed_missing(found.values(), vectors.embedder)
        vectors.compare(found.values())  # while the others are on their way
        found |= _by_id(each for each in nearest.result() if each.passage_id not in found)
    evidence = Evidence(question, vectors, list(found.values()))
    if not any(candidate.source for candidate in found.values()):
        return evidence
    previous, around = _surroundings(scope, [each for each in closest(evidence, SEEDS) if each.source])
    if new := [pk for pk in around if pk not in found]:
        found |= _by_id(load(scope, vectors, GIVEN, {"given": sql.array(new)}))
    return Evidence(question, vectors, list(found.values()), previous)


def _by_id(candidates: Iterable[Candidate]) -> dict[int, Candidate]:
    return {each.passage_id: each for each in candidates}


def _embed_missing(candidates: Iterable[Candidate], embedder: QueryEmbedder) -> None:
    """Embed the first few candidates that have no vector yet. The others are ranked by their words."""
    if embedder.local is None:
        return
    room = EMBEDDED_AT_ONCE_CHARACTERS
    for candidate in [each for each in candidates if each.vector is None][:EMBEDDED_AT_ONCE]:
        if len(candidate.text) <= room:
            room -= len(candidate.text)
            text = with_subject(candidate.subject, candidate.text)
            candidate.vector, candidate.token_bits = embedder.local.recent_passage(text)


def _surroundings(scope: Scope, seeds: Sequence[Candidate]) -> tuple[dict[int, int], list[int]]:
    """The notes stored just before and after each seed from the same source.

    Returns a map from each note's id to that of the note before it, and each note's first passage in scope.
    """
    same_source = (
        f"o.space_id = %(space)s AND left(o.source, {SOURCE_PREFIX}) = left(seed.source, {SOURCE_PREFIX})"
        f" AND o.source = seed.source AND o.source <> '' AND {scope.graph.shows('o')}"
    )
    found = scope.rows(
        f"""
        SELECT seed.id, near.id, (
            SELECT p.id FROM graph_passage p WHERE p.observation_id = near.id AND {scope.condition}
            ORDER BY p.start LIMIT 1
        )
        FROM json_to_recordset(%(seeds)s) AS seed (id bigint, source text), LATERAL (
            (SELECT identity_id FROM graph_observationversion o WHERE {same_source} AND identity_id < seed.id
                ORDER BY identity_id DESC LIMIT {REACH})
            UNION ALL
            (SELECT identity_id FROM graph_observationversion o WHERE {same_source} AND identity_id >= seed.id
                ORDER BY identity_id LIMIT {REACH + 1})
        ) AS near (id)
        ORDER BY seed.id, near.id
        """,
        seeds=sql.records(["id", "source"], {(seed.observation_id, seed.source) for seed in seeds}),
    )
    runs = ([near for _, near, _ in run] for _, run in groupby(found, key=lambda row: row[0]))
    previous = {later: earlier for run in runs for earlier, later in pairwise(run)}
    return previous, list(dict.fromkeys(passage for _, _, passage in found if passage))
