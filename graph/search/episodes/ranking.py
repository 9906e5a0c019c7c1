"""Scores episodes on the scale of facts. Pure: it reads no database.

The user's own words say what a turn was about, and its answer may hold what they lack, so each side has its
signals. tests/benchmarks/episodes.py writes the weights, a set for each kind of evidence.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from graph.embeddings.embedder import Floats
from graph.lib.odds import chance
from graph.search.meaning import QueryVectors
from graph.search.question import Question
from graph.search.ranking import CROWD, DAY_SECONDS, EXACT_MATCH, NEWER, NEWER_DAYS, TYPICAL_TERMS, Signals

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())

# These weights are chosen, not fitted.
IN_PERIOD = 1.0  # for a turn of the day or week that the question names
BY_CHANCE, FITTED_SIZE = 0.25, 150  # The more episodes there are, the better the best chance match is.

RULE = re.compile(r"\b(always|never|prefer\w*|from now on)\b", re.IGNORECASE)
ASKS_NUMBER = re.compile(r"\b(how (many|much|long|often)|what (is|was))\b", re.IGNORECASE)
NUMBER = re.compile(r"\d")


@dataclass
class Passage:
    """The best of one side's passages. A blank side has an empty one."""

    text: str = ""
    terms: frozenset[str] = frozenset()
    token_bits: bytes | None = None
    vector: Floats | None = None
    subject: str = ""


@dataclass(frozen=True)
class Turn:
    episode_id: int
    asked_at: datetime
    prompt: Passage = field(default_factory=Passage)
    answer: Passage = field(default_factory=Passage)

    @property
    def is_embedded(self) -> bool:
        return all(side.vector is not None for side in (self.prompt, self.answer) if side.text)


@dataclass(frozen=True)
class Ranked:
    turn: Turn
    explanation: dict[str, float]  # each signal's share of the log-odds

    @property
    def log_odds(self) -> float:
        return sum(self.explanation.values())

    @property
    def score(self) -> float:
        return chance(self.log_odds)


def rank(
    question: Question, vectors: QueryVectors | None, turns: Sequence[Turn], *, by_words: bool
) -> list[Ranked]:
    """Best first. The turns come in order of time."""
    if not turns:
        return []
    signals = measure(question, vectors, turns) | {"baseline": np.ones(len(turns))}
    values = {name: each.tolist() for name, each in signals.items()}
    policy = {name: each.tolist() for name, each in _policy(question, turns, by_words=by_words).items()}
    fullest = "vector" if not by_words else "all" if "tokens" in signals else "words and vector"
    ranked = []
    for at, turn in enumerate(turns):
        weights = WEIGHTS[fullest if vectors and turn.is_embedded else "words"]
        shares = {name: weight * values[name][at] for name, weight in weights.items()}
        shares |= {name: each[at] for name, each in policy.items()}
        ranked.append(Ranked(turn, {name: share for name, share in shares.items() if share}))
    return sorted(ranked, key=lambda each: -each.log_odds)


def measure(question: Question, vectors: QueryVectors | None, turns: Sequence[Turn]) -> Signals:
    """For each signal, a value for each turn."""
    passages = [*(turn.prompt for turn in turns), *(turn.answer for turn in turns)]
    weights = np.array(list(question.term_weights.values()), np.float32)
    has_term = np.array([term in each.terms for term in question.terms for each in passages], np.float32)
    in_prompt, in_answer = np.hsplit(has_term.reshape(len(weights), len(passages)), 2)
    sizes = np.array([len(turn.prompt.terms) for turn in turns])
    signals: Signals = {
        "words": weights @ np.maximum(in_prompt, in_answer),
        "words in the prompt": weights @ in_prompt,
        # The turn that brings a subject up states it, and those that follow mostly refer to it.
        "first to say them": weights @ (in_prompt * (in_prompt.cumsum(axis=1) == 1)),
        "long prompt": np.log((sizes + 4) / (TYPICAL_TERMS + 4)).clip(min=0),
    }
    if vectors:
        signals |= _cosines(question, vectors, passages)
    if vectors and (matches := vectors.token_matches(passages)):
        of_prompt, of_answer = np.hsplit(matches.whole, 2)
        signals["tokens"] = vectors.token_weights @ np.maximum(of_prompt, of_answer)
        signals["tokens in the prompt"] = vectors.token_weights @ of_prompt
    return signals


def _cosines(question: Question, vectors: QueryVectors, passages: Sequence[Passage]) -> Signals:
    query = vectors.encoding.vector
    embedded = np.array([each.vector is not None for each in passages])
    matrix = np.array([0 * query if each.vector is None else each.vector for each in passages])
    of_prompt, of_answer = np.split(vectors.closeness(matrix, query) * embedded, 2)
    count = len(of_prompt)
    prompts, has_vector = matrix[:count], embedded[:count]
    # A prompt that resembles all the others is about the topic, and seldom about what was asked.
    resemblance = vectors.closeness(prompts, prompts.sum(axis=0) / max(count, CROWD))
    resemblance -= resemblance @ has_vector / max(has_vector.sum(), 1)
    texts, on_topic = [each.text for each in passages[:count]], of_prompt.clip(0)
    asks_number = bool(ASKS_NUMBER.search(question.text))
    return {
        "vector of the prompt": of_prompt,
        "vector of the answer": of_answer,
        "like all the others": resemblance * has_vector,
        "states a rule": on_topic * [bool(RULE.search(text)) for text in texts],
        "gives a number": on_topic * [asks_number and bool(NUMBER.search(text)) for text in texts],
    }


def _policy(question: Question, turns: Sequence[Turn], *, by_words: bool) -> Signals:
    """What the chosen weights add."""
    days = np.array([turn.asked_at.timestamp() for turn in turns]) / DAY_SECONDS
    shares: Signals = {"newer": NEWER / (1 + (days.max() - days) / NEWER_DAYS)}
    shares["among many"] = np.full(len(turns), -BY_CHANCE * math.log(question.passages / FITTED_SIZE))
    if periods := question.periods:
        named = [any(each.start <= turn.asked_at < each.end for each in periods) for turn in turns]
        shares["date"] = IN_PERIOD * np.array(named, float)
    if by_words and question.bare_identifier and question.codes:
        # A code is wrong in any turn that lacks it, however alike the model finds another.
        terms = question.identifiers.keys()
        has_it = [bool(terms & (turn.prompt.terms | turn.answer.terms)) for turn in turns]
        shares["exact match"] = np.where(has_it, EXACT_MATCH / 2, -EXACT_MATCH)
    return shares
