"""What `recall` returns. Apart from `recalling`, so that importing these loads no NumPy."""

from dataclasses import dataclass, field, replace
from typing import Self

from graph.index.indexing import PASSAGE_CHARACTERS
from graph.lib.odds import chance
from graph.models import Episode, ObservationVersion, RelationVersion, Space

WEAK_SCORE = 0.3
WHOLE_CHARACTERS = 2 * PASSAGE_CHARACTERS  # a longer text comes back as its best passage
USUAL_HITS, WEAK_HITS = 10, 3  # in a reply, if the caller gives no limit


@dataclass(frozen=True)
class Hit:
    observation: ObservationVersion  # with its `entity_name`
    space: Space
    text: str  # the observation's, or the best passage of a long one
    excerpt: bool
    score: float
    cosine: float | None  # None without a vector
    explanation: dict[str, float]  # each signal's share of the score's log-odds
    episode: Episode | None = None  # If it is one, `observation` is only its unsaved stand-in.

    @property
    def log_odds(self) -> float:
        return sum(self.explanation.values())

    def moved(self, why: str, by: float) -> Self:
        """With one more share in its log-odds, from a step after ranking."""
        if not by:
            return self
        explanation = self.explanation | {why: self.explanation.get(why, 0) + by}
        return replace(self, score=chance(self.log_odds + by), explanation=explanation)


@dataclass(frozen=True)
class Recalled:
    hits: list[Hit]
    relations: list[RelationVersion]  # near the hits, with the names of their ends
    truncated: bool  # `max_tokens` cut or dropped a hit
    weak: bool  # no hit reached `WEAK_SCORE`
    notice: str  # why it ran on words alone unasked, or that many passages lack vectors
    hint: str = ""  # what is near, if the filters matched nothing
    other_repos: list[str] = field(default_factory=list)  # those out of view that hold a good match


def within_limit(hits: list[Hit], limit: int | None) -> list[Hit]:
    """Unless the caller asked for a number, a weak reply is short: more guesses would only cost tokens."""
    is_weak = all(hit.score < WEAK_SCORE for hit in hits)
    return hits[: limit or (WEAK_HITS if is_weak else USUAL_HITS)]
