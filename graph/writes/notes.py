"""Stores vault notes by their paths, keeps their links as relations, and deletes notes and documents."""

from collections.abc import Collection, Sequence

from django.db.models.functions import Lower

from graph.documents.layout import DOCUMENT_KINDS
from graph.inputs import NewRelation
from graph.limits import Batch, Id
from graph.models import Kind, ObservationVersion
from graph.vault.layout import ENTITY_TYPE, LINK_TYPE, NewNote, links_of, note_key, title_of
from graph.writes.draft import Draft
from graph.writes.observations import authorship
from graph.writes.operation import operation
from graph.writes.records import ensure_entities, new_observation
from graph.writes.relations import store_relations


@operation()
def write_notes(draft: Draft, *, notes: Batch[NewNote]) -> list[ObservationVersion]:
    """Create each note, or replace the one at its path, which keeps its id and its history."""
    return store_notes(draft, notes)


@operation()
def delete_document(draft: Draft, *, document_id: Id) -> bool:
    """Delete a document, or a note with its links. Returns whether there was one."""
    doomed = list(draft.graph.observations().filter(uid=document_id, kind__in=DOCUMENT_KINDS))
    draft.save(retire=doomed)
    _update_links(draft, [note for note in doomed if note.kind == Kind.NOTE], [])
    return bool(doomed)


def store_notes(draft: Draft, notes: Sequence[NewNote]) -> list[ObservationVersion]:
    wanted = {note.path: note for note in notes}
    stored = draft.graph.observations().filter(kind=Kind.NOTE, key__in=map(note_key, wanted))
    before = {version.source: version for version in stored}
    titles = {title_of(path): {"entity_type": ENTITY_TYPE} for path in wanted if path not in before}
    entities, _ = ensure_entities(draft, titles)
    after: dict[str, ObservationVersion] = {}
    for path, note in wanted.items():
        if (old := before.get(path)) is None:
            after[path] = new_observation(draft, entities[title_of(path)], kind=Kind.NOTE, **note.content)
            continue
        reworded = {**authorship(draft), "observed_at": draft.now} if old.text != note.text else {}
        following = old.successor(**note.content, **reworded)
        if following.content != old.content:
            after[path] = following
    replaced = [before[path] for path in after if path in before]
    draft.save(make=list(after.values()), retire=replaced)
    _update_links(draft, replaced, list(after.values()))
    return [after.get(note.path) or before[note.path] for note in notes]


def _update_links(
    draft: Draft, replaced: Sequence[ObservationVersion], written: Sequence[ObservationVersion]
) -> None:
    """Notes in different folders can share a title, so a link goes only when none of them has it."""
    owners = {note.entity_id for note in [*replaced, *written]}
    current = draft.graph.observations().filter(kind=Kind.NOTE, entity__in=owners).order_by("identity")
    had, has = _links(draft, replaced), _links(draft, list(current))
    names = draft.graph.names_of(owners)
    store_relations(
        draft,
        [
            NewRelation(source=names[owner], target=target, relation_type=LINK_TYPE)
            for owner, target in has
            if target != names[owner]
        ],
    )
    lost = had.keys() - has.keys()
    linked = draft.graph.named_relations().filter(source__in={owner for owner, _ in lost})
    draft.save(
        retire=[
            relation
            for relation in linked.filter(relation_type=LINK_TYPE)
            if (relation.source_id, relation.target_name) in lost
        ]
    )


def _links(draft: Draft, notes: Sequence[ObservationVersion]) -> dict[tuple[int, str], None]:
    """Each link's own entity and the name of the entity that it means, in order."""
    links = [(note.entity_id, title) for note in notes for title in links_of(note.text)]
    names = _names_meant(draft, {title for _, title in links})
    return dict.fromkeys((owner, names[title]) for owner, title in links)


def _names_meant(draft: Draft, titles: Collection[str]) -> dict[str, str]:
    """Obsidian's links ignore case, so a title that names no entity exactly may still mean one."""
    exact = {name: each.name for name, each in draft.graph.resolve(titles).items() if not each.placeholder}
    others = {title.lower() for title in titles if title not in exact}
    alike = draft.graph.entities().alias(lowered=Lower("name")).filter(lowered__in=others)
    by_case = {name.lower(): name for name in alike.order_by("-position").values_list("name", flat=True)}
    return {title: exact.get(title) or by_case.get(title.lower(), title) for title in titles}
