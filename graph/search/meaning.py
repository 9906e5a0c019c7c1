"""Compares a question with passages by their vectors, on one scale for every model: unrelated texts get 0."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from django.utils.functional import cached_property

from graph.embeddings.embedder import Encoding, Floats, best_matches, unit
from graph.embeddings.query import QueryEmbedder
from graph.lib import dates
from graph.search.question import Question

STOP_WORD_WEIGHT = 0.2
RARITY_POWER = 0.7


class Embedded(Protocol):
    subject: str
    vector: Floats | None
    token_bits: bytes | None


class TokenMatches(NamedTuple):
    """Each query token's (row) best match in each passage (column). One with no token vectors has 0."""

    whole: Floats
    text: Floats  # without the entity's name, which all its passages match alike


class QueryVectors:
    def __init__(self, question: Question, embedder: QueryEmbedder) -> None:
        self.question, self.embedder, self.model = question, embedder, embedder.model
        self._compared: dict[tuple[str, bytes | None], Floats] = {}  # by subject and token bits
        embedder.begin(question.text)  # here, since two threads that ask for it might each begin

    @cached_property
    def encoding(self) -> Encoding:
        return self.embedder.encode(self.question.text)

    @cached_property
    def token_weights(self) -> Floats:
        """Each token's share of the query, by the rarity of its word. Empty without token vectors."""
        question, tokens = self.question, self.encoding.tokens
        if tokens is None:
            return np.zeros(0, np.float32)
        weights = np.zeros(len(tokens), np.float32)
        # To the model all dates are alike, so they are left to the `date` signal.
        dated = dates.positions_in(question.text) if question.periods else set()
        spans = self.embedder.token_spans(question.text, [(word.start, word.end) for word in question.words])
        for word, span in zip(question.words, spans, strict=True):
            weight = STOP_WORD_WEIGHT
            if word.terms and word.start not in dated:
                weight = question.rarity(min(word.terms.values())) ** RARITY_POWER
            weights[span] = weight / math.sqrt(max(span.stop - span.start, 1))
        if not weights.any():  # only symbols
            weights[:] = 1
        weights /= weights.sum()
        return weights

    @cached_property
    def probe(self) -> Encoding:
        """The vector to gather candidates with. It leans to the rare words, as the ranking will."""
        if (tokens := self.encoding.tokens) is None:
            return self.encoding
        return Encoding(unit(self.encoding.vector + unit(self.token_weights @ tokens)))

    def cosine(self, passage: Embedded) -> float | None:
        """As the model gives it."""
        if passage.vector is None:
            return None
        return max(-1.0, min(1.0, float(passage.vector @ self.encoding.vector)))

    def closeness(self, vectors: Floats, other: Floats) -> Floats:
        """The cosine of each row with the other vector, on the common scale."""
        floor = self.model.unrelated_cosine
        return (vectors @ other - np.float32(floor)) * np.float32(self.model.traits.cosine_gain / (1 - floor))

    def token_matches(self, passages: Sequence[Embedded]) -> TokenMatches | None:
        """Late interaction. None unless the query and some passage have token vectors."""
        self.compare(passages)
        columns = {
            at: self._compared.get((each.subject, each.token_bits)) for at, each in enumerate(passages)
        }
        if not (found := {at: column for at, column in columns.items() if column is not None}):
            return None
        subject, own_text = np.array(list(found.values())).transpose(1, 2, 0)
        whole, text = np.zeros((2, len(subject), len(passages)), np.float32)
        whole[:, list(found)], text[:, list(found)] = np.maximum(subject, own_text), own_text
        return TokenMatches(whole, text)

    def compare(self, passages: Iterable[Embedded]) -> None:
        """Match the query's tokens with each subject and text. That is slow, so the result is kept."""
        tokens, local = self.encoding.tokens, self.embedder.local
        keys = [(each.subject, each.token_bits) for each in passages if each.token_bits]
        new = [key for key in keys if key not in self._compared]
        if tokens is None or local is None or not new:
            return
        size, parts = tokens.shape[1] // 8, []
        for subject, bits in new:
            cut = min(local.subject_tokens(subject) * size, len(bits) - size)
            parts += [bits[: cut or size], bits[cut:]]  # neither is empty
        floor = self.model.unrelated_token_match
        found = (best_matches(tokens, parts) - floor) / (1 - floor)
        self._compared.update(zip(new, found.T.reshape(len(new), 2, len(tokens)), strict=True))
