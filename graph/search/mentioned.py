"""Finds the passages that have a query's terms, or belong to its entities or dates. It reads few rows."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from django.utils.functional import cached_property

from graph.queries import sql
from graph.search.candidates import load
from graph.search.meaning import QueryVectors
from graph.search.question import Question
from graph.search.ranking import Candidate
from graph.search.scope import Scope

FROM_POOLS = 20  # candidates from each pool: the named entities' notes, their neighbours', and a period's
POOL = 600  # rows read to choose those
POSTINGS = 1500  # The query's rare terms are the rarest ones that, together, so many passages have.
LONE_POSTINGS = 100  # passages read although they have only one of those terms
PARTNER_POSTINGS = 50_000  # index entries of the commoner terms that a rare one is paired with
NEWEST_WAITING = 8  # candidates that have no vector yet

# The planner does not see these terms, so that one plan serves every query.
ALONE, LEADING, PARTNERS, BOTH, TERMS = (
    sql.any_length(f"%({name})s::text[]") for name in ("alone", "leading", "partners", "both", "terms")
)
# The share of the query's terms, weighted by rarity, that the passage `p` has.
COVERAGE = f"""(
    SELECT coalesce(sum(weight), 0)
    FROM unnest({TERMS}, {sql.any_length("%(weights)s::real[]")}) AS asked (term, weight)
    WHERE term = ANY(p.terms)
)"""


class Shortlist(NamedTuple):
    """Which of the passages with a rare term are read."""

    alone: list[str]  # all that have one of these
    leading: list[str]  # those that have one of these, and a partner that is commoner than it
    partners: list[str]  # rarest first, from the second of the leading ones on


@dataclass(frozen=True)
class Mentioned:
    scope: Scope
    question: Question
    vectors: QueryVectors | None
    wanted: int
    by_words: bool

    def candidates(self) -> list[Candidate]:
        rare, common = self._rare_and_common
        shortlist = self._shortlist()
        parts = map(self._most_covering, [self._shortlisted(), self._having(f"p.terms @> {BOTH}")])
        both = common[:2] if len(common) > 1 else None
        found = self._load([*parts, *self._pools()], shortlist._asdict() | {"both": both})
        if (common or shortlist.leading) and (not rare or len(found) < self.wanted):
            # The best plan for these depends on how common they are, so the planner is shown them.
            having = self._having(f"p.terms && ARRAY[{sql.literals([*rare, *common])}]")
            found += self._load([self._most_covering(having)], {})
        return found

    @cached_property
    def _rare_and_common(self) -> tuple[list[str], list[str]]:
        """The query's terms in two: the rarest, whose passages are few enough to read all, and the rest."""
        terms = list(self.question.terms) if self.by_words else []
        affordable = len(terms) if self.scope.is_small(self.question) else self._terms_within(POSTINGS)
        return terms[:affordable], terms[affordable:]

    def _terms_within(self, postings: int) -> int:
        """How many of the query's terms, rarest first, have at most so many passages together."""
        return sum(total <= postings for total in accumulate(self.question.terms.values()))

    def _shortlist(self) -> Shortlist:
        """Most passages with a rare term have no other term of the query, and so lose."""
        rare, _ = self._rare_and_common
        lone, partners = self._terms_within(LONE_POSTINGS), self._terms_within(PARTNER_POSTINGS)
        terms = list(self.question.terms)[:partners]
        if self.scope.is_small(self.question) or lone >= len(rare) or lone + 1 >= partners:
            return Shortlist(rare, [], [])
        return Shortlist(terms[:lone], terms[lone : min(len(rare), partners - 1)], terms[lone + 1 :])

    def _shortlisted(self) -> str:
        """SQL for the passages of the `Shortlist`. The index leaves out the others, without reading them."""
        pair = self._having(f"p.terms && ARRAY[term] AND p.terms && ({PARTNERS})[place:]")
        return f"""
            {self._having(f"p.terms && {ALONE}")}
            UNION ALL
            SELECT p.* FROM unnest({LEADING}) WITH ORDINALITY AS t (term, place), LATERAL {pair} AS p
            UNION ALL
            {self._having(f"p.terms && ({LEADING})[:1]", LONE_POSTINGS)}
        """

    def _having(self, condition: str, most: int = 3 * POSTINGS) -> str:
        """The limit is hidden, since Postgres would scan the table in the hope of reaching it soon."""
        return f"""(
            SELECT id, observation_id, terms FROM graph_passage p
            WHERE {condition} AND {self.scope.condition} LIMIT (SELECT {most})
        )"""

    def _most_covering(self, passages: str) -> str:
        """SQL for those of the passages that cover most of the query, one an observation."""
        return f"""
            SELECT id FROM (
                SELECT DISTINCT ON (observation_id) id, {COVERAGE} AS coverage, cardinality(terms) AS size
                FROM ({passages}) AS p ORDER BY observation_id, coverage DESC
            ) AS best ORDER BY coverage DESC, size, id DESC LIMIT {self.wanted}
        """

    def _load(self, parts: list[str], parameters: dict[str, Any]) -> list[Candidate]:
        weights = self.question.term_weights if self.by_words else {}
        coverage = {"terms": list(weights), "weights": sql.array(weights.values())}
        chosen = " UNION ALL ".join(f"({part})" for part in parts)
        return load(self.scope, self.vectors, chosen, parameters | coverage | self._pool_parameters)

    @property
    def _pool_parameters(self) -> dict[str, Any]:
        """Only a pool needs the query's vector, so without one this search does not wait for the model."""
        question, vectors = self.question, self.vectors
        if not (question.named or question.periods):
            return {}
        return {
            "named": sql.array(question.named),
            "neighbours": sql.array(neighbour.entity_id for neighbour in question.neighbours),
            "starts": [period.start for period in question.periods],
            "ends": [period.end for period in question.periods],
            "vector": vectors and vectors.probe.parameter,
        }

    def _pools(self) -> list[str]:
        """SQL for the best passages of the entities and periods that the query names, and the newest."""
        question, scope = self.question, self.scope
        pools = [
            f"""
            SELECT p.* FROM unnest(%({name})s::bigint[]) AS entity, LATERAL (
                SELECT id, terms FROM graph_passage p WHERE p.entity_id = entity AND {scope.condition}
                ORDER BY p.entity_id DESC, p.id DESC LIMIT {POOL // len(entities)}
            ) AS p
            """
            for name, entities in (("named", question.named), ("neighbours", question.neighbours))
            if entities
        ]
        if question.periods:
            # A thing is often written down some days after it happened.
            pools.append(f"""
                SELECT p.id, p.terms
                FROM unnest(%(starts)s::timestamptz[], %(ends)s::timestamptz[]) AS period (start, finish)
                JOIN graph_observationversion o ON o.space_id = %(space)s
                    AND o.observed_at >= period.start AND o.observed_at < period.finish + interval '7 days'
                JOIN graph_passage p ON p.observation_id = o.identity_id
                WHERE {sql.holding("o", scope.graph.sequence)} AND {scope.condition} LIMIT {POOL}
            """)
        best = [self._best_of(pool) for pool in pools]
        if self.vectors and self.vectors.embedder.local and self.vectors.embedder.has_backlog:
            best.append(f"""
                SELECT p.id FROM (
                    SELECT passage_id FROM graph_embeddingjob WHERE space_id = %(space)s
                    ORDER BY passage_id DESC LIMIT {POOL}
                ) AS job JOIN graph_passage p ON p.id = passage_id
                WHERE {scope.condition} ORDER BY p.id DESC LIMIT {NEWEST_WAITING}
            """)
        return best

    def _best_of(self, pool: str) -> str:
        """SQL for the pool's closest passages, by their share of the query's terms plus their cosine."""
        distance = (
            "SELECT e.vector <#> %(vector)s::halfvec FROM graph_embedding e"
            " WHERE e.passage_id = p.id AND e.model_id = %(model)s"
            if self.vectors
            else "0"
        )
        return f"""
            SELECT p.id FROM ({pool}) AS p
            ORDER BY {COVERAGE} - coalesce(({distance}), 0) DESC, p.id DESC LIMIT {FROM_POOLS}
        """
