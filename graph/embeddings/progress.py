from dataclasses import dataclass

from django.db.models import Count, Q

from graph.embeddings.spec import Spec
from graph.models import Embedding, EmbeddingJob, EmbeddingModel, Space

MOST_ERRORS = 5


@dataclass(frozen=True)
class Status:
    """Counts are of passages. `waiting` and `failed` do not overlap, and what failed is tried again."""

    model: str  # "off" if embeddings are turned off
    width: int | None
    embedded: int
    waiting: int
    failed: int
    errors: list[str]
    switching_to: str | None


def status(space: Space | None = None) -> Status:
    """Of one space, or of all."""
    within = Q(space=space) if space else Q()
    models = {model.active: model for model in EmbeddingModel.objects.all()}
    active, following, spec = models.get(True), models.get(False), Spec.configured()
    jobs = EmbeddingJob.objects.filter(within).values_list("error").annotate(count=Count("*"))
    by_error = dict(jobs.order_by("-count"))
    waiting = by_error.pop("", 0)
    return Status(
        model="off" if spec is None else str(active or spec.name),
        width=active.width if active else None,
        embedded=Embedding.objects.filter(within, model=active, live=True).count() if active else 0,
        waiting=waiting if spec else 0,
        failed=sum(by_error.values()),
        errors=list(by_error)[:MOST_ERRORS],
        switching_to=str(following) if following else None,
    )
