"""Turns edited files into writes, by a three-way merge of each with the graph."""

from dataclasses import dataclass, field
from typing import Any

from graph.documents.layout import new_document
from graph.errors import Conflict, InvalidInput
from graph.inputs import Edit, EntityEdit, NewEntity, NewMemory, NewRelation, ObservationEdit
from graph.models import Kind, ObservationVersion, RelationVersion
from graph.vault.contents import EntityRecords, document_page, entity_records, note_page
from graph.vault.layout import NewNote
from graph.vault.manifest import Seen
from graph.vault.pages import DocumentPage, EntityPage, Fact, Link, NotePage, Page, Parts
from graph.writes import edit_entities, edit_observations
from graph.writes.draft import Draft
from graph.writes.memories import COPIED_FIELDS, DEFAULT_ENTITY, DEFAULT_ENTITY_TYPE
from graph.writes.notes import store_notes
from graph.writes.records import ensure_entities, new_observation, store_observations
from graph.writes.relations import store_relations

BOTH_CHANGED = (
    "What was edited here has also changed in the memory. Copy your edit, delete the file, "
    "run `vault`, and edit the new file."
)


@dataclass(frozen=True)
class Edited:
    path: str
    data: bytes
    page: Page
    seen: Seen | None  # None if the mirror did not write it

    def changes(self, stored: Parts) -> tuple[set[str], set[str]]:
        """The keys of the parts that the file changes or adds, and of those that it drops.

        With no earlier state to compare, it wins where it differs from the graph, and drops nothing.
        """
        mine = self.page.parts
        base = self.seen.parts if self.seen else {key: stored[key] for key in mine.keys() & stored.keys()}
        touched = {
            key for key in mine.keys() | base.keys() if mine.get(key) not in (base.get(key), stored.get(key))
        }
        if any(stored.get(key) != base[key] for key in touched & base.keys()):
            raise Conflict(BOTH_CHANGED)
        return touched & mine.keys(), touched - mine.keys()


@dataclass
class Plan:
    """Valid inputs, gathered so that a folder of any size takes few statements."""

    entities: list[NewEntity] = field(default_factory=list)
    aliases: dict[str, list[str]] = field(default_factory=dict)  # of the new entities
    entity_edits: list[EntityEdit] = field(default_factory=list)
    memories: list[tuple[str, NewMemory]] = field(default_factory=list)  # each after its id, if it has one
    edits: list[ObservationEdit] = field(default_factory=list)
    notes: list[NewNote] = field(default_factory=list)
    relations: list[NewRelation] = field(default_factory=list)
    dropped_facts: list[ObservationVersion] = field(default_factory=list)
    dropped_relations: list[RelationVersion] = field(default_factory=list)

    def absorb(self, other: "Plan") -> None:
        for name, items in vars(other).items():
            mine = getattr(self, name)
            mine.update(items) if isinstance(mine, dict) else mine.extend(items)


class Merge:
    def __init__(self, draft: Draft, files: list[Edited]) -> None:
        self.draft, self.graph = draft, draft.graph
        self.whole = Plan()
        self.taken: list[Edited] = []
        ids = {uid for file in files if (uid := _id_of(file))}
        self.used_ids = set(
            ObservationVersion.objects.filter(space=draft.space, uid__in=ids).values_list("uid", flat=True)
        )
        self.observations = {each.uid: each for each in self.graph.observations().filter(uid__in=ids)}
        names = [file.page.name for file in files if isinstance(file.page, EntityPage) and not file.seen]
        entities = {*self.graph.entities().filter(uid__in=ids), *self.graph.called(names)}
        records = entity_records(self.graph, [each for each in entities if not each.placeholder])
        self.entities = {each.entity.uid: each for each in records}
        self.named = {name: each for each in records for name in each.entity.names}

    def plan(self, file: Edited) -> None:
        """Take in all of the file, or raise and take in none of it."""
        match file.page:
            case NotePage() as page:
                self.whole.absorb(self._note(file, page))
            case DocumentPage() as page:
                self.whole.absorb(self._document(file, page))
            case EntityPage() as page:
                self.whole.absorb(self._entity(file, page))
        self.taken.append(file)

    def apply(self) -> list[tuple[Edited, str]]:
        """Returns each file that was taken in, with the id of the record that it now shows."""
        draft, plan = self.draft, self.whole
        draft.save(retire=plan.dropped_facts)
        draft.save(retire=plan.dropped_relations)
        wanted: dict[str, dict[str, Any]] = {
            each.name: {"entity_type": each.entity_type, "metadata": each.metadata} for each in plan.entities
        }
        for _, memory in plan.memories:
            wanted.setdefault(_home(memory), {"entity_type": memory.entity_type or DEFAULT_ENTITY_TYPE})
        entities, _ = ensure_entities(draft, wanted)
        edit_observations.body(draft, edits=plan.edits)
        store_observations(
            draft,
            [
                new_observation(
                    draft, entities[_home(new)], new.text, uid=uid, **new.model_dump(include=COPIED_FIELDS)
                )
                for uid, new in plan.memories
            ],
        )
        store_relations(draft, plan.relations)
        # After all that names an entity, since these may rename it.
        aliased = [EntityEdit(id=entities[name].uid, aliases=each) for name, each in plan.aliases.items()]
        edit_entities.body(draft, edits=[*plan.entity_edits, *aliased])
        notes = {note.source: note.uid for note in store_notes(draft, plan.notes)}

        def shown(file: Edited) -> str:
            if isinstance(file.page, EntityPage) and not file.seen:
                known = self.named.get(file.page.name)
                return (known.entity if known else entities[file.page.name]).uid
            return _id_of(file) or notes[file.path]

        return [(file, shown(file)) for file in self.taken]

    def _note(self, file: Edited, page: NotePage) -> Plan:
        stored = self.observations.get(_id_of(file))
        if file.seen and not any(file.changes(note_page(stored).parts if stored else {})):
            return Plan()
        path = stored.source if stored else file.path
        note = NewNote(path=path, text=page.text, tags=page.tags, properties=page.properties)
        if note.path != path:
            raise InvalidInput("Its path has a backslash, or is not one that a note can have.")
        return Plan(notes=[note])

    def _document(self, file: Edited, page: DocumentPage) -> Plan:
        uid = Edit(id=_id_of(file)).id
        stored = self.observations.get(uid)
        if not any(file.changes(document_page(stored).parts if stored else {})):
            return Plan()
        new = new_document(
            page.text,
            doc_type=page.doc_type,
            source=page.source,
            tags=page.tags,
            project=page.project,
            metadata=page.properties,
        )
        if stored and stored.kind == Kind.DOCUMENT:
            content = new.model_dump(include={"text", "tags", "source", "metadata"})
            return Plan(edits=[ObservationEdit(id=uid, **content)])
        if not uid or uid in self.used_ids:
            raise Conflict("Its id is missing or taken, or the document was deleted from the memory.")
        self.used_ids.add(uid)
        return Plan(memories=[(uid, new)])

    def _entity(self, file: Edited, page: EntityPage) -> Plan:
        records = self.entities.get(file.seen.id) if file.seen else self.named.get(page.name)
        if file.seen and not records:
            raise Conflict(BOTH_CHANGED)
        facts = _facts_by_key(records) if records else {}
        stored = (
            records.page.parts | {key: Fact(fact.text).digest for key, fact in facts.items()}
            if records
            else {}
        )
        changed, dropped = file.changes(stored)
        name = records.entity.name if records else page.name
        plan = self._header(file, page, records) if EntityPage.KIND in changed else Plan()
        for fact in page.facts:
            if fact.key in changed and fact.key in facts:
                plan.edits.append(ObservationEdit(id=facts[fact.key].uid, text=fact.text))
            elif fact.key in changed and fact.text:
                plan.memories.append(("", NewMemory(entity=name, text=fact.text)))
        plan.relations = [
            NewRelation(source=name, target=link.target, relation_type=link.relation_type)
            for link in page.links
            if link.key in changed
        ]
        if records:
            retyped = {Fact(fact.text).key for fact in page.facts}  # only its id was lost
            gone = (facts[key] for key in sorted(dropped & facts.keys()))
            plan.dropped_facts = [fact for fact in gone if Fact(fact.text).key not in retyped]
            plan.dropped_relations = [
                each
                for each in records.relations
                if Link(each.relation_type, each.target_name).key in dropped
            ]
        return plan

    def _header(self, file: Edited, page: EntityPage, records: EntityRecords | None) -> Plan:
        if not page.name:
            raise InvalidInput("Its front matter is not valid YAML, or has no name.")
        fields: dict[str, Any] = {"entity_type": page.entity_type, "metadata": page.properties}
        if records is None:
            aliases = EntityEdit(id="", aliases=page.aliases).aliases
            return Plan(
                entities=[NewEntity(name=page.name, **fields)],
                aliases={page.name: aliases} if aliases else {},
            )
        if not file.seen:  # It may be an old copy, which must not undo a rename or a merge.
            return Plan()
        entity = records.entity
        fields["metadata"] |= {key: value for key, value in entity.metadata.items() if key in page.FIELDS}
        edit = EntityEdit(id=entity.uid, name=page.name, aliases=page.aliases, **fields)
        for name, holder in self.graph.resolve([edit.name, *edit.aliases]).items():
            if holder != entity and not holder.placeholder:
                raise Conflict(f"{name!r} already names another entity.")
        return Plan(entity_edits=[edit])


def _id_of(file: Edited) -> str:
    if file.seen:
        return file.seen.id
    return file.page.id if isinstance(file.page, DocumentPage) else ""


def _home(memory: NewMemory) -> str:
    return DEFAULT_ENTITY if memory.entity is None else memory.entity


def _facts_by_key(records: EntityRecords) -> dict[str, ObservationVersion]:
    """A line that was typed in and imported has no id until the next mirror, so it is known by its text."""
    return {
        key: fact for fact in records.facts for key in (Fact(fact.text, fact.uid).key, Fact(fact.text).key)
    }
