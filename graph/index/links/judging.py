"""Judges which of its rivals a fact may outdate. Pure: it reads no database and runs no model.

It asks in turn which rival the fact is about, if any, and whether both can be true. Each answer is a weighted
sum of signals, with one set of weights for facts that have vectors and one for words alone.
tests/benchmarks/fit_links.py writes them.
"""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graph.index.links.signals import Comparison, Signals, statement_of
from graph.lib.odds import chance
from graph.models import ObservationVersion

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, Signals]] = json.loads(WEIGHTS_FILE.read_text())

MOST_LINKS = 3
FAINTEST = 0.005  # the least chance that a link is about the same thing
LEAST_SCORE = 0.005
REASONS = {  # the first signal that a link has words its reason
    "left behind": "The newer fact gives up something that the older one names.",
    "was open, is done": "The newer fact reports as done what the older one has open.",
    "new change": "The newer fact tells of a change.",
    "new end": "The newer fact says that something has ended.",
    "other value": "They give different values.",
    "one denies": "One denies what the other says.",
}
PLAIN_REASON = "They are about the same thing."


class Rival(NamedTuple):
    fact: ObservationVersion  # with its `entity_name`
    closeness: float | None  # None unless both have a vector


class Link(NamedTuple):
    older: ObservationVersion
    newer: ObservationVersion
    score: float  # the chance that the older is outdated
    why: str


def judge(fact: ObservationVersion, rivals: Sequence[Rival]) -> list[Link]:
    """The likeliest links, best first. The fact is the newer of each, unless it was observed earlier."""
    measured = compare(fact, rivals)
    sums = [_weighted(each, "topic", signals) for each, signals in measured]
    shares = topic_shares(sums)
    links: list[Link] = []
    for share, (comparison, _) in sorted(zip(shares, measured, strict=True), key=lambda each: -each[0]):
        if share < math.log(FAINTEST) or len(links) == MOST_LINKS:
            break
        signals = comparison.conflict() | {"same topic": share}
        score = chance(_weighted(comparison, "conflict", signals))
        why = next((reason for name, reason in REASONS.items() if signals[name]), PLAIN_REASON)
        links.append(Link(comparison.older, comparison.newer, score, why))
    return sorted((link for link in links if link.score >= LEAST_SCORE), key=lambda link: -link.score)


def compare(fact: ObservationVersion, rivals: Sequence[Rival]) -> list[tuple[Comparison, Signals]]:
    """The fact beside each rival, with the signals for their being about the same thing."""
    counts = Counter(word for rival in rivals for word in {*statement_of(rival.fact).sequence})
    comparisons = (
        Comparison(fact, other, closeness)
        if fact.observed_at < other.observed_at
        else Comparison(other, fact, closeness)
        for other, closeness in rivals
    )
    return [(each, each.topic(counts)) for each in comparisons]


def topic_shares(sums: Sequence[float]) -> list[float]:
    """The log of each rival's chance. It competes only with the best, since a fact may outdate two alike."""
    best = max(sums, default=0)
    return [each - max(best, 0) - math.log1p(math.exp(-abs(best))) for each in sums]


def _weighted(comparison: Comparison, question: str, signals: Signals) -> float:
    weights = WEIGHTS["words" if comparison.closeness is None else "words and vector"][question]
    return weights["baseline"] + sum(weights.get(name, 0) * value for name, value in signals.items() if value)
