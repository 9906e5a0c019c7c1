"""Undoing changes, after a preview."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from graph import curation
from graph.admin.activity import ActivityFilter
from graph.admin.diffs import counted, unlisted
from graph.admin.fields import given
from graph.admin.pages import SpacePage, cleaned
from graph.models import Role
from graph.reads.history import find_change
from graph.writes.operation import Call


class RevertPage(SpacePage):
    """A GET shows what would happen, and a POST does it."""

    role = Role.CURATOR
    section = "activity"
    template_name = "commonplace/revert.html"

    def call(self) -> Call[curation.Reverted]:
        raise NotImplementedError

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        preview = self.call().preview(self.actor)
        more = unlisted(preview.change, preview.diffs) if preview.change else 0
        return super().get_context_data(preview=preview, diffs=preview.diffs, unlisted=more, **context)

    def on_revert(self) -> HttpResponse:
        outcome = self.call().run(self.actor.because(self.request.POST.get("reason")))
        self.report(outcome, f"Reverted {counted(outcome.result.changes, 'change')}.")
        if skipped := outcome.result.skipped_count:
            messages.warning(self.request, f"Left {counted(skipped, 'record')} that had changed since.")
        return redirect(self.url("change", outcome.change.uid) if outcome.change else self.url("activity"))


class RevertChange(RevertPage):
    title = "Revert this change?"

    def call(self) -> Call[curation.Reverted]:
        return curation.revert.prepare(changes=[self.kwargs["id"]])

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(change=find_change(self.actor, self.kwargs["id"]), **context)


class RevertActivity(RevertPage):
    title = "Revert these changes?"

    def call(self) -> Call[curation.Reverted]:
        return curation.revert_activity.prepare(**self.wanted)

    def authorize(self) -> None:
        super().authorize()
        # The form carries the end of the period, so what is written after the preview is left alone.
        sent = self.request.POST if self.request.method == "POST" else self.request.GET
        self.wanted = given(cleaned(ActivityFilter(sent)))
        self.wanted["until"] = min(self.wanted.get("until", timezone.now()), timezone.now())

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        hidden = {name: str(value) for name, value in self.wanted.items()}
        return super().get_context_data(wanted=self.wanted, hidden=hidden, **context)
