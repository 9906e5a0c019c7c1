from django.urls import URLPattern, path

from graph.admin import dashboard, transfer
from graph.admin.pages import Page
from graph.admin.site import site
from graph.admin.team import accounts, members, people, spaces, tokens


def page(route: str, view: type[Page], name: str) -> URLPattern:
    return path(route, site.admin_view(view.as_view()), name=name)


def space_page(route: str, view: type[Page], name: str) -> URLPattern:
    return page(f"spaces/<slug:space>/{route}", view, name)


urlpatterns = [
    page("", dashboard.Home, "index"),
    space_page("", dashboard.Dashboard, "dashboard"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("join/<secret>/", accounts.Join.as_view(), name="join"),
    page("password/", accounts.Password, "password"),
    page("people/", people.People, "people"),
    page("spaces/", spaces.Spaces, "spaces"),
    space_page("import/", transfer.Import, "import"),
    space_page("export/", transfer.Export, "export"),
    space_page("members/", members.Members, "members"),
    space_page("settings/", spaces.Settings, "settings"),
    space_page("tokens/", tokens.Tokens, "tokens"),
]
