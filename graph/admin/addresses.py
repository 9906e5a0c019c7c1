from functools import lru_cache

from django.urls import reverse


@lru_cache(maxsize=4096)
def address(page: str, *args: object) -> str:
    """The path of a page. Cached, since a list has a hundred links and `reverse` is slow."""
    return reverse(f"admin:{page}", args=args)
