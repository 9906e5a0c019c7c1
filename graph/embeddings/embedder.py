"""What local and remote models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray
from pgvector import HalfVector

from graph.embeddings.spec import Calibration, Spec, TextRefused, traits_of

Floats = NDArray[np.float32]

TOKENS_AT_ONCE = 256  # unpacked for a comparison: few enough to stay in the CPU's cache

# Models differ in how alike they find unrelated texts. These measure it, so that scores can allow for it.
UNRELATED_QUESTIONS = ("Who repaired the harbour crane?", "How long should lentils soak?")
UNRELATED_PASSAGES = (
    "Orchestra: the second violins rehearse on Thursday evenings",
    "Greenhouse: tomato seedlings need twelve hours of light",
    "Compiler: warnings are treated as errors in release builds",
    "Maria: prefers a window seat on long flights",
)


@dataclass(frozen=True)
class Encoding:
    vector: Floats  # of unit length
    tokens: Floats | None = None  # a unit vector for each token, if the model shows them

    @cached_property
    def literal(self) -> str:
        """The vector as pgvector reads it, with the digits that a halfvec keeps."""
        return "[" + ("%.4g," * len(self.vector) % tuple(self.vector.tolist()))[:-1] + "]"

    @property
    def parameter(self) -> HalfVector:
        """For a prepared statement, which takes it in binary."""
        return HalfVector(self.vector)

    @property
    def token_bits(self) -> bytes | None:
        return None if self.tokens is None else np.packbits(self.tokens > 0).tobytes()


class Embedder(ABC):
    unrelated_token_match = 0.0

    def __init__(self, spec: Spec, known: Calibration | None = None) -> None:
        """A subclass calls this once it is set up, because it runs the model unless the result is `known`."""
        self.spec, self.traits = spec, traits_of(spec.name)
        if known:
            self.width, self.unrelated_cosine = known.width, known.unrelated_cosine
            return
        texts = [spec.query_prefix + text for text in UNRELATED_QUESTIONS]
        encoded = self._encode(
            [*texts, *(spec.passage_prefix + text for text in UNRELATED_PASSAGES)], patient=True
        )
        questions, passages = encoded[: len(texts)], encoded[len(texts) :]
        self.width = len(passages[0].vector)
        self.unrelated_cosine = float(np.mean([q.vector @ p.vector for q in questions for p in passages]))
        bits = [bits for passage in passages if (bits := passage.token_bits)]
        matches = [best_matches(q.tokens[1:-1], bits).mean() for q in questions if q.tokens is not None]
        self.unrelated_token_match = float(np.mean(matches)) if matches else 0.0
        if self.traits.unrelated:
            self.unrelated_cosine, self.unrelated_token_match = self.traits.unrelated

    def passages(self, texts: Sequence[str]) -> list[Encoding]:
        return self._encode([self.spec.passage_prefix + text for text in texts], patient=True)

    def query(self, text: str) -> Encoding:
        return self._encode([self.spec.query_prefix + text], patient=False)[0]

    @abstractmethod
    def _encode(self, texts: Sequence[str], *, patient: bool) -> list[Encoding]:
        """With `patient` it may wait and retry. Without, a search is waiting, so it fails at once."""


def unit(vectors: NDArray[np.floating]) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise TextRefused("The model returned a vector that is not finite.")
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def stored_vector(sent: bytes) -> Floats:
    """Read the result of `halfvec_send`."""
    return np.frombuffer(sent, ">f2", offset=4).astype(np.float32)


def stored_vectors(sent: Sequence[bytes]) -> Floats:
    """Like `stored_vector`, for many of one width at once."""
    halves = np.frombuffer(b"".join(sent), ">f2").reshape(len(sent), -1 if sent else 0)
    return halves[:, 2:].astype(np.float32)


def best_matches(query_tokens: Floats, passages: Sequence[bytes]) -> Floats:
    """For each query token (row) and passage (column), the cosine with the passage's closest token."""
    width = query_tokens.shape[1]
    packed = np.frombuffer(b"".join(passages), np.uint8)
    blocks = np.split(packed, range(TOKENS_AT_ONCE * width // 8, len(packed), TOKENS_AT_ONCE * width // 8))
    columns = np.ascontiguousarray(query_tokens.T)
    sums = [np.unpackbits(block).reshape(-1, width).astype(np.float32) @ columns for block in blocks]
    starts = np.cumsum([0, *(len(passage) * 8 // width for passage in passages[:-1])])
    ones = np.maximum.reduceat(np.concatenate(sums), starts).T
    # A bit b stands for the sign 2b - 1.
    matches: Floats = (2 * ones - query_tokens.sum(axis=1, keepdims=True)) / np.float32(width**0.5)
    return matches
