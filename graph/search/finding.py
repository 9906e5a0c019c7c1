"""The steps of a search for facts: read the question, gather, rank, and put what is current first."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from graph.embeddings.query import QueryEmbedder
from graph.models import ObservationVersion, Space
from graph.queries import sql
from graph.search import decisions
from graph.search.ordering import Search, current_first
from graph.search.question import read_question
from graph.search.ranking import Ranked, rank
from graph.search.results import WHOLE_CHARACTERS, Hit
from graph.search.retrieval import gather
from graph.search.scope import Scope

LOAD = f"""
    SELECT {sql.columns(ObservationVersion, "o")} FROM graph_observationversion o
    WHERE id = ANY({sql.any_length("%s::bigint[]")})
"""


@dataclass(frozen=True)
class Finder:
    """Each space is searched by itself, in its own language. Scores mean the same in all, so they merge."""

    query: str
    embedder: QueryEmbedder | None
    meaning_weight: float | None

    @property
    def by_words(self) -> bool:
        return self.meaning_weight != 1

    def ranked(self, scopes: Sequence[Scope], limit: int) -> list[Hit]:
        """By how well they match, and nothing else."""
        return self._ranked(self._read(scopes), limit)

    def current(self, scopes: Sequence[Scope], limit: int) -> list[Hit]:
        """With what updates or replaces them, so there may be more than the limit."""
        searches = self._read(scopes)
        hits = self._ranked(searches, limit)
        if decisions.any_lapsed(hits):
            hits = decisions.in_force_first(self._ranked(searches, limit + decisions.DEPTH))[:limit]
        return current_first(hits, searches)

    def _read(self, scopes: Sequence[Scope]) -> list[Search]:
        now = timezone.now()
        return [Search(scope, read_question(scope.graph, self.query, now, self.embedder)) for scope in scopes]

    def _ranked(self, searches: Sequence[Search], limit: int) -> list[Hit]:
        found = []
        for scope, question in searches:
            evidence = gather(scope, question, self.embedder, limit, by_words=self.by_words)
            found += [(scope.graph.space, ranked) for ranked in rank(evidence, limit, self.meaning_weight)]
        return _hits(sorted(found, key=lambda each: -each[1].log_odds)[:limit])


def _hits(found: Sequence[tuple[Space, Ranked]]) -> list[Hit]:
    if not found:
        return []
    ids = sql.array(ranked.candidate.version_id for _, ranked in found)
    versions = {version.pk: version for version in sql.instances(ObservationVersion, LOAD, [ids])}
    hits = []
    for space, ranked in found:
        if version := versions.get(ranked.candidate.version_id):  # unless it was purged just now
            version.entity_name = ranked.candidate.subject
            excerpt = len(version.text) > WHOLE_CHARACTERS
            text = ranked.candidate.text.strip() if excerpt else version.text
            if not excerpt and ranked.candidate.text not in text:  # A note was found by its properties.
                text = f"{ranked.candidate.text}\n\n{text}".strip()
            hits.append(Hit(version, space, text, excerpt, ranked.score, ranked.cosine, ranked.explanation))
    return hits
