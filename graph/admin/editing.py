"""Pages with a form. Whatever is refused, what the person typed stays on the page."""

import re
from typing import Any, ClassVar

from django import forms
from django.http import HttpResponse, QueryDict

from graph.admin.diffs import NOUNS, marked_up
from graph.admin.pages import SpacePage, cleaned
from graph.errors import Conflict, GraphError, InvalidInput, NotFound, StaleVersion
from graph.models import Role, Version
from graph.reads.history import versions_of


class FormPage(SpacePage):
    role = Role.WRITER
    template_name = "commonplace/form.html"
    form_class: ClassVar[type[forms.Form]]

    def form(self, data: QueryDict | None = None) -> forms.Form:
        return self.form_class(data)

    def save(self, form: forms.Form) -> HttpResponse:
        raise NotImplementedError

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        if "form" not in context:
            context["form"] = self.form()
        return super().get_context_data(**context)

    def on_save(self) -> HttpResponse:
        self.actor.require(Role.WRITER)
        form = self.form(self.request.POST)
        try:
            return self.save(form) if form.is_valid() else self.show(form=form)
        except (InvalidInput, NotFound, Conflict) as error:
            return self.refuse(form, error)

    def refuse(self, form: forms.Form, error: GraphError) -> HttpResponse:
        problems: Any = error.data.get("problems", [])
        for problem in problems:
            name = next((name for name in re.findall(r"\w+", problem["field"]) if name in form.fields), None)
            form.add_error(name, f"This {problem['problem']}." if name else error.message)
        if not problems:
            form.add_error(None, error.message)
        return self.show(form=form)


class Shown(forms.Form):
    """The version of a record that was on the screen."""

    version = forms.IntegerField(min_value=1, widget=forms.HiddenInput)


class EditPage(FormPage):
    """Sends only the fields that the person changed, with the version that they were looking at."""

    model: ClassVar[type[Version]]
    form_class: ClassVar[type[Shown]]

    def values(self, record: Any) -> dict[str, Any]:
        """What the form shows of a version."""
        return {name: getattr(record, name) for name in self.form_class.base_fields if name in record.CONTENT}

    def apply(self, edit: dict[str, Any]) -> HttpResponse:
        raise NotImplementedError

    def record(self, number: int | None = None) -> Any:
        """That version, or else the latest."""
        versions = versions_of(self.actor, self.model, self.kwargs["id"])
        if record := (versions.filter(number=number) if number else versions).last():
            return record
        raise NotFound(f"There is no {NOUNS[self.model.NOUN][0]} with id {self.kwargs['id']}.")

    def form(self, data: QueryDict | None = None) -> forms.Form:
        record = self.record(self.target()["version"] if data else None)
        initial = {**self.values(record), "version": record.number}
        # The ids are the record's own, since a list may have several editors open.
        return self.form_class(data, initial=initial, auto_id=f"%s-{record.identity_id}")

    def target(self) -> dict[str, Any]:
        return {"id": self.kwargs["id"], **cleaned(Shown(self.request.POST))}

    def save(self, form: forms.Form) -> HttpResponse:
        return self.apply(self.target() | {name: form.cleaned_data[name] for name in form.changed_data})

    def refuse(self, form: forms.Form, error: GraphError) -> HttpResponse:
        if not isinstance(error, StaleVersion):
            return super().refuse(form, error)
        # Show what the other person did, and lay this one's changes over it for a second try.
        fresh = self.form()
        theirs = [
            (field.label, marked_up(_text(form[field.name]), _text(field)))
            for field in fresh.visible_fields()
            if form.initial[field.name] != field.initial
        ]
        merged = dict(fresh.initial) | {name: form.cleaned_data[name] for name in form.changed_data}
        return self.show(
            form=self.form_class(initial=merged, auto_id=fresh.auto_id),
            overtaken_by=self.record().made_by,
            theirs=theirs,
        )


def _text(field: forms.BoundField) -> str:
    value = field.field.prepare_value(field.initial)
    return ("no", "yes")[value] if isinstance(value, bool) else str("" if value is None else value)
