"""Pagination that never counts all of a long list."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.functional import cached_property
from django.views.generic import ListView

from graph.admin.pages import SpacePage

COUNTED_AHEAD = 1000  # rows past the start of the page; counting 100,000 costs more than showing 30


class LookaheadPaginator(Paginator[Any]):
    """Counts only a little past page `number`. If `is_capped`, the list is longer than `total`."""

    def __init__(self, rows: QuerySet[Any], per_page: int, number: int) -> None:
        super().__init__(rows, per_page)
        self._rows = rows
        self._cap = (number - 1) * per_page + COUNTED_AHEAD

    @cached_property
    def count(self) -> int:
        rows = (
            self._rows if self._rows.query.group_by else self._rows.values("pk")
        )  # which would ungroup them
        return rows.order_by()[: self._cap + 1].count()

    @property
    def total(self) -> int:
        return min(self.count, self._cap)

    @property
    def is_capped(self) -> bool:
        return self.count > self._cap


def page_of(
    request: HttpRequest, rows: QuerySet[Any], size: int, parameter: str = "page", otherwise: int = 1
) -> Page[Any]:
    """The page that `?page=` asks for. A number past the end, as after a delete, gives the last page."""
    asked = request.GET.get(parameter, "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 9 else otherwise
    return LookaheadPaginator(rows, size, number).get_page(number)


class ListPage(ListView[Any], SpacePage):
    """Templates get what `load` returns as `object_list`, and include parts/pager.html."""

    paginate_by = 30

    @cached_property
    def object_list(self) -> Any:  # type: ignore[override]
        """`ListView` sets this only on a GET, but a refused POST draws the list too."""
        return self.get_queryset()

    def load(self, rows: QuerySet[Any]) -> list[Any]:
        """Turn one page of the queryset into what the template shows."""
        return list(rows)

    def page(self, rows: QuerySet[Any], size: int) -> Page[Any]:
        return page_of(self.request, rows, size)

    def rows_on(self, page: Page[Any]) -> Any:
        return page.object_list

    def paginate_queryset(self, queryset: Any, page_size: int) -> tuple[Any, Page[Any], list[Any], bool]:
        page = self.page(queryset, page_size)
        return page.paginator, page, self.load(self.rows_on(page)), page.has_other_pages()
