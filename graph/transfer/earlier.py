"""What the earlier imports of a file stored, and what people have made of it since."""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from django.utils.functional import cached_property

from graph.lib.batches import batches
from graph.lib.git import repo_of
from graph.models import Change, Kind, ObservationVersion, RelationVersion, Status, Version
from graph.models.versions import V
from graph.queries import sql
from graph.queries.diffs import histories
from graph.writes.draft import ROWS_PER_STATEMENT, Draft
from graph.writes.rules import WEIGHTS

OPERATION = "import"
# The fields by which someone stands behind a record. Moving or disputing it is none of them.
CURATED: dict[type[Version], tuple[str, ...]] = {
    ObservationVersion: (
        *("text", "tags", "source", "metadata", "observed_at", "pinned", "review_by", "cites"),
        *("verified_at", "confirmed_at", "vouched_by", "also_replaces", "replaces"),
    ),
    RelationVersion: ("relation_type", *WEIGHTS),
}

# Each name that an entity has ever had, since a file goes on using the one that it was imported by.
NAMES = """
    names AS (
        SELECT DISTINCT identity_id, unnest(aliases || name) AS name FROM graph_entityversion
        WHERE space_id = %(space)s
    )
"""
# For each change: how many of its live records are staged in any of their versions, and the others.
SPLIT = """
    WITH {names}, staged AS ({staged})
    SELECT change, count(*) FILTER (WHERE stays), array_agg(id) FILTER (WHERE NOT stays) FROM (
        SELECT live.id, max(imported.made_by_id) AS change, bool_or(staged.found IS NOT NULL) AS stays
        FROM {table} imported
        JOIN {table} live ON live.identity_id = imported.identity_id AND live.retired_by_id IS NULL
        JOIN {table} v ON v.identity_id = imported.identity_id
        LEFT JOIN staged ON {same}
        WHERE imported.space_id = %(space)s AND imported.made_by_id = ANY(%(changes)s) AND {only}
        GROUP BY live.id
    ) records GROUP BY change
"""
SPLITS: dict[type[Any], str] = {
    ObservationVersion: SPLIT.format(
        names=NAMES,
        table="graph_observationversion",
        staged="""SELECT DISTINCT true AS found, identity_id, md5(text) AS digest
            FROM staged_observation JOIN names ON name = entity""",
        same="(staged.identity_id, digest) = (v.entity_id, md5(v.text))",
        only="live.kind = %(fact)s",
    ),
    RelationVersion: SPLIT.format(
        names=NAMES,
        table="graph_relationversion",
        staged="""SELECT DISTINCT true AS found, s.identity_id AS source, t.identity_id AS target,
                relation_type
            FROM staged_relation JOIN names s ON s.name = source JOIN names t ON t.name = target""",
        same="(source, target, staged.relation_type) = (v.source_id, v.target_id, v.relation_type)",
        only="true",
    ),
}
COUNT_STAGED = "SELECT (SELECT count(*) FROM staged_observation) + count(*) FROM staged_relation"
OVERRULED = """
    SELECT staged.place FROM graph_observationversion imported
    JOIN staged_observation staged ON staged.key = imported.key
    JOIN LATERAL (
        SELECT * FROM graph_observationversion WHERE identity_id = imported.identity_id
        ORDER BY number DESC LIMIT 1
    ) last ON true
    WHERE imported.space_id = %(space)s AND imported.retired_by_id IS NOT NULL
        AND imported.made_by_id = ANY(%(imports)s) AND imported.kind = %(fact)s
        AND EXISTS (
            SELECT FROM graph_entityversion
            WHERE identity_id = imported.entity_id AND staged.entity = ANY(aliases || name)
        )
        AND CASE WHEN last.retired_by_id IS NULL THEN last.text <> imported.text
        ELSE last.retired_by_id <> ALL(%(imports)s) AND EXISTS (
            SELECT FROM graph_observationversion
            WHERE made_by_id = last.retired_by_id AND last.uid = ANY(also_replaces || replaces)
        ) END
"""


def place_of(path: Path) -> str:
    """A digest, since a change's details may hold no text. All clones of a repository are one place."""
    repo = repo_of(str(path)) if path.is_dir() else ""
    return hashlib.sha256(os.fsencode(repo or path.resolve())).hexdigest()[:16]


class Import(NamedTuple):
    lineage: str  # shared by the imports that were found to be of one file
    place: str  # empty for an upload, and for an import by release 0.1
    repo: str
    format: str


@dataclass(eq=False)
class Earlier:
    """The live records that one lineage of imports took from a file of this name or place."""

    name: str
    lineage: str
    size: int  # how many records the file has now
    has_problems: bool
    is_certain: bool = False  # that it is the same file, whatever it has now
    is_deleted: bool = False
    may_be_reused: bool = False  # outside a repository, a script may write each batch to one path
    staying: int = 0
    leaving: list[tuple[type[Version], int]] = field(default_factory=list)  # live versions, by their keys

    @property
    def is_same_file(self) -> bool:
        return self.is_certain or self.staying >= max(1, len(self.leaving))


class Imports:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @cached_property
    def by_sequence(self) -> dict[Any, Import]:
        changes = Change.objects.filter(space=self.draft.space, operation=OPERATION, status=Status.APPLIED)
        return {
            sequence: Import(
                details.get("lineage", uid.hex),
                details.get("place", ""),
                self.draft.space.repo_meant(repo),
                details.get("format", ""),
            )
            for sequence, uid, details, repo in changes.values_list("sequence", "uid", "details", "repo")
        }

    def at(self, place: str) -> list[int]:
        return [sequence for sequence, each in self.by_sequence.items() if each.place == place]

    def histories(self, versions: Collection[V]) -> dict[int, list[V]]:
        """Of live versions of one model. Each ends with the very instance that was given."""
        retired: dict[int, list[V]] = {}
        for batch in batches([each for each in versions if each.number > 1], ROWS_PER_STATEMENT):
            rows = type(batch[0]).objects.filter(identity__in=[each.identity_id for each in batch])
            retired |= histories(rows.exclude(retired_by=None))
        return {each.identity_id: [*retired.get(each.identity_id, ()), each] for each in versions}

    def uncurated(self, model: type[V], ids: Collection[int]) -> list[V]:
        """Those of these live versions that are as imports left them."""
        versions = list(model.objects.filter(pk__in=ids).order_by("pk"))
        return [history[-1] for history in self.histories(versions).values() if not self._is_curated(history)]

    def last_of(self, history: Sequence[Version]) -> Import | None:
        return next(filter(None, (self.by_sequence.get(each.made_by_id) for each in reversed(history))), None)

    def as_imported(self, history: Sequence[Version]) -> dict[str, Any]:
        """The content that a record would have if only imports had changed it."""
        content = history[0].content
        for old, new in pairwise(history):
            if new.made_by_id in self.by_sequence:
                content |= {name: value for name, value in new.content.items() if value != getattr(old, name)}
        return content

    def overruled(self) -> set[int]:
        """The places of the staged facts that someone has reworded or replaced since they were imported."""
        values = {"space": self.draft.space.pk, "imports": list(self.by_sequence), "fact": Kind.FACT.value}
        return set(sql.column(OVERRULED, values)) if self.by_sequence else set()

    def of_graph_file(self, place: str, *, has_problems: bool) -> list[Earlier]:
        """Compares the staged records with those of the JSON or SQLite files that were at this place.

        What they gave to another repository is not this import's to retire.
        """
        here = {change: self.by_sequence[change] for change in self.at(place)}
        lineages = {change: each.lineage for change, each in here.items() if each.repo == self.draft.repo}
        if not lineages:
            return []
        [size] = sql.column(COUNT_STAGED)
        found = {each: Earlier("the file", each, size, has_problems) for each in lineages.values()}
        values = {"space": self.draft.space.pk, "changes": list(lineages), "fact": Kind.FACT.value}
        for model, split in SPLITS.items():
            for change, staying, ids in sql.rows(split, values):
                found[lineages[change]].staying += staying
                found[lineages[change]].leaving += [(model, pk) for pk in ids or ()]
        return list(found.values())

    def _is_curated(self, history: Sequence[Version]) -> bool:
        imported, live = self.as_imported(history), history[-1]
        return any(imported[name] != getattr(live, name) for name in CURATED[type(live)])
