"""The list of entities, and the tabs of one."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect

from graph import writes
from graph.admin.editing import EditPage, FormPage, Shown
from graph.admin.facts import fact_rows
from graph.admin.fields import LineField, ListField, TextField
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import paged
from graph.errors import EntityNotFound, NameTaken, NotFound
from graph.models import EntityVersion, RelationVersion, Role
from graph.reads.browse import Profile, find_entities, profiles, type_counts
from graph.reads.history import entity_id_for, timeline, versions_of
from graph.reads.snapshot import Snapshot, touching

NAMES_OFFERED = 10
RELATIONS_BESIDE_FACTS = 15
EVENTS_PER_PAGE = 15
VERSIONS_PER_PAGE = 120  # of each noun. Past that, an event shows only its summary.


class EntityFilter(forms.Form):
    q = forms.CharField(label="Search", required=False)
    type = forms.CharField(required=False, strip=False)
    order = forms.ChoiceField(
        choices=[("", "Newest first"), ("name", "By name")],
        required=False,
        widget=forms.Select({"aria-label": "Order"}),
    )


class NewEntityForm(forms.Form):
    name = LineField()
    entity_type = LineField(label="Type", help_text="Such as person, project or service.")


class EntityForm(Shown):
    name = LineField(required=False, help_text="Its facts and relations follow it to a new name.")
    entity_type = LineField(label="Type", required=False)
    aliases = ListField(required=False, help_text="Other names that lead here in every tool, between commas.")


class NewFactForm(forms.Form):
    text = TextField(label="Add a fact")
    tags = ListField(required=False)


class Before(forms.Form):
    before = forms.IntegerField(required=False)


class Entities(SpacePage):
    title = "Entities"
    template_name = "commonplace/entities.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        filters = EntityFilter(self.request.GET)
        wanted = cleaned(filters)
        found = find_entities(self.actor, query=wanted["q"], entity_type=wanted["type"])
        entities = paged(
            self.request, found.order_by("name") if wanted["order"] else found, load=self._profiles
        )
        types = type_counts(Snapshot.of(self.actor))
        return super().get_context_data(
            entities=entities, filters=filters, types=list(types.items()), **context
        )

    def _profiles(self, entities: QuerySet[EntityVersion]) -> list[Profile]:
        ids = list(entities.values_list("identity", flat=True))
        found = profiles(Snapshot.of(self.actor), ids, samples=1)
        return [found[key] for key in ids if key in found]


class EntityNames(SpacePage):
    """The names that complete what is being typed."""

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        found = find_entities(self.actor, query=request.GET.get("q", "")).order_by("name")
        return JsonResponse({"names": list(found.values_list("name", flat=True)[:NAMES_OFFERED])})


class EntityNamed(SpacePage):
    """Leads from a name to the entity that has it, or that last had it."""

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = request.GET.get("name", "")
        if (uid := entity_id_for(self.actor, name=name)) == name:
            raise EntityNotFound(name)
        return redirect(self.url("entity", uid))


class NewEntity(FormPage):
    title = "New entity"
    section = "entities"
    form_class = NewEntityForm

    def form(self, data: QueryDict | None = None) -> forms.Form:
        return NewEntityForm(data, initial={"name": self.request.GET.get("name")})

    def save(self, form: forms.Form) -> HttpResponse:
        entities: list[Any] = [form.cleaned_data]
        outcome = writes.create_entities(self.actor, entities=entities)
        if not outcome.result.created:
            raise NameTaken("There is already an entity with this name.")
        self.report(outcome, "Created. Now add what is known about it.")
        return redirect(self.url("entity", outcome.result.created[0].entity.uid))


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

    def relations(self) -> QuerySet[RelationVersion]:
        return Snapshot.of(self.actor).named_relations().filter(touching([self.entity.identity_id]))


class EntityFacts(EntityTab, FormPage):
    role = Role.READER
    template_name = "commonplace/entity_facts.html"
    form_class = NewFactForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        relations = self.relations().order_by("-identity_id")[:RELATIONS_BESIDE_FACTS]
        facts = fact_rows(self, entity=self.entity.identity_id)
        return super().get_context_data(tab="facts", relations=relations, **facts, **context)

    def save(self, form: forms.Form) -> HttpResponse:
        if self.entity.retired_by_id:
            raise NotFound("This entity was deleted while you were writing.")
        memories: list[Any] = [{"entity": self.entity.name, **form.cleaned_data}]
        outcome = writes.remember(self.actor, memories=memories)
        if outcome.result.memories[0].duplicate:
            messages.info(self.request, "This entity already has that fact.")
        else:
            self.report(outcome, "Added the fact.")
        return redirect(self.url("entity", self.entity.uid))


class EntityTimeline(EntityTab):
    template_name = "commonplace/entity_timeline.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        before = cleaned(Before(self.request.GET))["before"]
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
        self.report(writes.edit_entities(self.actor, edits=[edit]), "Saved.")
        return redirect(self.url("entity", edit["id"]))

    def on_delete(self) -> HttpResponse:
        targets: list[Any] = [self.target()]
        outcome = writes.delete_entities_by_id(self.actor, targets=targets)
        self.report(outcome, "Deleted the entity, with its facts and relations.")
        return redirect(self.url("entities"))
