"""A person's own captured conversations, and the facts that they keep from them.

Every space shows the same ones. The space in the address is only the first choice for where a fact goes.
"""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.functional import cached_property
from django.utils.html import format_html

from graph import distiller, search
from graph.access import Actor
from graph.admin.addresses import address
from graph.admin.diffs import counted
from graph.admin.fields import TEAM, DayField, EntityNameField, RepoFilterField, TextField
from graph.admin.pages import SpacePage, cleaned
from graph.admin.paging import ListPage, page_of
from graph.admin.wording import named, quoted
from graph.errors import InvalidInput, NotFound
from graph.kinds import episodes
from graph.models import Episode, ProposedFact, Role, Space
from graph.writes import Outcome
from graph.writes.memories import Remembered

MOST_HITS = 20
SHOWN_CHARACTERS = 10_000  # of each prompt and answer, but for the turn that the address names


class ConversationFilter(forms.Form):
    q = forms.CharField(label="Search", required=False)
    repo = RepoFilterField()
    day = DayField(required=False)

    def __init__(self, query: QueryDict, own: QuerySet[Episode]) -> None:
        super().__init__(query)
        names = sorted({*own.order_by().values_list("repo", flat=True).distinct(), query.get("repo", "")})
        repos = [(name, name) for name in names if name not in ("", TEAM)]
        self.fields["repo"].widget.choices = [("", "Any repository"), (TEAM, "No repository"), *repos]
        self.fields["day"].widget.attrs["aria-label"] = "Day"


class KeptFact(forms.Form):
    """What parts/keeping.html sends."""

    text = TextField(label="Fact")
    entity = EntityNameField(label="About", required=False)
    space = forms.CharField()
    for_team = forms.BooleanField(required=False)


class ConversationsPage(SpacePage):
    section = "conversations"

    @cached_property
    def own(self) -> QuerySet[Episode]:
        return episodes.episodes_of(self.actor)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            kept_for=max(settings.MEMORY_EPISODE_DAYS, 0),
            distiller=distiller.host(),
            count_proposed=distiller.proposed_facts(self.actor).count,
            **context,
        )

    @cached_property
    def destinations(self) -> list[Space]:
        """Where the person may keep a fact: the open space first, and their private one last."""
        writable = (each for each in self.actor.spaces() if each.role != Role.READER)
        return sorted(
            writable, key=lambda each: (bool(each.private_to_id), each != self.actor.space, each.slug)
        )

    def kept_fact(self) -> tuple[Actor, dict[str, Any]]:
        """The actor in the chosen space, and the arguments of a promotion."""
        sent = cleaned(KeptFact(self.request.POST))
        fact = {"text": sent["text"].strip(), "scope": "team" if sent["for_team"] else None}
        return self.actor.in_space(sent["space"]), fact | {"entity": sent["entity"]}

    def report_kept(self, space: Space, outcome: Outcome[Remembered]) -> None:
        [stored] = outcome.result.memories
        if outcome.status == "pending":
            self.announce(outcome.change, "")
            return
        done = "{} already has {}." if stored.duplicate else "{} now has {}."
        link = address("fact", space.slug, stored.observation.uid)
        said = done.format(quoted(space.slug), named(stored.observation))
        messages.success(self.request, format_html('{} <a href="{}">Open it</a>', said, link))


class Conversations(ListPage, ConversationsPage):
    """Lists them, or with `?q=` the passages that answer it."""

    title = "Conversations"
    template_name = "commonplace/conversations/list.html"

    @cached_property
    def filters(self) -> ConversationFilter:
        return ConversationFilter(self.request.GET, self.own)

    def get_queryset(self) -> Any:
        wanted = cleaned(self.filters)
        lookups = {"repo": wanted["repo"], "asked_at__date": wanted["day"]}
        shown = self.own.filter(**{name: value for name, value in lookups.items() if value is not None})
        return episodes.conversations(shown.none() if wanted["q"] else shown)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        if (wanted := cleaned(self.filters))["q"]:
            repo, day = wanted["repo"], wanted["day"] and wanted["day"].isoformat()
            found = search.recall(
                self.actor.in_repo(repo or ""),
                query=wanted["q"],
                kinds=["episode"],
                since=day,
                until=day,
                limit=MOST_HITS,
                max_tokens=None,
                count_reads=False,
            )
            context |= {
                "found": found,
                "hits": [hit for hit in found.hits if repo in (None, hit.observation.repo)],
            }
        return super().get_context_data(filters=self.filters, **context)

    def on_keep(self) -> None:
        actor, fact = self.kept_fact()
        episode_id = self.request.POST.get("episode", "")
        fact["entity"] = fact["entity"] or None
        self.report_kept(actor.space, episodes.promote(actor, episode_id=episode_id, **fact))


class Conversation(ListPage, ConversationsPage):
    """The one that `?id=` names. With `?turn=`, it opens at that episode."""

    title = "Conversation"
    template_name = "commonplace/conversations/detail.html"
    paginate_by = 20

    def get_queryset(self) -> QuerySet[Episode]:
        return self.own.filter(conversation=self.request.GET.get("id", ""))

    def page(self, rows: QuerySet[Episode], size: int) -> Page[Any]:
        uids, turn = list(rows.values_list("uid", flat=True)), self.request.GET.get("turn")
        if not uids:
            raise NotFound("You have no such conversation. It may have been erased, or have expired.")
        return page_of(
            self.request, rows, size, otherwise=uids.index(turn) // size + 1 if turn in uids else 1
        )

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(room=SHOWN_CHARACTERS, **context)

    def on_erase_turn(self) -> HttpResponse | None:
        return self._erased(episodes.erase(self.actor, ids=[self.request.POST.get("episode", "")]))

    def on_erase(self) -> HttpResponse | None:
        return self._erased(episodes.erase(self.actor, conversation=self.request.GET.get("id", "")))

    def _erased(self, count: int) -> HttpResponse | None:
        messages.success(self.request, f"Erased {counted(count, 'turn')}.")
        return None if self.object_list.exists() else redirect(self.url("conversations"))


class EraseConversations(ConversationsPage):
    title = "Erase all your conversations"
    template_name = "commonplace/conversations/erase.html"
    confirmation = "erase"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        conversations = self.own.order_by().values("conversation").distinct().count()
        return super().get_context_data(conversations=conversations, turns=self.own.count(), **context)

    def on_erase(self) -> HttpResponse:
        if self.request.POST.get("confirmation", "").strip() != self.confirmation:
            raise InvalidInput(f"Nothing was erased. Type “{self.confirmation}” to confirm.")
        messages.success(
            self.request, f"Erased {counted(episodes.erase(self.actor, everything=True), 'turn')}."
        )
        return redirect(self.url("conversations"))


class ProposedFacts(ListPage, ConversationsPage):
    title = "Conversations"
    template_name = "commonplace/conversations/proposed.html"
    paginate_by = 15

    def get_queryset(self) -> QuerySet[ProposedFact]:
        return distiller.proposed_facts(self.actor)

    def on_approve(self) -> None:
        actor, fact = self.kept_fact()
        proposal_id = self.request.POST.get("proposal", "")
        self.report_kept(actor.space, distiller.approve(actor, proposal_id=proposal_id, **fact))

    def on_reject(self) -> None:
        distiller.reject(self.actor, proposal_id=self.request.POST.get("proposal", ""))
        messages.success(self.request, "Rejected the proposed fact.")
