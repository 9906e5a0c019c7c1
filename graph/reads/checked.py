from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from graph.errors import translating_errors
from graph.inputs import arguments_model

P = ParamSpec("P")
R = TypeVar("R")


def checked(read: Callable[P, R]) -> Callable[P, R]:
    """Validate a function's keyword arguments by their annotations, and raise only `GraphError`s."""
    model = cache(lambda: arguments_model(read))

    @wraps(read)
    def validated(*args: P.args, **kwargs: P.kwargs) -> R:
        with translating_errors():
            arguments: Any = dict(model().model_validate(kwargs))
            return read(*args, **arguments)

    return validated
