"""Keeps passages in step with observations, inside the writer's transaction."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from django.db import connection

from graph.models import Embedding, ObservationVersion, Passage, Space

PASSAGE_CHARACTERS = 800
NAME_BREAKS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")


def index(
    space: Space, sequence: int, observations: Sequence[ObservationVersion], names: Mapping[int, str]
) -> None:
    """Make passages for the observations. `names` has their entities' names."""
    rows = [
        (
            observation.identity_id,
            observation.entity_id,
            start,
            NAME_BREAKS.sub(" ", names[observation.entity_id]),
            text,
        )
        for observation in observations
        for start, text in split(observation.text)
    ]
    if not rows:
        return
    with connection.cursor() as cursor:
        cursor.execute(
            """
            INSERT INTO graph_passage
                (space_id, made_by_id, observation_id, entity_id, start, subject, text, words)
            SELECT %s, %s, *, to_tsvector(%s::regconfig, subject || ': ' || text)
            FROM unnest(%s::bigint[], %s::bigint[], %s::int[], %s::text[], %s::text[])
                AS new (observation_id, entity_id, start, subject, text)
            """,
            [space.pk, sequence, space.language, *map(list, zip(*rows, strict=True))],
        )


def unindex(sequence: int, observation_ids: Collection[int]) -> None:
    """Retire the observations' passages."""
    passages = Passage.objects.live().filter(observation__in=observation_ids)
    Embedding.objects.filter(passage__in=passages).update(live=False)
    passages.update(retired_by=sequence)


def split(text: str) -> Iterator[tuple[int, str]]:
    for start in range(0, len(text), PASSAGE_CHARACTERS):
        yield start, text[start : start + PASSAGE_CHARACTERS]
