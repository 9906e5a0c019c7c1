"""Scores each candidate against the question. Pure: it reads no database and runs no model.

A score is the logistic function of a weighted sum of signals. There is a set of weights for each kind of
evidence (words, vectors, token vectors), which tests/benchmarks/fit.py writes. The turns of a dialogue have
their own.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from graph.embeddings.embedder import Floats
from graph.embeddings.spec import excess_cosine, without_excess
from graph.index.terms import IDENTIFIER_MARK, LOOSE_MARK, loose_term, mentions
from graph.lib import dates
from graph.lib.odds import chance
from graph.search.meaning import QueryVectors
from graph.search.question import Question

Values = NDArray[np.floating]  # one for each candidate
Signals = dict[str, Values]

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())

# These weights are chosen, not fitted. Apart from an exact match they are small, and only break ties.
EXACT_MATCH, SAME_SPELLING = 8.0, 2.0
VERIFIED, DISPUTED = 0.3, -0.5
NEWER, NEWER_DAYS = 0.1, 90
OFTEN_READ, OFTEN_READ_TIMES = 0.1, 10
# Words alone understate a note's match. More than this would lift a note with no word in common above `weak`.
NO_VECTOR_YET = 0.8

HALF_MATCH = 0.15  # Beyond this, a token's match counts ever less: a synonym is nearly as good as the word.
WEAKEST_SHARPNESS = 8  # how closely the soft minimum of the tokens' matches follows the lowest
# A note borrows this share of a word's match from the note so many places before it (negative: after it).
NEARBY_SHARES = {2: 0.85, 1: 0.95, -1: 0.85, -2: 0.8}
REPLIES_IN_DIALOGUE = 0.4  # the share of candidates that follow another entity's note in their source
GROUP_MEMBERS = 5  # the best notes of a source or entity, from which its other notes borrow
CROWD = 50  # the closest candidates, whose mean vector stands for the topic
TYPICAL_TERMS = 16
DAYS_AFTER, DAYS_BEFORE = 7, 1.5  # how fast the date signal fades for a note after or before the period
LONG_PERIOD_SHARE = 0.4  # of the date signal, for a period of more than a month
DAY_SECONDS = 86_400


@dataclass(slots=True)
class Candidate:
    """A passage, with what ranking needs to know of its observation."""

    passage_id: int
    observation_id: int
    entity_id: int
    subject: str
    text: str
    terms: str  # each between two spaces, which is far quicker to load and search than a set
    version_id: int
    source: str
    observed_at: datetime
    verified: bool
    disputed: bool
    reads: int
    token_bits: bytes | None
    vector: Floats | None

    def has(self, term: str) -> bool:
        return f" {term} " in self.terms


@dataclass(frozen=True)
class Evidence:
    """All that ranking knows."""

    question: Question
    vectors: QueryVectors | None
    candidates: Sequence[Candidate]
    previous: Mapping[int, int] = field(default_factory=dict)  # observation -> the one before, in its source


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    log_odds: float
    cosine: float | None
    explanation: dict[str, float]

    @property
    def score(self) -> float:
        return chance(self.log_odds)


def rank(evidence: Evidence, limit: int, meaning_weight: float | None = None) -> list[Ranked]:
    """The best observations, each by its best passage."""
    candidates = evidence.candidates
    if not candidates:
        return []
    shares = _fitted(evidence, meaning_weight) | _policy(evidence, meaning_weight)
    table = np.array(list(shares.values())).T  # candidates by signals
    log_odds = table.sum(axis=1)
    best: dict[int, int] = {}
    for at in np.lexsort(([-each.observation_id for each in candidates], -log_odds)).tolist():
        best.setdefault(candidates[at].observation_id, at)
    return [
        Ranked(
            candidates[at],
            float(log_odds[at]),
            evidence.vectors.cosine(candidates[at]) if evidence.vectors else None,
            {name: share for name, share in zip(shares, table[at].tolist(), strict=True) if share},
        )
        for at in list(best.values())[:limit]
    ]


def closest(evidence: Evidence, count: int) -> list[Candidate]:
    """The candidates whose own text is nearest to the query, by their tokens, or else by words and vector."""
    question, vectors, candidates = evidence.question, evidence.vectors, evidence.candidates
    closeness = np.array([question.coverage(each.terms.split()) for each in candidates], float)
    if vectors and (matches := vectors.token_matches(candidates)):
        by_tokens = vectors.token_weights @ matches.whole
        closeness = np.where([bool(each.token_bits) for each in candidates], by_tokens, closeness)
    elif vectors:
        excess = excess_cosine(vectors.model.unrelated_cosine)
        closeness += [without_excess(vectors.cosine(each) or excess, excess) for each in candidates]
    return [candidates[at] for at in np.argsort(-closeness, kind="stable")[:count]]


def _fitted(evidence: Evidence, meaning_weight: float | None) -> Signals:
    """Each signal times its fitted weight."""
    signals = measure(evidence) | {"baseline": np.ones(len(evidence.candidates))}
    has_vector = np.array([each.vector is not None for each in evidence.candidates]) * ("vector" in signals)
    has_tokens = np.array([each.token_bits is not None for each in evidence.candidates]) * (
        "tokens" in signals
    )
    shares: Signals = {}
    # For each set of weights, how much it counts for each candidate.
    if meaning_weight is None:
        dialogue = _dialogue_share(evidence)
        mix = {
            "words": ~has_vector,
            "words and vector": has_vector & ~has_tokens,
            "all": has_tokens * (1 - dialogue),
            "all, in a dialogue": has_tokens * dialogue,
        }
        if evidence.vectors:
            shares["no vector yet"] = ~has_vector * NO_VECTOR_YET
    else:
        mix = {"words": 1 - has_vector * meaning_weight, "vector": has_vector * meaning_weight}
    kinds = [kind for kind, part in mix.items() if part.any()]
    names = list(dict.fromkeys(name for kind in kinds for name in WEIGHTS[kind] if name in signals))
    weights = np.array([[WEIGHTS[kind].get(name, 0) for kind in kinds] for name in names])
    weighted = np.array([signals[name] for name in names]) * (weights @ [mix[kind] for kind in kinds])
    return shares | dict(zip(names, weighted, strict=True))


def _dialogue_share(evidence: Evidence) -> float:
    """From 0 for facts that stand alone, to 1 for notes in which speakers take turns."""
    speakers = {each.observation_id: each.entity_id for each in evidence.candidates}
    replies = sum(speakers.get(one) != speakers.get(before) for one, before in evidence.previous.items())
    return min(1, replies / len(speakers) / REPLIES_IN_DIALOGUE)


def _policy(evidence: Evidence, meaning_weight: float | None) -> Signals:
    """What the chosen weights add."""
    candidates, question = evidence.candidates, evidence.question
    days = np.array([each.observed_at.timestamp() for each in candidates]) / DAY_SECONDS
    reads = np.array([each.reads for each in candidates])
    shares: Signals = {
        "newer": NEWER / (1 + (days.max() - days) / NEWER_DAYS),
        "often read": OFTEN_READ * reads / (reads + OFTEN_READ_TIMES),
        "verified": np.array([VERIFIED * each.verified for each in candidates]),
        "disputed": np.array([DISPUTED * each.disputed for each in candidates]),
    }
    if meaning_weight != 1 and (identifier := question.bare_identifier):
        # A code is wrong in any note that lacks it. `on-call` and `GitHub` may be put in other words.
        must_match = bool(question.codes) or any(question.identifiers.values())
        shares["exact match"] = np.array(
            [_exact_match(each, identifier) or -EXACT_MATCH * must_match for each in candidates]
        )
    return shares


def _exact_match(candidate: Candidate, identifier: str) -> float:
    if candidate.has(IDENTIFIER_MARK + identifier):
        return EXACT_MATCH + SAME_SPELLING
    term = loose_term(identifier)
    return EXACT_MATCH * (candidate.has(term) or mentions(f"{candidate.subject}: {candidate.text}", term))


def measure(evidence: Evidence) -> Signals:
    """For each signal, a value for each candidate. A signal that is left out is 0."""
    surroundings = _Surroundings(evidence)
    question, candidates = evidence.question, evidence.candidates
    terms, asked = [candidate.terms for candidate in candidates], [f" {term} " for term in question.terms]
    has_term = np.array([term in each for term in asked for each in terms], np.float32)
    weights = np.array(list(question.term_weights.values()), np.float32)
    signals = surroundings.spread("words", has_term.reshape(len(weights), len(terms)), weights)
    if codes := dict.fromkeys(question.codes):
        forms = [(IDENTIFIER_MARK + code, loose_term(code)) for code in codes]
        has_code = [[each.has(spelt) or each.has(loose) for spelt, loose in forms] for each in candidates]
        signals["identifier"] = np.mean(has_code, axis=1)
    sizes = np.array([each.count(" ") - 1 - each.count(f" {LOOSE_MARK}") for each in terms])
    signals["detail"] = np.log((sizes + 4) / (TYPICAL_TERMS + 4)).clip(max=1)
    signals["is a question"] = np.array([float(each.text.rstrip().endswith("?")) for each in candidates])
    signals |= _graph(question, candidates) | _time(question, candidates)
    if vectors := evidence.vectors:
        signals |= _cosines(vectors, candidates, surroundings) | _tokens(vectors, candidates, surroundings)
    return signals


class _Surroundings:
    """Lets a note borrow the query words that it lacks from the notes around it."""

    def __init__(self, evidence: Evidence) -> None:
        candidates = evidence.candidates
        # By distance, each candidate's neighbour in its source, or itself if it has none.
        self.nearby = {steps: self._columns(evidence, steps) for steps in NEARBY_SHARES if evidence.previous}
        self.follows_question = ["?" in candidates[before].text for before in self.nearby.get(1, ())]
        numbers: dict[str | int, int] = {}
        self.groups = np.array(
            [numbers.setdefault(each.source or each.entity_id, len(numbers)) for each in candidates]
        )

    def spread(self, name: str, matches: Floats, weights: Floats) -> Signals:
        """Signals for a note's own match and what it borrows. `matches` is query parts by candidates."""
        own = weights @ matches
        grouped = np.maximum(matches, self._best_in_group(matches, own))
        signals: Signals = {name: own, f"{name} in the same source or entity": weights @ (grouped - matches)}
        if self.nearby:
            borrowed = [
                np.minimum(matches * share, matches)[:, self.nearby[steps]]
                for steps, share in NEARBY_SHARES.items()
            ]
            before = (matches[:, self.nearby[1]] - matches).clip(0)
            signals[f"{name} nearby"] = weights @ (np.maximum.reduce([matches, *borrowed]) - matches)
            signals[f"{name} in the question before"] = weights @ before * self.follows_question
        return signals

    def _best_in_group(self, matches: Floats, own: Floats) -> Floats:
        """For each query part and candidate, the best match among the leading notes of its group."""
        order = np.lexsort((-own, self.groups))  # group by group, each with its best first
        sizes = np.bincount(self.groups)
        starts = sizes.cumsum() - sizes
        leaders = order[starts + np.minimum(np.arange(GROUP_MEMBERS)[:, None], sizes - 1)]  # places by groups
        best: Floats = matches[:, leaders].max(axis=1)
        return best[:, self.groups]

    @staticmethod
    def _columns(evidence: Evidence, steps: int) -> NDArray[np.intp]:
        others = [candidate.observation_id for candidate in evidence.candidates]
        column = {observation_id: at for at, observation_id in enumerate(others)}
        step = evidence.previous if steps > 0 else {one: later for later, one in evidence.previous.items()}
        for _ in range(abs(steps)):
            others = [step.get(other, 0) for other in others]
        return np.array([column.get(other, own) for own, other in enumerate(others)])


def _tokens(vectors: QueryVectors, candidates: Sequence[Candidate], surroundings: _Surroundings) -> Signals:
    if (matches := vectors.token_matches(candidates)) is None:
        return {}
    # The opening token stands for no word. A note that matches it well has the query's style and topic.
    weights, opening = vectors.token_weights, matches.whole[0]
    crowd = opening[[bool(each.token_bits) for each in candidates]]
    return surroundings.spread("tokens", matches.whole, weights) | {
        "tokens in the text": weights @ _saturated(matches.text),
        "weakest token": -np.log(weights @ np.exp(-WEAKEST_SHARPNESS * matches.whole)) / WEAKEST_SHARPNESS,
        "only on topic": (opening - crowd.mean()) * min(1, len(crowd) / CROWD),
    }


def _saturated(matches: Floats) -> Floats:
    saturated: Floats = np.log1p(np.maximum(matches, 0) / HALF_MATCH)
    saturated /= math.log1p(1 / HALF_MATCH)
    return saturated


def _cosines(vectors: QueryVectors, candidates: Sequence[Candidate], surroundings: _Surroundings) -> Signals:
    embedded = {at: each.vector for at, each in enumerate(candidates) if each.vector is not None}
    if not embedded:
        return {}
    matrix = np.array(list(embedded.values()))
    closeness = vectors.closeness(matrix, vectors.encoding.vector)
    # A note that resembles every other candidate is about the topic, and seldom about what was asked.
    crowd = np.argsort(-closeness)[:CROWD]
    resemblance = vectors.closeness(matrix, matrix[crowd].mean(axis=0))
    cosine, commonness = np.zeros((2, len(candidates)))
    cosine[list(embedded)] = closeness
    commonness[list(embedded)] = (resemblance - resemblance[crowd].mean()) * len(crowd) / CROWD
    signals: Signals = {"vector": cosine, "like all the others": commonness}
    if surroundings.nearby:
        signals["vector nearby"] = cosine[list(surroundings.nearby.values())].mean(axis=0) - cosine
    return signals


def _graph(question: Question, candidates: Sequence[Candidate]) -> Signals:
    asked_for = {each.entity_id for each in question.neighbours if each.asked_for}
    neighbours = {each.entity_id for each in question.neighbours}
    return {
        name: np.array([float(candidate.entity_id in entities) for candidate in candidates])
        for name, entities in (
            ("named entity", question.named),
            ("neighbour", neighbours),
            ("neighbour asked for", asked_for),
        )
        if entities
    }


def _time(question: Question, candidates: Sequence[Candidate]) -> Signals:
    asks_when = dates.ASKS_WHEN.search(question.text)
    if not (asks_when or question.periods):
        return {}
    tells_when = [bool(dates.TELLS_WHEN.search(each.text.lower())) for each in candidates]
    signals: Signals = {"tells when": np.array(tells_when, float)} if asks_when else {}
    if question.periods:
        # A note's own "last week" counts from when it was observed.
        told = [
            dates.periods_in(each.text, each.observed_at) if tells else []
            for each, tells in zip(candidates, tells_when, strict=True)
        ]
        observed = np.array([each.observed_at.timestamp() for each in candidates])
        signals["date"] = np.max([_closeness(period, observed, told) for period in question.periods], axis=0)
    return signals


def _closeness(period: dates.Period, observed: Values, told: Sequence[list[dates.Period]]) -> Values:
    late, early = observed - period.end.timestamp(), period.start.timestamp() - observed
    fading = np.exp(-(late.clip(0) / DAYS_AFTER + early.clip(0) / DAYS_BEFORE) / DAY_SECONDS)
    named = [any(each.points_to(period) for each in periods) for periods in told]
    closeness: Values = np.maximum(fading, named) * (1 if period.days <= 31 else LONG_PERIOD_SHARE)
    return closeness
