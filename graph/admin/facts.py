"""Observations, which the pages call facts: the list, one with its history, and editing in place."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from graph import writes
from graph.admin.diffs import counted
from graph.admin.editing import EditPage, Shown
from graph.admin.fields import DayField, EntityNameField, LineField, ListField, TextField, given
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import Paged, paged
from graph.errors import InvalidInput
from graph.inputs import Edit
from graph.models import Kind, ObservationVersion, ReadCount, Role
from graph.reads.browse import find_facts
from graph.reads.diffs import diffs_by_change, latest_names
from graph.reads.excerpts import excerpts
from graph.reads.history import Event, versions_of
from graph.reads.snapshot import Snapshot

ROW_TOKENS = 200
VERSIONS_PER_PAGE = 15
FLAGS = {
    "": "All",
    "pinned": "Pinned",
    "verified": "Verified",
    "disputed": "Disputed",
    "overdue": "Overdue",
    "credential": "Possible credentials",
}


class FactFilter(forms.Form):
    q = forms.CharField(label="Search", required=False)
    flag = forms.ChoiceField(choices=FLAGS.items(), required=False)
    kind = forms.ChoiceField(
        choices=[("", "Any kind"), *Kind.choices], required=False, widget=forms.Select({"aria-label": "Kind"})
    )
    tag = forms.CharField(required=False, strip=False)


class FactForm(Shown):
    text = TextField(label="Fact", required=False)
    tags = ListField(required=False)
    review_by = DayField(required=False)
    entity = EntityNameField(label="About", required=False)
    source = LineField(required=False)
    pinned = forms.BooleanField(required=False)
    disputed = forms.BooleanField(required=False)


class Selection(forms.Form):
    entity = EntityNameField(required=False)
    tags = ListField(required=False)
    review_by = DayField(required=False)


def fact_rows(page: SpacePage, **scope: Any) -> dict[str, Any]:
    """The context of parts/facts.html: the facts that the address asks for, within the scope."""
    filters = FactFilter(page.request.GET)
    wanted = given(cleaned(filters))
    found = find_facts(page.actor, query=wanted.pop("q", ""), **wanted).filter(**scope)
    facts = paged(page.request, found, load=lambda rows: _for_rows(page, rows))
    return {"facts": facts, "filters": filters, "flags": FLAGS, "filtered": filters.has_changed()}


def _for_rows(page: SpacePage, rows: QuerySet[ObservationVersion]) -> list[ObservationVersion]:
    facts = excerpts(rows, ROW_TOKENS)
    names = Snapshot.of(page.actor).names_of({fact.entity_id for fact in facts})
    for fact in facts:
        fact.entity_name = names.get(fact.entity_id, "")
    return facts


class Facts(SpacePage):
    """It also takes the actions on ticked facts, from whichever page lists them."""

    title = "Facts"
    template_name = "commonplace/facts.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**fact_rows(self), **context)

    def on_verify(self) -> None:
        self._edit("Verified", verified=True)

    def on_pin(self) -> None:
        self._edit("Pinned", pinned=True)

    def on_move(self) -> None:
        if not (entity := self._input("entity")):
            raise InvalidInput("Name the entity to move them to.")
        self._edit("Moved", entity=entity)

    def on_schedule(self) -> None:
        self._edit("Set the review date of", review_by=self._input("review_by"))

    def on_tag(self) -> None:
        targets, added = self._ticked(), self._input("tags")
        facts = Snapshot.of(self.actor).observations().filter(uid__in=[target["id"] for target in targets])
        tags = dict(facts.values_list("uid", "tags"))
        edits: list[Any] = [{**target, "tags": [*tags.get(target["id"], []), *added]} for target in targets]
        self.report(writes.edit_observations(self.actor, edits=edits), f"Tagged {_facts(edits)}.")

    def on_delete(self) -> None:
        targets = self._ticked()
        self.report(
            writes.delete_observations_by_id(self.actor, targets=targets), f"Deleted {_facts(targets)}."
        )

    def _edit(self, done: str, **fields: Any) -> None:
        edits = [target | fields for target in self._ticked()]
        self.report(writes.edit_observations(self.actor, edits=edits), f"{done} {_facts(edits)}.")

    def _ticked(self) -> list[Any]:
        self.actor.require(Role.WRITER)
        ticked = (value.partition(":") for value in self.request.POST.getlist("fact"))
        if targets := [
            dict(Edit.model_validate({"id": uid, "version": number})) for number, _, uid in ticked
        ]:
            return targets
        raise InvalidInput("Tick the facts first.")

    def _input(self, name: str) -> Any:
        return cleaned(Selection(self.request.POST))[name]


class Fact(EditPage):
    """To htmx it answers with the fact's row in a list, or with the editor that takes the row's place."""

    role = Role.READER
    section = "facts"
    title = "Fact"
    template_name = "commonplace/fact.html"
    model = ObservationVersion
    form_class = FactForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._row() if self.in_place and "edit" not in request.GET else self.show()

    def show(self, **context: Any) -> HttpResponse:
        if not self.in_place:
            return super().show(**context, **self._details())
        context = {"form": context.get("form") or self.form(), "id": self.kwargs["id"], **context}
        return self._part("commonplace/parts/fact_editor.html", **context)

    def values(self, record: ObservationVersion) -> dict[str, Any]:
        return super().values(record) | {"entity": latest_names([record])[record.entity_id]}

    def apply(self, edit: Any) -> HttpResponse:
        outcome = writes.edit_observations(self.actor, edits=[edit])
        if self.in_place and outcome.status == "applied" and "entity" not in edit:
            return self._row()
        self.report(outcome, f"Moved the fact to {edit['entity']}." if "entity" in edit else "Saved.")
        return self.back()

    def on_pin(self) -> HttpResponse:
        return self.apply(self.target() | {"pinned": self.request.POST.get("to") == "on"})

    def on_verify(self) -> HttpResponse:
        return self.apply(self.target() | {"verified": self.request.POST.get("to") == "on"})

    def on_delete(self) -> HttpResponse:
        targets: list[Any] = [self.target()]
        self.report(writes.delete_observations_by_id(self.actor, targets=targets), "Deleted the fact.")
        return self.back()

    def _row(self) -> HttpResponse:
        live = _for_rows(self, Snapshot.of(self.actor).observations().filter(uid=self.kwargs["id"]))
        return self._part("commonplace/parts/fact.html", fact=live[0]) if live else self.back()

    def _part(self, template: str, **context: Any) -> HttpResponse:
        context |= {"space": self.actor.space, "may_write": self.actor.may(Role.WRITER)}
        return TemplateResponse(self.request, template, context)

    def _details(self) -> dict[str, Any]:
        fact = self.record()
        versions = paged(self.request, self._versions().reverse(), VERSIONS_PER_PAGE)
        return {
            "fact": fact,
            "about": self.values(fact)["entity"],
            "reads": ReadCount.objects.filter(observation=fact.identity_id).first(),
            "versions": versions,
            "events": self._events(versions),
        }

    def _versions(self) -> QuerySet[ObservationVersion]:
        return versions_of(self.actor, ObservationVersion, self.kwargs["id"])

    def _events(self, versions: Paged[ObservationVersion]) -> list[Event]:
        """The changes that made or deleted these versions. Their diffs need the version on either side."""
        beside = self._versions().filter(
            number__in=[versions.rows[0].number + 1, versions.rows[-1].number - 1]
        )
        diffs = diffs_by_change([*versions.rows, *beside])
        events = []
        for version in versions.rows:
            if version.retired_by and (last := diffs[version.retired_by_id or 0])[0].action == "deleted":
                events.append(Event(version.retired_by, last))
            events.append(Event(version.made_by, diffs[version.made_by_id]))
        return events


def _facts(facts: list[Any]) -> str:
    return counted(len(facts), "observation")
