import pytest

from graph import curation, writes
from graph.errors import Conflict, Forbidden, InvalidInput, NotFound
from graph.models import Passage
from graph.writes import draft
from tests.fixtures import agent_of, configure, create, facts, relate, store, triples


def undo(actor, *outcomes):
    return curation.revert(actor, changes=[outcome.change.uid for outcome in outcomes])


def skipped(outcome):
    return [(each.label, each.why) for each in outcome.result.skipped]


def test_a_deleted_entity_comes_back_whole_and_in_its_place(owner):
    create(owner, "a", "one", "two")
    create(owner, "b")
    relate(owner, "b", "uses", "a")
    deletion = writes.delete_entities(owner, names=["a"])

    undo(owner, deletion)

    assert list(facts(owner).items()) == [("a", ["one", "two"]), ("b", [])]
    assert triples(owner) == [("b", "uses", "a")]
    assert facts(owner, as_of=deletion.change.applied_at) == {"b": []}


def test_a_large_change_is_reverted_in_several_statements(owner, monkeypatch):
    monkeypatch.setattr(draft, "ROWS_PER_STATEMENT", 2)

    undo(owner, create(owner, "a", *"vwxyz"))

    assert facts(owner) == {}
    assert not Passage.objects.live().exists()


def test_a_revert_can_be_reverted_and_is_not_done_twice(owner):
    creation = create(owner, "a", "one")
    first = undo(owner, creation)
    second = undo(owner, creation)

    undo(owner, first)

    assert (second.change, second.result.skipped) == (None, [])
    assert facts(owner) == {"a": ["one"]}


def test_an_agents_run_is_undone_and_what_others_did_since_is_kept_and_listed(writer, curator):
    create(writer, "old", "was here first")
    rogue = agent_of(writer, "rogue", run="night")
    junk = store(rogue, "junk", "nonsense")
    writes.edit_observations(rogue, edits=[{"id": junk, "text": "more nonsense"}])
    mended = store(rogue, "shared", "port is 80")
    writes.delete_entities(rogue, names=["old"])
    writes.edit_observations(curator, edits=[{"id": mended, "text": "port is 8080"}])

    preview = curation.revert_activity.preview(curator, run="night")
    assert "junk" in facts(curator)
    outcome = curation.revert_activity(curator, run="night")

    assert facts(curator) == {"old": ["was here first"], "shared": ["port is 8080"]}
    assert skipped(outcome) == [
        ("shared", "It has other observations."),
        ("port is 8080", "It was changed since."),
    ]
    assert (preview.result, preview.change.counts) == (outcome.result, outcome.change.counts)


def test_what_an_agent_deleted_of_others_returns_even_on_the_agents_own_entity(agent, curator):
    create(agent, "a", "the agent's")
    store(curator, "a", "the curator's")
    writes.delete_entities(agent, names=["a"])

    curation.revert_activity(curator, token=agent.token.pk)

    assert facts(curator) == {"a": ["the curator's"]}


def test_what_would_collide_is_skipped(owner):
    create(owner, "a", "one")
    fact = store(owner, "b", "two")
    deletions = writes.delete_entities(owner, names=["a"]), writes.forget(owner, ids=[fact])
    create(owner, "a", "new")
    store(owner, "b", "two")

    outcome = undo(owner, *deletions)

    assert facts(owner) == {"b": ["two"], "a": ["new"]}
    assert skipped(outcome) == [
        ("a", "Another entity has its name now."),
        ("one", "Its entity no longer exists."),
        ("two", "The same was stored again since."),
    ]


def test_a_restored_entity_adopts_the_relations_that_named_it_meanwhile(owner):
    create(owner, "a", "one")
    deletion = writes.delete_entities(owner, names=["a"])
    relate(owner, "b", "uses", "a")

    undo(owner, deletion)

    assert (facts(owner), triples(owner)) == ({"a": ["one"]}, [("b", "uses", "a")])


def test_only_a_curator_reverts_and_only_applied_changes_of_the_space(agent, writer, curator, stranger):
    applied = create(writer, "a")
    configure(agent, needs_review=True)

    with pytest.raises(Forbidden):
        undo(writer, applied)
    with pytest.raises(NotFound):
        undo(stranger, applied)
    with pytest.raises(Conflict, match="pending"):
        undo(curator, create(agent, "b"))
    with pytest.raises(InvalidInput, match="whose"):
        curation.revert_activity(curator)
