from functools import partial

import pytest

from graph.errors import Conflict
from graph.models import Change
from tests.fixtures import at_once, create, facts, store

pytestmark = pytest.mark.django_db(transaction=True)


def test_parallel_writes_are_all_stored_in_one_order(owner):
    texts = [f"fact {n}" for n in range(20)]

    at_once(*(partial(store, owner, "billing-api", text) for text in texts))

    assert sorted(facts(owner)["billing-api"]) == sorted(texts)
    assert list(Change.objects.order_by("sequence")) == list(Change.objects.order_by("applied_at"))


def test_racing_duplicates_make_one_row_and_all_get_its_id(owner):
    ids = at_once(*[partial(store, owner, "deploys", "Deploys freeze on Fridays")] * 8)

    assert len(set(ids)) == 1
    assert facts(owner) == {"deploys": ["Deploys freeze on Fridays"]}


def test_of_two_replacements_one_wins_and_the_other_is_told(owner):
    old = store(owner, "db", "pool size is 10")

    results = at_once(*(partial(store, owner, "db", f"pool size is {n}", replaces=old) for n in (20, 30)))

    [conflict] = [result for result in results if isinstance(result, Conflict)]
    assert conflict.data["replaced_by"] in results
    assert len(facts(owner)["db"]) == 1


def test_interleaved_writes_stay_in_their_spaces(owner, stranger):
    def write(actor):
        for n in range(25):
            create(actor, "shared name", f"{actor.space.slug} {n}")

    at_once(partial(write, owner), partial(write, stranger))

    for actor in (owner, stranger):
        assert facts(actor) == {"shared name": [f"{actor.space.slug} {n}" for n in range(25)]}
