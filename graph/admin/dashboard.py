from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from graph.access import spaces_of
from graph.admin.navigation import current_space
from graph.admin.pages import Page, SpacePage


class Home(Page):
    """Leads to the space that the user was last in."""

    title = "Welcome"
    template_name = "commonplace/no_space.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        space = current_space(request, list(spaces_of(self.user)))
        return redirect("admin:dashboard", space.slug) if space else self.show()


class Dashboard(SpacePage):
    title = "Dashboard"
    template_name = "commonplace/dashboard.html"
