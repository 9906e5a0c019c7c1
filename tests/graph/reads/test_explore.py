import pytest

from graph import writes
from graph.errors import EntityNotFound
from graph.reads.explore import explore
from tests.fixtures import create, relate


def link(actor, *pairs):
    writes.create_relations(actor, relations=[{"from": a, "to": b, "relationType": "uses"} for a, b in pairs])


def distances(exploration):
    return {each.entity.name: each.distance for each in exploration.entities}


def test_depth_bounds_the_walk_in_both_directions(owner):
    link(owner, "ab", "cb", "cd", "de", "ba")

    assert distances(explore(owner, entity="b")) == {"b": 0, "a": 1, "c": 1}
    assert distances(explore(owner, entity="b", depth=2)) == {"b": 0, "a": 1, "c": 1, "d": 2}


def test_a_neighbour_shows_a_sample_and_its_count(owner):
    create(owner, "a", "one")
    create(owner, "b", "old", "new " * 500)
    relate(owner, "a", "uses", "b")

    centre, neighbour = explore(owner, entity="a").entities

    assert [each.text for each in centre.observations] == ["one"]
    assert neighbour.observation_count == 2
    assert neighbour.observations[0].text.endswith("…")


def test_a_large_entity_is_paged_to_the_end(owner):
    create(owner, "hub", *(f"fact {n}" for n in range(130)))
    link(owner, *(("hub", f"spoke {n}") for n in range(250)))

    pages = [explore(owner, entity="hub")]
    while pages[-1].next_offset:
        pages.append(explore(owner, entity="hub", offset=pages[-1].next_offset))

    assert len({each.text for page in pages for each in page.entities[0].observations}) == 130
    assert [each.target_name for page in pages for each in page.relations] == [
        f"spoke {n}" for n in range(250)
    ]
    assert (pages[0].relation_count, pages[0].truncated, pages[-1].truncated) == (250, True, False)


@pytest.mark.parametrize(
    ("to", "paths"), [("a", ["a"]), ("b", ["ab"]), ("d", ["abd", "acd"]), ("g", ["aefg"]), ("y", [])]
)
def test_only_the_shortest_paths_are_given(owner, to, paths):
    link(owner, "ab", "bd", "ca", "cd", "ae", "ef", "fd", "fg", "xy")

    found = explore(owner, entity="a", to=to)

    assert (["".join(path) for path in found.paths], found.truncated) == (paths, False)
    assert len(found.relations) == sum(len(path) - 1 for path in paths)


def test_a_mistyped_name_gets_a_suggestion_from_its_own_space_only(owner, stranger):
    create(owner, "ledger")

    with pytest.raises(EntityNotFound, match="Did you mean 'ledger'"):
        explore(owner, entity="ledgr")
    with pytest.raises(EntityNotFound, match=r"not found$"):
        explore(stranger, entity="ledgr")
