"""Measures each candidate against the question. Pure: it reads no database and runs no model."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from graph.embeddings.embedder import Encoding, Floats, best_matches
from graph.search import dates
from graph.search.candidates import Candidate
from graph.search.question import Question

Values = NDArray[np.floating]  # one for each candidate
Signals = dict[str, Values]

STOP_WORD_WEIGHT = 0.2
# How much of a query word's match a note takes over from the one so many places before it.
NEARBY_SHARES = {2: 0.85, 1: 0.95, -1: 0.85, -2: 0.8}
GROUP_MEMBERS = 5
CROWD = 50
TYPICAL_TERMS = 16
DAYS_AFTER, DAYS_BEFORE = 7, 1.5  # how fast a note's link with a period fades
LONG_PERIOD_SHARE = 0.4
DAY_SECONDS = 86_400


@dataclass(frozen=True)
class QueryVectors:
    encoding: Encoding
    word_tokens: Sequence[slice]  # for each of the question's words
    unrelated_cosine: float
    unrelated_token_match: float


@dataclass(frozen=True)
class Evidence:
    """All that ranking knows."""

    question: Question
    vectors: QueryVectors | None
    candidates: Sequence[Candidate]
    previous: Mapping[int, int] = field(default_factory=dict)  # observation -> the one before, in its source


def measure(evidence: Evidence) -> Signals:
    """For each signal, a value for each candidate. A signal that lacks its vectors is 0."""
    context = _Context(evidence)
    question, candidates = evidence.question, evidence.candidates
    terms = [set(candidate.terms) for candidate in candidates]
    has_term = np.array([[term in each for each in terms] for term in question.terms], np.float32)
    weights = np.array(list(question.term_weights.values()), np.float32)
    signals = context.spread("words", has_term.reshape(len(weights), len(terms)), weights)
    exact = [term for term in question.identifiers if not term[1:].replace("-", "").isalpha()]
    signals["identifier"] = np.array(
        [sum(term in each for term in exact) / (len(exact) or 1) for each in terms]
    )
    signals["detail"] = np.log([(len(each) + 4) / (TYPICAL_TERMS + 4) for each in terms]).clip(max=1)
    signals["is a question"] = np.array([float(each.text.rstrip().endswith("?")) for each in candidates])
    signals |= _graph(question, candidates) | _time(question, candidates)
    if evidence.vectors:
        signals |= _cosines(evidence.vectors, candidates, context) | _tokens(
            evidence, evidence.vectors, context
        )
    return signals


class _Context:
    """Lets a note borrow the query words that it lacks from the notes around it."""

    def __init__(self, evidence: Evidence) -> None:
        candidates = evidence.candidates
        column = {candidate.observation_id: at for at, candidate in enumerate(candidates)}
        following = {earlier: later for later, earlier in evidence.previous.items()}
        self.nearby: dict[int, list[int]] = {}
        for steps in NEARBY_SHARES:
            others = [candidate.observation_id for candidate in candidates]
            for _ in range(abs(steps)):
                others = [(evidence.previous if steps > 0 else following).get(other, 0) for other in others]
            self.nearby[steps] = [column.get(other, own) for own, other in enumerate(others)]
        self.answers = np.array(["?" in candidates[before].text for before in self.nearby[1]])
        groups = defaultdict(list)
        for at, candidate in enumerate(candidates):
            groups[candidate.source or candidate.entity_id].append(at)
        self.groups = [np.array(members) for members in groups.values() if len(members) > 1]

    def spread(self, name: str, matches: Floats, weights: Floats) -> Signals:
        """`matches` has a row for each part of the query, and a column for each candidate."""
        own = weights @ matches
        borrowed = [
            np.minimum(matches * share, matches)[:, self.nearby[steps]]
            for steps, share in NEARBY_SHARES.items()
        ]
        grouped = matches.copy()
        for members in self.groups:
            best = members[np.argsort(-own[members])[:GROUP_MEMBERS]]
            grouped[:, members] = np.maximum(matches[:, members], matches[:, best].max(axis=1, keepdims=True))
        return {
            name: own,
            f"{name} nearby": weights @ np.maximum.reduce([matches, *borrowed]) - own,
            f"{name} in the question before": weights
            @ (matches[:, self.nearby[1]] - matches).clip(0)
            * self.answers,
            f"{name} in the same source or entity": weights @ grouped - own,
        }


def _tokens(evidence: Evidence, vectors: QueryVectors, context: _Context) -> Signals:
    """Late interaction: each query token takes its best match among a note's tokens."""
    tokens, question = vectors.encoding.tokens, evidence.question
    bits = {at: each.token_bits for at, each in enumerate(evidence.candidates) if each.token_bits}
    if tokens is None or not bits:
        return {}
    weights = np.zeros(len(tokens), np.float32)
    # To the model all dates are alike, so they are left to the `date` signal.
    dated = dates.positions_in(question.text) if question.periods else set()
    for word, span in zip(question.words, vectors.word_tokens, strict=True):
        rarity = max(
            (question.rarity(count) ** 0.7 for count in word.terms.values()), default=STOP_WORD_WEIGHT
        )
        weights[span] = (STOP_WORD_WEIGHT if word.start in dated else rarity) / math.sqrt(
            len(weights[span]) or 1
        )
    if not weights.any():  # only symbols
        weights[:] = 1
    matches, floor = (
        np.zeros((len(tokens), len(evidence.candidates)), np.float32),
        vectors.unrelated_token_match,
    )
    matches[:, list(bits)] = (best_matches(tokens, list(bits.values())) - floor) / (1 - floor)
    # The opening token stands for no word. A note that matches it well matches the query's style and topic.
    generic = matches[0] - matches[0, list(bits)].mean()
    return context.spread("tokens", matches, weights / weights.sum()) | {"only on topic": generic}


def _cosines(vectors: QueryVectors, candidates: Sequence[Candidate], context: _Context) -> Signals:
    embedded = {at: each.vector for at, each in enumerate(candidates) if each.vector is not None}
    if not embedded:
        return {}
    matrix, floor = np.stack(list(embedded.values())), vectors.unrelated_cosine
    cosine, commonness = np.zeros((2, len(candidates)))
    cosine[list(embedded)] = (matrix @ vectors.encoding.vector - floor) / (1 - floor)
    # A note that resembles every other candidate is about the topic, and seldom about what was asked.
    crowd = np.argsort(-cosine[list(embedded)])[:CROWD]
    likeness = matrix @ matrix[crowd].mean(axis=0)
    commonness[list(embedded)] = (likeness - likeness[crowd].mean()) / (1 - floor) * len(crowd) / CROWD
    nearby = np.mean([cosine[columns] for columns in context.nearby.values()], axis=0) - cosine
    return {"vector": cosine, "vector nearby": nearby, "like all the others": commonness}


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
