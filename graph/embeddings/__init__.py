"""Turns passages into vectors, in the background. NumPy and the models load on first use."""

from graph.embeddings.backlog import embed_waiting
from graph.embeddings.loading import warm_up
from graph.embeddings.progress import Status, status

__all__ = ["Status", "embed_waiting", "status", "warm_up"]
