"""Chooses the facts to add to a prompt unasked, which for most prompts is none."""

import math
from itertools import accumulate

from graph import search
from graph.access import Actor
from graph.connect.prompts import is_question, queries_in
from graph.index.terms import TERMS_SQL, identifiers, word_terms
from graph.lib.budget import tokens_in
from graph.queries import sql

MOST_HITS, MOST_EPISODES = 5, 2
TOKENS = 600
SHORTEST_QUERY = 10  # "yes" and "continue" ask nothing of the memory, though `LKR_E31` does

# All in log-odds, the scale of a hit's score. docs/benchmarks.md has the rates that they give.
TERMS_WEIGHT, MOST_TERMS = 1.5, 6
QUESTION_WEIGHT = 1.25
ENOUGH_EVIDENCE = 3.75
# Beside the best hit go those within this distance of it, or of certainty, unless they are hopeless.
DISTANCE, CERTAIN, HOPELESS = 3, 4, -2
# "Commit and push" matches yesterday's perfectly, so an episode also needs a question, or over three terms.
SUREST_EPISODE = ENOUGH_EVIDENCE - TERMS_WEIGHT * math.log(1 + 3.5)

COUNT_TERMS = (
    f"SELECT cardinality({TERMS_SQL})"  # noqa: S608
    " FROM (SELECT %(words)s::text AS words, %(verbatim)s::text AS verbatim) AS query"
)


def relevant_hits(actor: Actor, prompt: str, *, use_model: bool) -> list[search.Hit]:
    """Best first. The part of the prompt with the most evidence leads."""
    found = [_search(actor, query, use_model) for query in queries_in(prompt)]
    hits: dict[int, search.Hit] = {}
    for evidence, of_query in sorted(found, key=lambda each: -each[0]):
        for hit in of_query if evidence >= ENOUGH_EVIDENCE else ():
            hits.setdefault(hit.observation.identity_id, hit)
    best = list(hits.values())[:MOST_HITS]
    sizes = accumulate(tokens_in(hit.text) for hit in best)  # each query had the whole budget
    return [hit for hit, size in zip(best, sizes, strict=True) if size <= TOKENS]


def _search(actor: Actor, query: str, use_model: bool) -> tuple[float, list[search.Hit]]:
    """The evidence that the query is about something in the memory, and the hits to add if it is.

    A score alone does not tell. It says what share of the query a fact matches, and the two terms of
    "run the tests" are matched by chance far more often than six are. A question also needs facts more often
    than an instruction does.
    """
    if len(query) < SHORTEST_QUERY and not identifiers(query):
        return -math.inf, []
    recalled = search.recall(
        actor,
        query=query,
        limit=MOST_HITS,
        max_tokens=TOKENS,
        mode="hybrid" if use_model else "words",
        count_reads=False,
        episodes=True,
    )
    surplus = [hit for hit in recalled.hits if hit.episode][MOST_EPISODES:]
    hits = [hit for hit in recalled.hits if not (hit.observation.secret or hit in surplus)]
    if not hits:
        return -math.inf, []
    best = max(map(_log_odds, hits))
    terms = min(_count_terms(actor, query), MOST_TERMS)
    evidence = best + TERMS_WEIGHT * math.log(1 + terms) + QUESTION_WEIGHT * is_question(query)
    floor = max(min(best, CERTAIN) - DISTANCE, HOPELESS)
    return evidence, [hit for hit in hits if _log_odds(hit) >= floor]


def _log_odds(hit: search.Hit) -> float:
    return min(hit.log_odds, SUREST_EPISODE if hit.episode else math.inf)


def _count_terms(actor: Actor, query: str) -> int:
    """Without the stop words of the space's language."""
    [(count,)] = sql.prepared(COUNT_TERMS, {"language": actor.space.language, **word_terms(query)._asdict()})
    return int(count) + len(identifiers(query))
