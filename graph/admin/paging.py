from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

T = TypeVar("T")

PAGE_SIZE = 30
COUNTED_AHEAD = 1000  # counting all of a large list would cost more than showing it


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: list[T]
    number: int
    first: int
    last: int
    total: int
    has_next: bool
    total_is_floor: bool


def paged(
    request: HttpRequest,
    rows: QuerySet[Any],
    size: int = PAGE_SIZE,
    load: Callable[[QuerySet[Any]], list[Any]] = list,
) -> Paged[Any]:
    """The stretch of the rows that `?page=` asks for. Past the end, as after a delete, it is the last one."""
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 9 else 1
    enough = (number - 1) * size + COUNTED_AHEAD
    total = rows.order_by().values("pk")[: enough + 1].count()
    number = min(number, max(1, -(-total // size)))
    start = (number - 1) * size
    shown = load(rows[start : start + size]) if total else []
    end = start + len(shown)
    return Paged(shown, number, start + 1, end, min(total, enough), total > start + size, total > enough)
