"""Finds the passages that are closest to a query by vector, one an observation."""

from collections.abc import Iterable
from dataclasses import dataclass

from graph.embeddings.query import QueryEmbedder
from graph.models import Space
from graph.queries import sql
from graph.search.candidates import load
from graph.search.meaning import QueryVectors
from graph.search.ranking import Candidate
from graph.search.scope import Scope

FROM_INDEX = 40
FROM_SCAN = 64  # All are compared anyway, and a paraphrase's answer is often past the 40th.
INDEX_ROW_COST = 20  # of passing over a row in an HNSW index, in rows of an exact scan
ROUNDS = 3


@dataclass(frozen=True)
class Nearest:
    scope: Scope
    vectors: QueryVectors
    limit: int

    def candidates(self) -> list[Candidate]:
        """The index is asked in several rounds, since one long document's passages can fill a round."""
        if not self.vectors.embedder.model_id:
            return []
        if self._index_is_quicker():
            found: dict[int, Candidate] = {}
            for _ in range(ROUNDS):
                closest = self._approximately(found)
                found |= {each.observation_id: each for each in reversed(closest)}
                if len(closest) < self._wanted:  # the index gave up among rows that are out of scope
                    break
                if len(found) >= max(self.limit, FROM_INDEX // 2):
                    return [*found.values(), *self._retired_since()]
        return self._exactly()

    @property
    def _wanted(self) -> int:
        return max(FROM_INDEX, self.limit)

    def _retired_since(self) -> list[Candidate]:
        """The index holds only live passages, so a search of the past compares the others one by one."""
        sequence = self.scope.graph.sequence
        return [] if sequence is None else self._exactly(f"p.retired_by_id > {sequence:d}")

    def _index_is_quicker(self) -> bool:
        """Whether HNSW beats an exact scan. It holds all spaces, so a small space makes it skip many rows."""
        question, stored = self.vectors.question, self.vectors.embedder.stored_vectors
        size = question.passages
        return not self.scope.is_small(question) and self._wanted * INDEX_ROW_COST * stored / size < size

    def _approximately(self, seen: Iterable[int]) -> list[Candidate]:
        unseen = f"p.observation_id <> ALL({sql.any_length('%(seen)s::bigint[]')})"
        condition, space = f"{self.scope.condition} AND {unseen}", self.scope.graph.space
        closest = by_index(self.vectors.embedder, space, condition, self._wanted)
        return self._load(f"SELECT id FROM ({closest}) AS p", seen=sql.array(seen))

    def _exactly(self, among: str = "true") -> list[Candidate]:
        stored = _of_model_and_space(self.vectors.embedder, self.scope.graph.space)
        return self._load(f"""
            SELECT id FROM (
                SELECT DISTINCT ON (p.observation_id) p.id, v.vector <#> %(vector)s::halfvec AS distance
                FROM graph_embedding v JOIN graph_passage p ON p.id = v.passage_id
                WHERE {stored} AND {self.scope.condition} AND {among}
                ORDER BY p.observation_id, distance
            ) AS best ORDER BY distance, id DESC LIMIT {max(FROM_SCAN, self.limit)}
        """)

    def _load(self, chosen: str, **parameters: object) -> list[Candidate]:
        return load(self.scope, self.vectors, chosen, parameters | {"vector": self.vectors.probe.parameter})


def by_index(embedder: QueryEmbedder, space: Space, condition: str, limit: int) -> str:
    """SQL for the passages `p` that meet the condition and are closest to `%(vector)s`, by the HNSW index.

    Only a cast vector has that index. OFFSET 0 fixes the join's order, or a wide filter would bypass it.
    """
    halfvec = f"halfvec({embedder.model.width:d})"
    return f"""
        SELECT p.id, p.observation_id FROM graph_embedding v, LATERAL (
            SELECT id, observation_id FROM graph_passage p WHERE p.id = v.passage_id AND {condition} OFFSET 0
        ) AS p
        -- Set before the scan begins, and until this statement's transaction ends.
        WHERE (SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)) IS NOT NULL
            AND {_of_model_and_space(embedder, space)} AND v.live
        ORDER BY v.vector::{halfvec} <#> %(vector)s::{halfvec} LIMIT {limit:d}
    """


def _of_model_and_space(embedder: QueryEmbedder, space: Space) -> str:
    return f"v.model_id = {embedder.model_id:d} AND v.space_id = {space.pk:d}"
