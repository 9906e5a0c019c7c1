"""Turns signals into scores. Pure, like `signals`.

A score is the logistic function of a weighted sum. There is a set of weights for each kind of evidence, which
tests/benchmarks/fit.py writes. "no vector yet" puts a note that only has words level with the embedded notes
that are as likely to be the answer.
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graph.search.candidates import Candidate
from graph.search.signals import DAY_SECONDS, Evidence, Signals, measure

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text())

# These are policy, not fitted. All but the first are small, so that they only decide among equals.
EXACT_MATCH = 8.0
VERIFIED, DISPUTED = 0.3, -0.5
NEWER, NEWER_DAYS = 0.1, 90
OFTEN_READ, OFTEN_READ_TIMES = 0.1, 10


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    log_odds: float
    cosine: float | None
    explanation: dict[str, float]

    @property
    def score(self) -> float:
        return (1 + math.tanh(self.log_odds / 2)) / 2


def rank(evidence: Evidence, limit: int, meaning_weight: float | None = None) -> list[Ranked]:
    """The best observations, each by its best passage."""
    candidates = evidence.candidates
    if not candidates:
        return []
    shares = _weighed(evidence, meaning_weight) | _policy(evidence, meaning_weight)
    log_odds = np.sum(list(shares.values()), axis=0).tolist()
    best: dict[int, int] = {}
    for at in sorted(range(len(candidates)), key=lambda at: (-log_odds[at], -candidates[at].observation_id)):
        best.setdefault(candidates[at].observation_id, at)
    return [
        Ranked(
            candidates[at],
            log_odds[at],
            _cosine(evidence, candidates[at]),
            {name: float(values[at]) for name, values in shares.items() if values[at]},
        )
        for at in list(best.values())[:limit]
    ]


def _weighed(evidence: Evidence, meaning_weight: float | None) -> Signals:
    signals = measure(evidence) | {"baseline": np.ones(len(evidence.candidates))}
    has_vector = np.array([each.vector is not None for each in evidence.candidates]) * ("vector" in signals)
    has_tokens = np.array([each.token_bits is not None for each in evidence.candidates]) * (
        "tokens" in signals
    )
    shares: Signals = defaultdict(lambda: np.zeros(len(has_vector)))
    # For each set of weights, how much it counts for each candidate.
    if meaning_weight is None:
        mix = {"words": ~has_vector, "words and vector": has_vector & ~has_tokens, "all": has_tokens}
        if evidence.vectors:
            fullest = "words and vector" if evidence.vectors.encoding.tokens is None else "all"
            shares["no vector yet"] = ~has_vector * WEIGHTS[fullest]["no vector yet"]
    else:
        mix = {"words": 1 - has_vector * meaning_weight, "vector": has_vector * meaning_weight}
    for kind, part in mix.items():
        for name in WEIGHTS[kind] if part.any() else ():
            if name in signals:
                shares[name] = shares[name] + signals[name] * WEIGHTS[kind][name] * part
    return dict(shares)


def _policy(evidence: Evidence, meaning_weight: float | None) -> Signals:
    candidates, question = evidence.candidates, evidence.question
    days = np.array([each.observed_at.timestamp() for each in candidates]) / DAY_SECONDS
    reads = np.array([each.reads for each in candidates])
    shares: Signals = {
        "newer": NEWER / (1 + (days.max() - days) / NEWER_DAYS),
        "often read": OFTEN_READ * reads / (reads + OFTEN_READ_TIMES),
        "verified": np.array([VERIFIED * each.verified for each in candidates]),
        "disputed": np.array([DISPUTED * each.disputed for each in candidates]),
    }
    if question.is_bare_identifier and meaning_weight != 1:
        [(identifier, count)] = question.identifiers.items()
        # `pod-store` may as well be written "pod store", so without an exact match it is a question.
        if count or not identifier[1:].replace("-", "").isalpha():
            exact = np.array([identifier in each.terms for each in candidates])
            shares["exact match"] = np.where(exact, EXACT_MATCH, -EXACT_MATCH)
    return shares


def _cosine(evidence: Evidence, candidate: Candidate) -> float | None:
    if evidence.vectors is None or candidate.vector is None:
        return None
    return max(-1.0, min(1.0, float(candidate.vector @ evidence.vectors.encoding.vector)))
