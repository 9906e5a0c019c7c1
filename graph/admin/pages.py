"""What every page is built on."""

from typing import Any, cast
from urllib.parse import unquote

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.generic import TemplateView

from graph.access import Actor, actor_for
from graph.admin.addresses import address
from graph.admin.navigation import LAST_SPACE
from graph.admin.submissions import handle_once, redirect_to_result, result_of
from graph.admin.wording import plain_message
from graph.errors import Forbidden, GraphError, InvalidInput, SpaceNotFound, translating_errors
from graph.limits import storable
from graph.models import Change, Door, Role, Status
from graph.writes import Outcome


class Page(TemplateView):
    """A page for a signed-in user.

    A POST with `action=rename` calls `on_rename()`, which returns a redirect, or None to go back. Sending
    the same form again only repeats that reply. A `GraphError` becomes a message after a POST, and a page
    with its status otherwise.
    """

    http_method_names = ["get", "head", "post", "options"]
    title = ""
    section = ""  # the sidebar link to mark, if it is not this page's own

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    @property
    def in_place(self) -> bool:
        """Whether htmx asks, to replace a part of a page."""
        return "HX-Request" in self.request.headers

    @cached_property
    def result(self) -> dict[str, Any]:
        """What the POST that led here gave to `show_result`."""
        return result_of(self.request)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        def respond() -> HttpResponseBase:
            _refuse_unstorable(request)
            self.authorize()
            return super(Page, self).dispatch(request, *args, **kwargs)

        try:
            with translating_errors():
                # A repeat is answered before `authorize`: the first try may have deleted the space.
                return handle_once(request, respond)
        except GraphError as error:
            if request.method == "POST" and not isinstance(error, Forbidden | SpaceNotFound):
                messages.error(request, self.explain(error))
                return self.back()
            context = {"title": error.status.phrase, "refusal": self.explain(error)}
            context |= admin.site.each_context(request)
            return TemplateResponse(request, "commonplace/refused.html", context, status=error.status)

    def explain(self, error: GraphError) -> str:
        """The error in a person's words."""
        actor: Actor | None = getattr(self, "actor", None)
        return plain_message(error, actor.space if actor else None)

    def authorize(self) -> None:
        """Raise a `GraphError` if the page is not for this user."""

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        own = self.request.resolver_match and self.request.resolver_match.url_name
        page = {"title": self.title, "section": self.section or own}
        return {**page, **super().get_context_data(**context), **admin.site.each_context(self.request)}

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        act = getattr(self, f"on_{request.POST.get('action')}", None)
        if act is None:
            raise InvalidInput("This page has no such action.")
        return act() or self.back()

    def show(self, **context: Any) -> HttpResponse:
        """Draw this page in answer to a POST that changed nothing, such as a form with errors."""
        return self.render_to_response(self.get_context_data(**context))

    def show_result(self, **result: Any) -> HttpResponse:
        """Redirect to this page, where `self.result` holds these JSON values for ten minutes."""
        return redirect_to_result(self.request, result)

    def back(self) -> HttpResponse:
        """To the `next` address of the form that was sent, or else to this page."""
        if self.in_place:
            return HttpResponse(headers={"HX-Refresh": "true"})
        return redirect(local_url(self.request.POST.get("next")) or self.request.get_full_path())


class SpacePage(Page):
    """A page of the space that its URL names, for those who have `role` there."""

    role = Role.READER
    actor: Actor

    def authorize(self) -> None:
        self.actor = actor_for(self.user, self.kwargs["space"], door=Door.ADMIN)
        if self.request.session.get(LAST_SPACE) != self.actor.space.slug:
            self.request.session[LAST_SPACE] = self.actor.space.slug
        self.actor.require(self.role)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        rights = {"may_write": self.actor.may(Role.WRITER), "may_curate": self.actor.may(Role.CURATOR)}
        return super().get_context_data(**rights | context)

    def url(self, page: str, *args: object) -> str:
        return address(page, self.actor.space.slug, *args)

    def report(self, outcome: Outcome[Any], done: str) -> None:
        """Say how a write went."""
        self.announce(outcome.change, done)

    def announce(self, change: Change | None, done: str) -> None:
        if change is None:
            messages.info(self.request, "There was nothing to change.")
        elif change.status == Status.PENDING:
            messages.warning(self.request, f"This waits for a curator's review. {change.verdict}")
        elif self.actor.may(Role.CURATOR):
            undo = self.url("revert", change.uid)
            messages.success(self.request, format_html('{} <a href="{}">Undo</a>', done, undo))
        else:
            messages.success(self.request, done)


def local_url(url: str | None) -> str | None:
    """The address, unless it leads off this server."""
    return url if url and url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else None


def cleaned(form: BaseForm) -> dict[str, Any]:
    """The data of a form that has no place of its own to show errors in."""
    if form.is_valid():
        return form.cleaned_data
    problems = (f"{field.label}: {error}" for field in form for error in field.errors)
    raise InvalidInput(" ".join([*map(str, form.non_field_errors()), *problems]))


def _refuse_unstorable(request: HttpRequest) -> None:
    try:
        storable(request.path + unquote(request.GET.urlencode()))
    except ValueError as error:
        raise InvalidInput(f"The address {error}.") from None
