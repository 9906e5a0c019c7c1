"""A relation's confidence fades with the time since it was last reinforced. It is worked out on reading."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import OuterRef, Subquery

from graph.models import Entity, ObservationVersion, RelationVersion, Space

LEAST_CONFIDENCE = 0.1
MILLISECOND = timedelta(milliseconds=1)


def decay_rate(space: Space) -> float:
    """The exponent per millisecond that halves a confidence in the space's half-life."""
    return math.log(0.5) / (space.half_life_days * (timedelta(days=1) / MILLISECOND))


def decayed(relations: Sequence[RelationVersion], at: datetime, rate: float) -> list[RelationVersion]:
    """Unsaved copies with the confidence that is left. A new observation at either end reinforces one."""
    ends = {end for each in relations if each.confidence is not None for end in each.triple[:2]}
    added = ObservationVersion.objects.filter(entity=OuterRef("pk"), number=1, identity__created_at__lte=at)
    latest = Subquery(added.order_by("-identity").values("identity__created_at")[:1])
    last_added = dict(Entity.objects.filter(pk__in=ends).values_list("pk", latest))

    def faded(relation: RelationVersion) -> RelationVersion:
        if relation.confidence is None:
            return relation
        since = max(filter(None, [relation.reinforced_at, *map(last_added.get, relation.triple[:2])]))
        left = relation.confidence * math.exp(rate * max(0, (at - since) / MILLISECOND))
        return relation.successor(confidence=max(left, min(relation.confidence, LEAST_CONFIDENCE)))

    return [faded(relation) for relation in relations]
