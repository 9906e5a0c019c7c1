from django.urls import URLPattern, path

from graph.admin import dashboard
from graph.admin.pages import Page
from graph.admin.site import site


def page(route: str, view: type[Page], name: str) -> URLPattern:
    return path(route, site.admin_view(view.as_view()), name=name)


def space_page(route: str, view: type[Page], name: str) -> URLPattern:
    return page(f"spaces/<slug:space>/{route}", view, name)


urlpatterns = [
    page("", dashboard.Home, "index"),
    space_page("", dashboard.Dashboard, "dashboard"),
]
