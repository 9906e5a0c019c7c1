from django.db import models

from graph.models.spaces import Space


class LiveTotals(models.Model):
    """How many records a space holds now, so that no read has to count them. Each change updates it."""

    space = models.OneToOneField(Space, models.CASCADE, primary_key=True, related_name="+")
    entities = models.BigIntegerField(help_text="Without placeholders.")
    observations = models.BigIntegerField()
    relations = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "live totals"

    def __str__(self) -> str:
        return f"{self.observations} observations"
