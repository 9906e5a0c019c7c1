"""One entity: its tabs, and editing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.functional import cached_property

from graph import writes
from graph.admin.editing import EditPage, VersionForm, WritingPage
from graph.admin.facts import FactList
from graph.admin.fields import LineField, ListField, RepoField, TagsField, TextField
from graph.admin.pages import SpacePage, cleaned
from graph.admin.wording import named, quoted
from graph.errors import NotFound
from graph.models import EntityVersion, ObservationVersion, RelationVersion, Role
from graph.queries.snapshot import Snapshot, touching
from graph.reads.browse import profiles
from graph.reads.history import timeline, versions_of
from graph.writes.draft import lock_space

RELATIONS_BESIDE_FACTS = 15
EVENTS_PER_PAGE = 15
VERSIONS_PER_PAGE = 120  # of facts, of entities and of relations. Further events show only a summary.


class EntityForm(VersionForm):
    name = LineField(required=False, help_text="Its facts and relations follow it to a new name.")
    entity_type = LineField(label="Type", required=False)
    aliases = ListField(required=False, help_text="Other names that lead here in every tool, between commas.")

    never_cleared = ("name", "entity_type")


class NewFactForm(forms.Form):
    text = TextField(label="Add a fact")
    tags = TagsField(required=False)
    repo = RepoField()

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"].strip())


class TimelineCursor(forms.Form):
    before = forms.IntegerField(required=False)


class EntityTab(SpacePage):
    """A page about the entity in the URL, which may be a placeholder or deleted."""

    section = "entities"

    @cached_property
    def entity(self) -> EntityVersion:
        uid = self.kwargs["id"]
        try:
            return Snapshot.of(self.actor).entity_by_id(uid)
        except NotFound:
            if last := versions_of(self.actor, EntityVersion, uid).last():
                return last
            raise

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        key = self.entity.identity_id
        profile = profiles(Snapshot.of(self.actor), [key]).get(key)
        is_live = not (self.entity.placeholder or self.entity.retired_by_id)
        about = {"title": self.entity.name, "entity": self.entity, "profile": profile, "is_live": is_live}
        return super().get_context_data(**about | context)

    @contextmanager
    def live_name(self) -> Iterator[str]:
        """The entity's name, under the space's lock: a write to a deleted name would make a new entity."""
        with transaction.atomic():
            lock_space(self.actor.space)
            yield Snapshot.of(self.actor).entity_by_id(self.kwargs["id"]).name

    def relations(self) -> QuerySet[RelationVersion]:
        return Snapshot.of(self.actor).named_relations().filter(touching([self.entity.identity_id]))


class EntityFacts(FactList, EntityTab, WritingPage):
    role = Role.READER
    template_name = "commonplace/entity_facts.html"
    form_class = NewFactForm

    def get_queryset(self) -> QuerySet[ObservationVersion]:
        return super().get_queryset().filter(entity=self.entity.identity_id)

    def get_initial(self) -> dict[str, Any]:
        return {"repo": cleaned(self.filters)["repo"]}

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        relations = self.relations().order_by("-identity_id")[:RELATIONS_BESIDE_FACTS]
        return super().get_context_data(tab="facts", relations=relations, **context)

    def save(self, form: forms.Form) -> HttpResponse:
        repo = form.cleaned_data.pop("repo")
        with self.live_name() as name:
            memories: list[Any] = [{"entity": name, **form.cleaned_data}]
            outcome = writes.remember(self.actor.in_repo(repo), memories=memories)
        [stored] = outcome.result.memories
        if stored.duplicate:
            messages.info(self.request, f"{quoted(name)} already has {named(stored.observation)}.")
        else:
            self.report(outcome, f"Added {named(stored.observation)}.")
        stays = cleaned(self.filters)["repo"] == repo  # Any other filter would hide the new fact.
        query = f"?{urlencode({'repo': self.request.GET['repo']})}" if stays else ""
        return redirect(self.url("entity", self.entity.uid) + query)


class EntityTimeline(EntityTab):
    template_name = "commonplace/entity_timeline.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        before = cleaned(TimelineCursor(self.request.GET))["before"]
        events = timeline(
            self.actor,
            entity=self.entity.uid,
            limit=EVENTS_PER_PAGE + 1,
            most_versions=VERSIONS_PER_PAGE,
            before=before,
        )
        older = events[EVENTS_PER_PAGE - 1].change.sequence if events[EVENTS_PER_PAGE:] else None
        return super().get_context_data(
            tab="timeline", events=events[:EVENTS_PER_PAGE], older=older, **context
        )


class EditEntity(EditPage):
    title = "Edit entity"
    section = "entities"
    model = EntityVersion
    form_class = EntityForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        deletion = "Delete this entity, with all its facts and relations?"
        return super().get_context_data(
            cancel=self.url("entity", self.kwargs["id"]), deletion=deletion, **context
        )

    def apply(self, edit: Any) -> HttpResponse:
        self.report(writes.edit_entities(self.actor, edits=[edit]), f"Saved {named(self.record())}.")
        return redirect(self.url("entity", edit["id"]))

    def on_delete(self) -> HttpResponse:
        targets: list[Any] = [self.target()]
        outcome = writes.delete_entities_by_id(self.actor, targets=targets)
        self.report(outcome, f"Deleted {named(self.record())}, with its facts and relations.")
        return redirect(self.url("entities"))
