from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, URLResolver
from unfold.sites import UnfoldAdminSite

from graph.admin.navigation import navigation


class MemoryAdminSite(UnfoldAdminSite):  # type: ignore[misc]
    """Open to every user, staff or not: what each may see and do comes from their role in a space."""

    logout_template = "commonplace/signed_out.html"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context: dict[str, Any] = super().each_context(request)
        return context | navigation(request) if self.has_permission(request) else context

    def get_urls(self) -> list[URLPattern | URLResolver]:
        from graph.admin.urls import urlpatterns  # its pages import this module

        return [*urlpatterns, *(url for url in super().get_urls() if getattr(url, "name", "") == "logout")]


site = MemoryAdminSite()
