"""How a door runs a prepared write, so that all of them do the same with it."""

from dataclasses import replace
from typing import Any, TypeVar

from graph.access import Actor
from graph.errors import translating_errors
from graph.kinds.episodes import erasing
from graph.writes import across_spaces
from graph.writes.observations import forget
from graph.writes.operation import Call, Outcome

R = TypeVar("R")


def run(call: Call[R], actor: Actor, *, preview: bool = False) -> Outcome[R]:
    """In the spaces that hold its ids. `forget` also erases the actor's episodes among them."""
    outcome: Outcome[Any] = across_spaces.run(call, actor, preview=preview)
    if call.operation is not forget:
        return outcome
    with translating_errors():
        return replace(outcome, result=erasing.forget(actor, outcome.result, preview=preview))
