"""Lists of observations, which the pages call facts, and the actions on ticked ones."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.paginator import Page
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.functional import cached_property

from graph import curation, writes
from graph.access import Actor
from graph.admin.diffs import counted
from graph.admin.fields import DayField, EntityNameField, RepoField, RepoFilterForm, TagsField, given
from graph.admin.pages import SpacePage, cleaned, local_url
from graph.admin.paging import ListPage
from graph.admin.repos import folded_notice
from graph.admin.wording import named, quoted
from graph.errors import InvalidInput
from graph.inputs import Edit
from graph.models import Kind, ObservationVersion, Role
from graph.queries.filters import Filters
from graph.queries.snapshot import Snapshot
from graph.reads import use
from graph.reads.browse import find_facts
from graph.reads.excerpts import excerpts
from graph.search import cited_code, updates
from graph.writes import Outcome

ROW_TOKENS = 200
FLAGS = {
    "": "All",
    "pinned": "Pinned",
    "verified": "Verified",
    "disputed": "Disputed",
    "overdue": "Overdue",
    "credential": "Possible credentials",
    "outdated": "May be outdated",
    "code_changed": "Code changed",
    "never_recalled": "Never recalled",
    "recalled_unverified": "Much recalled, unverified",
}
ORDERS = {"newest": "Newest first", "oldest": "Oldest first", "most_recalled": "Most recalled first"}


class FactFilter(RepoFilterForm):
    q = forms.CharField(label="Search", required=False)
    flag = forms.ChoiceField(choices=FLAGS.items(), required=False)
    kind = forms.ChoiceField(
        choices=[("", "Any kind"), *Kind.choices], required=False, widget=forms.Select({"aria-label": "Kind"})
    )
    tag = forms.CharField(required=False, strip=False)
    order = forms.ChoiceField(
        choices=ORDERS.items(), required=False, widget=forms.Select({"aria-label": "Order"})
    )


class BulkInputs(forms.Form):
    entity = EntityNameField(required=False)
    tags = TagsField(required=False)
    review_by = DayField(required=False)
    repo = RepoField()


def mark_doubts(actor: Actor, facts: list[ObservationVersion]) -> None:
    """Set `outdated_by` and `code_changed`, as `recall` would."""
    updates.mark(Snapshot.of(actor), facts)
    cited_code.mark(actor, facts)


def fact_rows(actor: Actor, rows: QuerySet[ObservationVersion]) -> list[ObservationVersion]:
    """The facts as parts/fact.html shows them: shortened, marked, and with their entities' names."""
    facts = excerpts(rows, ROW_TOKENS)
    mark_doubts(actor, facts)
    names = Snapshot.of(actor).names_of({fact.entity_id for fact in facts})
    for fact in facts:
        fact.entity_name = names.get(fact.entity_id, "")
    return facts


@transaction.atomic
def confirm_edited(actor: Actor, edits: list[Any]) -> Outcome[Any]:
    """Confirm facts as these edits leave them. An edit that changes nothing still checks the version."""
    edited = writes.edit_observations(actor, edits=edits)
    return edited if edited.status == "pending" else writes.confirm(actor, ids=[each["id"] for each in edits])


class FactList(ListPage):
    """A page that includes parts/facts.html."""

    context_object_name = "facts"

    @cached_property
    def filters(self) -> FactFilter:
        return FactFilter(self.request.GET, self.actor.space)

    def get_queryset(self) -> QuerySet[ObservationVersion]:
        wanted = given(cleaned(self.filters)) | {"repo": self.filters.cleaned_data["repo"]}
        return find_facts(self.actor, query=wanted.pop("q", ""), **wanted)

    def rows_on(self, page: Page[Any]) -> QuerySet[ObservationVersion]:
        end = page.number * page.paginator.per_page
        return use.leading(self.object_list, end)[end - page.paginator.per_page :]

    def load(self, rows: QuerySet[ObservationVersion]) -> list[ObservationVersion]:
        return fact_rows(self.actor, rows)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            filters=self.filters,
            flags=FLAGS,
            filtered=bool({*self.filters.changed_data} - {"order"}),
            order=ORDERS[cleaned(self.filters)["order"] or "newest"],
            **context,
        )

    def hint(self) -> str:
        """For an empty list: the tags that are near the one asked for."""
        tag = cleaned(self.filters)["tag"]
        return " ".join(Filters(tags=[tag]).faults(Snapshot.of(self.actor))) if tag else ""


class Facts(FactList):
    """It also takes the actions on ticked facts, from whichever page lists them."""

    title = "Facts"
    template_name = "commonplace/facts.html"

    def on_verify(self) -> None:
        self._edit("Verified {}.", verified=True)

    def on_confirm(self) -> None:
        targets = self._ticked()
        outcome = confirm_edited(self.actor, targets)
        self.report(outcome, f"Confirmed {_listed(list(_live(self.actor, targets)))}.")

    def on_pin(self) -> None:
        self._edit("Pinned {}.", pinned=True)

    def on_move(self) -> None:
        entity = self._input("entity", "Name the entity to move them to.")
        self._edit("Moved {} to {entity}.", entity=entity)

    def on_label(self) -> None:
        self._give_to(self._input("repo", "Name the repository to move them to."))

    def on_unlabel(self) -> None:
        self._give_to("")

    def on_schedule(self) -> None:
        day = self._input("review_by", "Pick the date to review them by.")
        self._edit(f"Set the review date of {{}} to {day.day} {day:%b %Y}.", review_by=day)

    def on_unschedule(self) -> None:
        self._edit("Removed the review date of {}.", review_by=None)

    def on_tag(self) -> None:
        targets, added = self._ticked(), self._input("tags", "Type the tags to add.")
        tags = dict(_live(self.actor, targets).values_list("uid", "tags"))
        self._apply("Tagged {}.", [{**each, "tags": [*tags.get(each["id"], []), *added]} for each in targets])

    def on_delete(self) -> HttpResponse:
        """Deletes nothing yet: `DeleteFacts` asks first."""
        ids = [target["id"] for target in self._ticked()]
        query = urlencode({"id": ids, "next": self.request.POST.get("next", "")}, doseq=True)
        return redirect(f"{self.url('delete_facts')}?{query}")

    def _give_to(self, repo: str) -> None:
        outcome = curation.move_observations(self.actor, targets=self._ticked(), to=repo)
        moved = counted(outcome.result.moved + outcome.result.folded, "fact")
        place = quoted(self.actor.space.repo_meant(repo)) if repo else "the whole team"
        self.report(outcome, f"Moved {moved} to {place}.{folded_notice(outcome.result)}")

    def _edit(self, done: str, **fields: Any) -> None:
        self._apply(done, [target | fields for target in self._ticked()])

    def _apply(self, done: str, edits: list[Any]) -> None:
        """In `done`, {} stands for the facts that changed."""
        outcome = writes.edit_observations(self.actor, edits=edits)
        changed = [
            fact for fact, edit in zip(outcome.result, edits, strict=True) if fact.number != edit["version"]
        ]
        self.report(outcome, done.format(_listed(changed), entity=quoted(edits[0].get("entity", ""))))

    def _ticked(self) -> list[Any]:
        self.actor.require(Role.WRITER)
        return _targets(self.request.POST)

    def _input(self, name: str, if_missing: str) -> Any:
        self.actor.require(Role.WRITER)
        if value := cleaned(BulkInputs({name: self.request.POST.get(name)}))[name]:
            return value
        raise InvalidInput(if_missing)


class DeleteFacts(SpacePage):
    """Shows the ticked facts as they are now, and deletes exactly those versions."""

    title = "Delete facts"
    section = "facts"
    role = Role.WRITER
    template_name = "commonplace/delete_facts.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        live = _live(self.actor, [{"id": uid} for uid in self.request.GET.getlist("id")])
        origin = local_url(self.request.GET.get("next")) or self.url("facts")
        return super().get_context_data(facts=fact_rows(self.actor, live), next=origin, **context)

    def on_delete(self) -> None:
        targets = _targets(self.request.POST)
        done = f"Deleted {_listed(list(_live(self.actor, targets)))}."
        self.report(writes.delete_observations_by_id(self.actor, targets=targets), done)


def _targets(sent: QueryDict) -> list[Any]:
    """Each ticked box holds a fact's version and id."""
    ticked = (value.partition(":") for value in sent.getlist("fact"))
    if targets := [dict(Edit.model_validate({"id": uid, "version": number})) for number, _, uid in ticked]:
        return targets
    raise InvalidInput("Tick the facts first.")


def _live(actor: Actor, targets: list[Any]) -> QuerySet[ObservationVersion]:
    ids = [target["id"] for target in targets]
    return Snapshot.of(actor).observations().filter(uid__in=ids).order_by("-identity_id")


def _listed(facts: list[ObservationVersion]) -> str:
    return named(facts[0]) if len(facts) == 1 else counted(len(facts), "fact")
