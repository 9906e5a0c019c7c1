"""Who changed what, and undoing it after a preview."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from graph import curation
from graph.admin.fields import MomentField, given
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import paged
from graph.admin.review import proposal_of
from graph.curation.review import UNDECIDED
from graph.models import Change, Role
from graph.reads.activity import reverted_by, sample_diffs, tallies
from graph.reads.diffs import MOST_DIFFS, Diff
from graph.reads.history import change_diffs, find_change, select_changes
from graph.writes import Outcome
from graph.writes.operation import Call

PERIODS = {"Last hour": timedelta(hours=1), "Last day": timedelta(days=1), "Last week": timedelta(weeks=1)}
CHANGES_PER_PAGE = 20
DIFFS_AT_FIRST = 15  # of each noun


class ActivityFilter(forms.Form):
    user = forms.CharField(required=False, strip=False, widget=forms.TextInput(attrs={"list": "users"}))
    agent = forms.CharField(required=False, strip=False, widget=forms.TextInput(attrs={"list": "agents"}))
    run = forms.CharField(required=False, strip=False)
    since = MomentField(label="From (UTC)", required=False)
    until = MomentField(label="To (UTC)", required=False)
    token = forms.IntegerField(required=False, widget=forms.HiddenInput)


class Activity(SpacePage):
    title = "Activity"
    template_name = "commonplace/activity.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        filters = ActivityFilter(self.request.GET)
        wanted = given(cleaned(filters))
        found = (
            select_changes(self.actor, **wanted).defer("proposal").annotate(proposed=F("proposal__diffs__0"))
        )
        changes = paged(self.request, found.order_by("-pk"), CHANGES_PER_PAGE)
        samples, reverts = sample_diffs(changes.rows), reverted_by(self.actor.space, changes.rows)
        recent = tallies(self.actor.space)
        return super().get_context_data(
            filters=filters,
            wanted=wanted,
            revertible=wanted.keys() - {"until"},
            changes=changes,
            rows=[
                (change, _most_telling(change, samples.get(change.sequence, [])), str(change.uid) in reverts)
                for change in changes.rows
            ],
            users=sorted({row.username for row in recent}),
            agents=sorted({row.agent for row in recent} - {""}),
            periods={name: f"{timezone.now() - span:%Y-%m-%dT%H:%M}" for name, span in PERIODS.items()},
            **context,
        )


class ChangeDetail(SpacePage):
    title = "Change"
    section = "activity"
    template_name = "commonplace/change.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        change = find_change(self.actor, self.kwargs["id"])
        if change.status in UNDECIDED and self.actor.may(Role.CURATOR):
            context["proposal"] = proposal_of(change, whole=True)
        else:
            brief = "more" not in self.request.GET
            context |= _effect(change, change_diffs(change, DIFFS_AT_FIRST if brief else MOST_DIFFS))
            context["has_more"] = brief
        erasable = change.sequence is None and self.actor.may(
            Role.CURATOR
        )  # its facts have no page to do it on
        revert = reverted_by(self.actor.space, [change]).get(str(change.uid))
        return super().get_context_data(change=change, revert=revert, erasable=erasable, **context)


class RevertPage(SpacePage):
    """A GET shows what would happen, and a POST does it."""

    role = Role.CURATOR
    section = "activity"
    template_name = "commonplace/revert.html"

    def call(self) -> Call[curation.Reverted]:
        raise NotImplementedError

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        preview = self.call().preview(self.actor)
        effect = _effect(preview.change, preview.diffs) if preview.change else {}
        return super().get_context_data(preview=preview, **effect, **context)

    def on_revert(self) -> HttpResponse:
        outcome = self.call().run(self.actor.because(self.request.POST.get("reason")))
        self.report(outcome, _reverted(outcome))
        if skipped := outcome.result.skipped_count:
            messages.warning(
                self.request, f"{skipped:,} of the records had changed since, and stayed as they are."
            )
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


def _effect(change: Change, diffs: list[Diff]) -> dict[str, Any]:
    """The context of parts/effect.html."""
    total = sum(count for actions in change.counts.values() for count in actions.values())
    return {"diffs": diffs, "unlisted": max(0, total - len(diffs))}


def _most_telling(change: Any, samples: list[Diff]) -> Diff | None:
    """A fact says most, unless the change renamed, merged or deleted its entity."""
    if change.proposed:
        return Diff(**change.proposed)
    entities = [diff for diff in samples if diff.noun == "entity" and diff.action != "created"]
    return next(iter([*entities, *(diff for diff in samples if diff.noun == "observation"), *samples]), None)


def _reverted(outcome: Outcome[curation.Reverted]) -> str:
    count = outcome.result.changes
    return f"Reverted {count:,} change{'s' * (count != 1)}."
