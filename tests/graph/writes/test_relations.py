import pytest

from graph import writes
from graph.errors import Conflict, RelationNotFound
from tests.fixtures import relate, triples

KEY = {"from": "a", "to": "b", "relationType": "uses"}


def test_a_plain_duplicate_changes_nothing(owner):
    relate(owner, "a", "uses", "b")

    assert relate(owner, "a", "uses", "b").change is None


def test_restating_a_weighted_relation_reinforces_it(owner):
    [first] = relate(owner, "a", "uses", "b", confidence=0.8).result.created

    [second] = relate(owner, "a", "uses", "b").result.updated

    assert (second.uid, second.confidence) == (first.uid, 0.8)
    assert second.reinforced_at > first.reinforced_at


def test_an_update_keeps_the_weights_that_it_does_not_name(owner):
    with pytest.raises(RelationNotFound):
        writes.update_relation(owner, relation=KEY)
    relate(owner, "a", "uses", "b", confidence=0.8)

    updated = writes.update_relation(owner, relation={**KEY, "strength": 0.5}).result

    assert (updated.strength, updated.confidence) == (0.5, 0.8)


def test_retyping_may_not_make_a_duplicate(owner):
    relate(owner, "a", "uses", "b")
    [other] = relate(owner, "a", "calls", "b").result.created

    with pytest.raises(Conflict):
        writes.edit_relations(owner, edits=[{"id": other.uid, "relation_type": "uses"}])


def test_delete_matches_direction_and_type(owner):
    relate(owner, "a", "uses", "b")
    relate(owner, "b", "uses", "a")

    result = writes.delete_relations(owner, relations=[KEY, {**KEY, "relationType": "calls"}]).result

    assert (result.deleted, len(result.not_found)) == (1, 1)
    assert triples(owner) == [("b", "uses", "a")]
