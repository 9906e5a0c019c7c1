"""Listing, finding and creating entities."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.functional import cached_property

from graph import writes
from graph.admin.editing import WritingPage
from graph.admin.fields import LineField, RepoFilterForm
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import ListPage
from graph.admin.wording import quoted
from graph.errors import EntityNotFound, NameTaken
from graph.models import EntityVersion
from graph.queries.snapshot import Snapshot
from graph.reads.browse import Profile, find_entities, only_repo, profiles, type_counts
from graph.reads.history import entity_id_for

NAMES_OFFERED = 10
BY_NAME = (Lower("name"), "name")


class EntityFilter(RepoFilterForm):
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


class Entities(ListPage):
    title = "Entities"
    template_name = "commonplace/entities.html"
    context_object_name = "profiles"

    @cached_property
    def filters(self) -> EntityFilter:
        return EntityFilter(self.request.GET, self.actor.space)

    def get_queryset(self) -> QuerySet[EntityVersion]:
        wanted = cleaned(self.filters)
        found = find_entities(self.actor, query=wanted["q"], entity_type=wanted["type"], repo=wanted["repo"])
        return found.order_by(*BY_NAME) if wanted["order"] else found

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        types = type_counts(Snapshot.of(self.actor))
        return super().get_context_data(filters=self.filters, types=list(types.items()), **context)

    def load(self, rows: QuerySet[EntityVersion]) -> list[Profile]:
        ids = list(rows.values_list("identity", flat=True))
        found = profiles(only_repo(self.actor, cleaned(self.filters)["repo"]), ids, samples=1)
        return [found[key] for key in ids if key in found]


class EntityNames(SpacePage):
    """The names that complete what is being typed."""

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        found = find_entities(self.actor, query=request.GET.get("q", "")).order_by(*BY_NAME)
        return JsonResponse({"names": list(found.values_list("name", flat=True)[:NAMES_OFFERED])})


class EntityNamed(SpacePage):
    """Leads from a name to the entity that has it, or that last had it."""

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = request.GET.get("name", "")
        if (uid := entity_id_for(self.actor, name=name)) == name:
            raise EntityNotFound(name)
        return redirect(self.url("entity", uid))


class NewEntity(WritingPage):
    title = "New entity"
    section = "entities"
    form_class = NewEntityForm

    def get_initial(self) -> dict[str, Any]:
        return {"name": self.request.GET.get("name")}

    def save(self, form: forms.Form) -> HttpResponse:
        entities: list[Any] = [form.cleaned_data]
        outcome = writes.create_entities(self.actor, entities=entities)
        if not outcome.result.created:
            raise NameTaken("There is already an entity with this name.")
        self.report(outcome, f"Created {quoted(form.cleaned_data['name'])}. Now add what is known about it.")
        return redirect(self.url("entity", outcome.result.created[0].entity.uid))
