"""What search reads. All of it derives from the observations, and can be rebuilt."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from pgvector.django import HalfVectorField

from graph.models.entities import Entity
from graph.models.observations import Observation
from graph.models.spaces import Space
from graph.models.versions import Lifetime


class Passage(Lifetime):
    """A piece of an observation under its entity's name.

    It never changes: new text, a move or a rename retires it and makes another, so no vector goes stale.
    """

    observation = models.ForeignKey(Observation, models.DO_NOTHING, related_name="passages")
    entity = models.ForeignKey(Entity, models.DO_NOTHING, related_name="passages")
    start = models.PositiveIntegerField(help_text="Where it begins in the observation, in characters.")
    subject = models.TextField()
    text = models.TextField()
    words = SearchVectorField()

    class Meta(Lifetime.Meta):
        indexes = (*Lifetime.Meta.indexes, GinIndex(fields=["words"], name="passage_words"))

    def __str__(self) -> str:
        return self.text[:80]


class Embedding(models.Model):
    """A passage's vector under one model. The rows with no vector are the workers' to-do list."""

    space = models.ForeignKey(Space, models.DO_NOTHING, related_name="+", db_index=False)
    passage = models.ForeignKey(Passage, models.DO_NOTHING, related_name="embeddings", db_index=False)
    model = models.TextField()
    live = models.BooleanField(default=True)
    vector = HalfVectorField(null=True, editable=False)
    token_bits = models.BinaryField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = (models.UniqueConstraint(fields=["passage", "model"], name="one_vector_per_model"),)
        indexes = (models.Index(fields=["due_at"], condition=Q(vector=None), name="embedding_to_do"),)

    def __str__(self) -> str:
        return f"passage {self.passage_id} under {self.model}"
