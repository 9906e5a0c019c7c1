"""Finds and loads the episodes that are worth ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from math import isqrt
from typing import Any, Self

from django.utils import timezone

from graph.access import Actor
from graph.embeddings.embedder import stored_vector
from graph.embeddings.query import QueryEmbedder
from graph.index.terms import TERMS_SQL, Terms
from graph.index.vocabulary import Frequencies
from graph.models import Side, Space
from graph.models.episodes import DEMO_MARK, demo_conversation, retention_start
from graph.queries import sql
from graph.queries.snapshot import Snapshot
from graph.search.episodes.ranking import Passage, Turn
from graph.search.nearest import by_index
from graph.search.question import Question, plain_question

POSTINGS = 400  # passages read for a term. One that has more is too common to find anything by.
FROM_EACH = 25  # passages of each side by words, as many by vector, and episodes of a period
CANDIDATES = 40
FEW_EPISODES = 500  # Up to this many are all compared with the query: exact, and no slower than an index.
PASSAGES_EACH = 4  # in a typical episode
INDEXED_SHARE = 0.05  # With less of the HNSW index in scope, too many rows would be passed over.

ELIGIBLE = (
    "e.asked_at BETWEEN coalesce(%(since)s, '-infinity'::timestamptz)"
    " AND coalesce(%(until)s, 'infinity'::timestamptz)"
    f" AND (NOT starts_with(e.conversation, '{DEMO_MARK}') OR e.conversation = %(demo)s)"
)
# All that a caller with no episodes pays. The token's condition is that of `access.spaces_of`.
PRIVATE_SPACE = f"""
    SELECT {sql.columns(Space, "s")} FROM graph_space s
    WHERE s.private_to_id = %(user)s AND s.id = coalesce(%(home)s::bigint, s.id)
        AND NOT EXISTS (
            SELECT FROM graph_tokenlimit WHERE token_id = %(token)s::bigint AND space_id = s.id AND role = ''
        )
        AND (SELECT true FROM graph_episode WHERE space_id = s.id ORDER BY space_id, uid LIMIT 1)
"""


@dataclass(frozen=True)
class Scope:
    """Which of the actor's own episodes a search may return."""

    space: Space
    labels: tuple[str, ...] | None  # None stands for all
    parameters: dict[str, Any]  # those of `episodes`
    size: int = 0

    @classmethod
    def of(
        cls, actor: Actor, labels: tuple[str, ...] | None, since: datetime | None, until: datetime | None
    ) -> Self | None:
        """None if there is no such episode. Those of the actor's present conversation are left out."""
        token = actor.token
        home = token.space_id if token and token.home_only else None
        opening = {"user": actor.user.pk, "token": token and token.pk, "home": home}
        if not (spaces := sql.instances(Space, PRIVATE_SPACE, opening)):
            return None
        parameters = {
            "besides": actor.conversation,
            "demo": demo_conversation(actor.space),
            "since": since,
            "until": until,
            "kept": retention_start(),
        }
        scope = cls(spaces[0], labels, parameters)
        counting = f"SELECT count(*) FROM graph_episode e WHERE {scope._holds('e')} AND {ELIGIBLE}"
        [(size,)] = sql.prepared(counting, parameters)
        return replace(scope, size=size) if size else None

    @property
    def episodes(self) -> str:
        """SQL for: the episode `e` may be returned."""
        return (
            f"{self._holds('e')} AND {ELIGIBLE} AND e.conversation <> %(besides)s AND e.stored_at >= %(kept)s"
        )

    @property
    def passages(self) -> str:
        """SQL for: the passage `p` is an episode's, in one of the repositories."""
        return f"{self._holds('p')} AND p.made_by_id IS NULL"

    @property
    def is_wanted(self) -> str:
        """SQL for: the episode of the passage `p` may be returned."""
        return f"(SELECT {self.episodes} FROM graph_episode e WHERE e.observation_id = p.observation_id)"

    def _holds(self, alias: str) -> str:
        labelled = Snapshot(self.space, labels=self.labels).labelled_sql(alias)
        return f"{alias}.space_id = {self.space.pk:d}::bigint AND {labelled}"


def gather(
    scope: Scope, query: str, embedder: QueryEmbedder | None, limit: int, *, by_words: bool
) -> tuple[Question, list[Turn]]:
    having_words: list[int] = []
    question = plain_question(query, timezone.now(), partial(_look_up, scope, limit, having_words))
    return question, _load(scope, question, embedder, having_words if by_words else [], limit)


def _look_up(scope: Scope, limit: int, found: list[int], words: Sequence[Terms]) -> Frequencies:
    """Count the episodes that have each term. The same reading adds those with most of them to `found`."""
    rows = sql.prepared(
        f"""
        WITH asked AS MATERIALIZED (
            SELECT position, term
            FROM json_to_recordset(%(words)s) AS w (position int, words text, verbatim text),
                unnest({TERMS_SQL}) AS t (term)
        ), postings AS MATERIALIZED (
            SELECT term, p.* FROM (SELECT DISTINCT term FROM asked) AS t, LATERAL (
                SELECT id, observation_id, kind FROM graph_passage p
                WHERE {scope.passages} AND p.terms @> ARRAY[term] LIMIT {POSTINGS}
            ) AS p
        ), counts AS MATERIALIZED (
            SELECT term, count(DISTINCT observation_id) AS episodes, count(*) = {POSTINGS} AS is_common
            FROM postings GROUP BY term
        ), covering AS (
            SELECT observation_id, kind FROM postings JOIN counts USING (term)
            GROUP BY id, observation_id, kind
            ORDER BY sum(ln(1 + %(size)s::real / episodes)) FILTER (WHERE NOT is_common) DESC NULLS LAST,
                count(*) DESC, id DESC
        )
        SELECT position, term, coalesce(episodes, 0), coalesce(is_common, false)
        FROM asked LEFT JOIN counts USING (term)
        UNION ALL
        SELECT NULL, NULL, observation_id, false
        FROM unnest(ARRAY[{sql.literals(Side.values)}]) AS side, LATERAL (
            SELECT observation_id FROM (SELECT * FROM covering WHERE kind = side OFFSET 0) AS p
            WHERE {scope.is_wanted} LIMIT {max(FROM_EACH, limit)}
        ) AS best
        """,
        scope.parameters
        | {
            "size": scope.size,
            "language": scope.space.language,
            "words": sql.records(
                ["position", *Terms._fields], [(at, *each) for at, each in enumerate(words)]
            ),
        },
    )
    of_words: list[dict[str, int]] = [{} for _ in words]
    for position, term, number, is_common in rows:
        if term is None:
            found.append(number)
        else:  # A common term's count lies between what was read and all.
            of_words[position][term] = min(isqrt(number * scope.size) if is_common else number, scope.size)
    return Frequencies(scope.size, of_words)


def _load(
    scope: Scope, question: Question, embedder: QueryEmbedder | None, having_words: list[int], limit: int
) -> list[Turn]:
    """Add the episodes found by vector and date, choose each side's best passage, and load the closest."""
    wanted = max(FROM_EACH, limit)
    finders = ["SELECT unnest(%(having)s::bigint[])"]
    cosine = "NULL::float"
    if embedder and embedder.model_id:
        finders += [_nearest(scope, embedder, side, wanted) for side in Side.values]
        cosine = (
            "SELECT -(v.vector <#> %(vector)s::halfvec) FROM graph_embedding v"
            " WHERE v.passage_id = p.id AND v.model_id = %(model)s"
        )
    if question.periods:
        finders.append(f"""
            SELECT e.observation_id
            FROM unnest(%(starts)s::timestamptz[], %(ends)s::timestamptz[]) AS period (start, finish)
            JOIN graph_episode e ON e.asked_at >= start AND e.asked_at < finish
            WHERE {scope.episodes}
            ORDER BY e.asked_at DESC LIMIT {wanted}
        """)
    rows = sql.prepared(
        f"""
        WITH found (id) AS ({" UNION ".join(f"({finder})" for finder in finders)}),
        sides AS MATERIALIZED (
            SELECT best.* FROM found, LATERAL (
                SELECT DISTINCT ON (kind) id, observation_id, kind,
                    -- What has no vector yet counts its words twice, so that it is not passed over.
                    coalesce(2 * ({cosine}), coverage) + coverage AS closeness
                FROM graph_passage p, LATERAL (
                    SELECT coalesce(sum(weight), 0)
                    FROM unnest(%(terms)s::text[], %(weights)s::float[]) AS asked (term, weight)
                    WHERE term = ANY(p.terms)
                ) AS words (coverage)
                WHERE p.observation_id = found.id ORDER BY kind, closeness DESC, start
            ) AS best
        ), closest AS MATERIALIZED (
            SELECT observation_id,
                (SELECT asked_at FROM graph_episode WHERE observation_id = s.observation_id)
            FROM sides s GROUP BY observation_id
            ORDER BY sum(closeness) + max(closeness) DESC, observation_id DESC LIMIT {max(CANDIDATES, limit)}
        )
        SELECT s.kind, s.observation_id, asked_at, p.text, p.terms, v.token_bits, halfvec_send(v.vector)
        FROM closest JOIN sides s USING (observation_id)
        -- A LIMIT keeps the planner from scanning a whole table for these few rows.
        CROSS JOIN LATERAL (SELECT text, terms FROM graph_passage WHERE id = s.id LIMIT 1) AS p
        LEFT JOIN LATERAL (
            SELECT * FROM graph_embedding WHERE passage_id = s.id AND model_id = %(model)s::bigint LIMIT 1
        ) AS v ON true
        ORDER BY asked_at, s.observation_id
        """,
        scope.parameters
        | {
            "having": sql.array(having_words),
            "terms": list(question.term_weights),
            "weights": list(question.term_weights.values()),
            "starts": [period.start for period in question.periods],
            "ends": [period.end for period in question.periods],
            "model": embedder and embedder.model_id,
            "vector": embedder and embedder.encode(question.text).parameter,
        },
    )
    turns: dict[int, Turn] = {}
    for side, episode_id, asked_at, text, terms, token_bits, vector in rows:
        passage = Passage(text, frozenset(terms), token_bits, vector and stored_vector(vector))
        turn = turns.get(episode_id) or Turn(episode_id, asked_at)
        turns[episode_id] = (
            replace(turn, prompt=passage) if side == Side.PROMPT else replace(turn, answer=passage)
        )
    return list(turns.values())


def _nearest(scope: Scope, embedder: QueryEmbedder, side: str, wanted: int) -> str:
    """SQL for the episodes of that side's closest passages."""
    share = PASSAGES_EACH * scope.size / max(embedder.stored_vectors, 1)
    if scope.size <= FEW_EPISODES or share < INDEXED_SHARE:
        return f"""
            SELECT p.observation_id FROM graph_episode e, LATERAL (
                SELECT id, observation_id FROM graph_passage
                WHERE observation_id = e.observation_id AND kind = '{side}' OFFSET 0
            ) AS p
            WHERE {scope.episodes}
            ORDER BY (
                SELECT vector <#> %(vector)s::halfvec FROM graph_embedding
                WHERE passage_id = p.id AND model_id = %(model)s
            ) LIMIT {wanted}
        """
    condition = f"p.kind = '{side}' AND {scope.passages} AND {scope.is_wanted}"
    return f"SELECT observation_id FROM ({by_index(embedder, scope.space, condition, wanted)}) AS p"
