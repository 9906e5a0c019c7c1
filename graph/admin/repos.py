"""A space's repositories, and renaming or merging their labels."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.functional import cached_property

from graph import curation
from graph.admin.diffs import counted
from graph.admin.fields import TEAM, RepoField
from graph.admin.pages import SpacePage, cleaned
from graph.admin.wording import quoted
from graph.errors import Conflict, NotFound
from graph.models import Role
from graph.queries.snapshot import Snapshot
from graph.reads.totals import totals_of


class Repositories(SpacePage):
    title = "Repositories"
    template_name = "commonplace/repos.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        repos = curation.repositories(self.actor)
        team_facts = totals_of(Snapshot.of(self.actor)).observations - sum(
            each.observations for each in repos
        )
        return super().get_context_data(repos=repos, team=TEAM, team_facts=team_facts, **context)


class NewName(forms.Form):
    to = RepoField(
        label="New name",
        required=True,
        help_text="To merge two repositories, give the other one's name.",
        widget=forms.TextInput({"list": "repo-names", "autocomplete": "off"}),
    )


class Confirmation(NewName):
    merges = forms.BooleanField(required=False)  # what the preview said


class RenameRepo(SpacePage):
    """Previews giving the repository `?repo=` the name `?to=`."""

    title = "Rename or merge a repository"
    role = Role.CURATOR
    section = "repos"
    template_name = "commonplace/rename_repo.html"

    @cached_property
    def repos(self) -> dict[str, curation.Repository]:
        return {each.name: each for each in curation.repositories(self.actor)}

    @property
    def repo(self) -> curation.Repository:
        name = self.request.GET.get("repo", "")
        if name not in self.repos:
            raise NotFound(f"No fact has the repository {quoted(name)}. It may have been renamed.")
        return self.repos[name]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = NewName(self.request.GET if "to" in self.request.GET else None)
        if form.is_valid():
            to = form.cleaned_data["to"]
            if to == self.repo.name:
                form.add_error("to", "That is its name already.")
            else:
                context |= {"to": self._meant(to), "other": self.repos.get(self._meant(to))}
        return super().get_context_data(repo=self.repo, form=form, **context)

    def on_rename(self) -> HttpResponse:
        sent = cleaned(Confirmation(self.request.POST))
        old, new = self.repo.name, self._meant(sent["to"])
        if sent["merges"] != (new in self.repos):
            raise Conflict(f"Nothing was changed: {quoted(new)} has changed since the preview. Look again.")
        outcome = curation.rename_repo(self.actor, repo=old, to=new)
        done = "Merged {} into {}." if sent["merges"] else "Renamed {} to {}."
        self.report(outcome, done.format(quoted(old), quoted(new)) + folded_notice(outcome.result))
        return redirect(self.url("repos"))

    def _meant(self, name: str) -> str:
        """Another repository's former name leads to that one. This one may take its own back."""
        return name if name in self.repo.former_names else self.actor.space.repo_meant(name)


def folded_notice(moved: curation.Moved) -> str:
    return f" Folded {counted(moved.folded, 'duplicate')}." if moved.folded else ""
