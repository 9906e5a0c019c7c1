"""Who changed what."""

from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import F, Func, JSONField, QuerySet, Value
from django.utils import timezone
from django.utils.functional import cached_property

from graph.admin.diffs import unlisted
from graph.admin.fields import MomentField, UntilField, given
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import ListPage
from graph.admin.review import proposal_of
from graph.curation.review import UNDECIDED
from graph.models import Change, Role
from graph.queries.diffs import MOST_DIFFS, Diff
from graph.queries.revert_status import PARTLY, WHOLLY, RevertStatus, revert_status, revert_statuses
from graph.reads.activity import sample_diffs, tallies
from graph.reads.history import change_diffs, find_change, select_changes

PERIODS = {"Last hour": timedelta(hours=1), "Last day": timedelta(days=1), "Last week": timedelta(weeks=1)}
DIFFS_AT_FIRST = 15  # of facts, of entities and of relations


class ActivityFilter(forms.Form):
    user = forms.CharField(required=False, strip=False, widget=forms.TextInput(attrs={"list": "users"}))
    agent = forms.CharField(required=False, strip=False, widget=forms.TextInput(attrs={"list": "agents"}))
    run = forms.CharField(required=False, strip=False)
    since = MomentField(label="From (UTC)", required=False)
    until = UntilField(label="To (UTC)", required=False)
    token = forms.IntegerField(required=False, widget=forms.HiddenInput)


class Activity(ListPage):
    title = "Activity"
    template_name = "commonplace/activity.html"
    paginate_by = 20
    context_object_name = "rows"

    @cached_property
    def filters(self) -> ActivityFilter:
        return ActivityFilter(self.request.GET)

    def get_queryset(self) -> QuerySet[Change]:
        return select_changes(self.actor, **given(cleaned(self.filters))).order_by("-pk")

    def load(self, rows: QuerySet[Change]) -> list[tuple[Change, Diff | None, RevertStatus | None]]:
        """Each change, with one diff as its sample, and how far it is reverted."""
        changes = _with_proposed_samples(rows)
        samples = sample_diffs(changes)
        reverts = revert_statuses(self.actor.space, [change.sequence for change in changes])
        return [
            (
                change,
                _most_telling(samples.get(change.sequence, change.proposed)),
                reverts.get(str(change.uid)),
            )
            for change in changes
        ]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        wanted, recent = given(cleaned(self.filters)), tallies(self.actor.space)
        return super().get_context_data(
            filters=self.filters,
            wanted=wanted,
            revertible=wanted.keys() - {"until"},
            undecided=UNDECIDED,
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
            diffs = change_diffs(change, DIFFS_AT_FIRST if brief else MOST_DIFFS)
            context |= {"diffs": diffs, "unlisted": unlisted(change, diffs), "has_more": brief}
        context["undid"] = [
            ("Undid", change.details.get(WHOLLY)),
            ("Partly undid", change.details.get(PARTLY)),
        ]
        # A fact that was only proposed has no page of its own to erase it from.
        erasable = change.sequence is None and self.actor.may(Role.CURATOR)
        return super().get_context_data(
            change=change, reverted=revert_status(change), erasable=erasable, **context
        )


def _with_proposed_samples(changes: QuerySet[Change]) -> list[Any]:
    """A proposal may be megabytes long, so only its first diff and its first fact are read."""
    first_fact = Func(
        "proposal",
        Value('$.diffs[*] ? (@.noun == "observation")'),
        function="jsonb_path_query_first",
        output_field=JSONField(),
    )
    rows: list[Any] = list(changes.defer("proposal").annotate(first=F("proposal__diffs__0"), fact=first_fact))
    for row in rows:
        row.proposed = [Diff(**diff) for diff in (row.first, row.fact) if diff]
    return rows


def _most_telling(samples: list[Diff]) -> Diff | None:
    """A fact says most, unless the change renamed, merged or deleted its entity."""
    entities = [diff for diff in samples if diff.noun == "entity" and diff.action != "created"]
    return next(iter([*entities, *(diff for diff in samples if diff.noun == "observation"), *samples]), None)
