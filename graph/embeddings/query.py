"""Embeds a query with the model that the stored vectors belong to."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from graph.embeddings import loading
from graph.embeddings.embedder import Embedder, Encoding
from graph.embeddings.local import LocalEmbedder
from graph.embeddings.spec import Calibration, ModelUnavailable, Spec, why_off
from graph.lib.beside import Beside
from graph.queries import sql

# Long enough to load a model from disk on a busy machine. A download that takes longer goes on without us.
PATIENCE_SECONDS = 10
# A longer query would take a tenth of a second to embed. Its later words are still looked up.
EMBEDDED_CHARACTERS = 600
MODELS = """
    SELECT id, spec, width, unrelated_cosine,
        (SELECT reltuples FROM pg_class WHERE oid = 'graph_embedding'::regclass),
        (SELECT max(passage_id) IS NOT NULL FROM graph_embeddingjob)
    FROM graph_embeddingmodel ORDER BY active DESC
"""


class QueryEmbedder:
    """For one search. It raises `EmbeddingError` if there is no model, and the search then goes by words."""

    def __init__(self, patience: float = PATIENCE_SECONDS) -> None:
        self.model, self.model_id, self.stored_vectors, self.has_backlog = _active_model(patience)
        # Only a local model shows its tokens, and is quick and free enough to embed notes during a search.
        self.local = self.model if isinstance(self.model, LocalEmbedder) else None
        self._queries: dict[str, Beside[Encoding]] = {}

    def begin(self, query: str) -> Beside[Encoding]:
        """Start to encode it, while the caller looks up its words."""
        if query not in self._queries:
            self._queries[query] = Beside(partial(_encode, self.model, query))
        return self._queries[query]

    def encode(self, query: str) -> Encoding:
        return self.begin(query).result()

    def knows(self, word: str) -> bool:
        return self.local is not None and self.local.knows(word)

    def token_spans(self, query: str, spans: Sequence[tuple[int, int]]) -> list[slice]:
        """Which of the query's tokens each stretch of its characters became."""
        return self.local.token_spans(query[:EMBEDDED_CHARACTERS], spans) if self.local else []


def _encode(model: Embedder, query: str) -> Encoding:
    encoding = model.query(query[:EMBEDDED_CHARACTERS])
    if (width := len(encoding.vector)) != model.width:
        loading.reload(model.spec)
        raise ModelUnavailable(f"The model now returns vectors {width} wide, not {model.width}.")
    return encoding


def _active_model(patience: float) -> tuple[Embedder, int | None, float, bool]:
    """The loaded model, its id once it has vectors, and for all spaces: about how many, and if more are due.

    If this process cannot run the active model, it uses the one that is taking its place.
    """
    configured = Spec.configured()
    if configured is None:
        raise ModelUnavailable(why_off())
    models: list[tuple[Any, ...]] = [
        (pk, Spec(**spec), *others) for pk, spec, *others in sql.prepared(MODELS)
    ]
    loading.keep_only(configured, *(spec for _, spec, *_ in models))
    for pk, spec, width, unrelated, stored, has_backlog in models:
        # Never send a query or the API key to an endpoint that is no longer configured.
        if spec.url not in ("", configured.url):
            continue
        # During a switch, only the endpoint can say which of the two widths it returns.
        known = Calibration(width, unrelated) if unrelated is not None and len(models) == 1 else None
        try:
            embedder = loading.embedder(spec, patience, known)
        except ModelUnavailable:
            continue
        if embedder.width == width:
            return embedder, pk, stored, has_backlog
    embedder = loading.embedder(configured, patience)
    if models:
        _, spec, width, *_ = models[0]
        raise ModelUnavailable(
            f"The stored vectors are from {spec.name} ({width} wide), "
            f"and are yet to be replaced by those of {configured.name} ({embedder.width} wide)."
        )
    return embedder, None, 0, True
