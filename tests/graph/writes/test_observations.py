import pytest

from graph import writes
from graph.errors import Conflict, EntityNotFound, Forbidden, NotFound
from tests.fixtures import create, facts, store


def edit(actor, uid, **fields):
    return writes.edit_observations(actor, edits=[{"id": uid, **fields}]).result[0]


def test_only_new_texts_are_added(owner):
    create(owner, "a", "one")

    outcome = writes.add_observations(owner, additions=[{"entity": "a", "texts": ["one", "two", "two"]}])

    assert outcome.result == [["two"]]
    assert facts(owner) == {"a": ["one", "two"]}


def test_a_missing_entity_fails_the_whole_call(owner):
    create(owner, "a")

    with pytest.raises(EntityNotFound):
        writes.add_observations(owner, additions=[{"entity": name, "texts": ["x"]} for name in "ab"])
    assert facts(owner) == {"a": []}


def test_deleting_by_text_reports_the_rest(owner):
    create(owner, "a", "one", "two")

    result = writes.delete_observations(owner, deletions=[{"entity": "a", "texts": ["one", "six"]}]).result

    assert (result.deleted, result.not_found[0].texts) == (1, ["six"])
    assert facts(owner) == {"a": ["two"]}


def test_a_memory_with_no_entity_goes_on_notes(owner):
    store(owner, None, "loose")

    assert facts(owner) == {"notes": ["loose"]}


def test_a_retry_gets_the_same_id(owner):
    assert store(owner, "a", "once") == store(owner, "a", "once")
    assert facts(owner) == {"a": ["once"]}


def test_replacing_retires_the_old_fact_and_history_keeps_it(owner):
    first = writes.remember(owner, memories=[{"entity": "ci", "text": "CI runs on Jenkins"}])
    old = first.result.memories[0].observation.uid

    new = store(owner, None, "CI runs on Buildkite", replaces=old)

    assert store(owner, None, "CI runs on Buildkite", replaces=old) == new
    assert facts(owner) == {"ci": ["CI runs on Buildkite"]}
    assert facts(owner, as_of=first.change.applied_at) == {"ci": ["CI runs on Jenkins"]}


def test_replacing_an_unknown_id_writes_nothing(owner):
    with pytest.raises(NotFound):
        store(owner, "ci", "CI runs on Buildkite", replaces="nonsense")
    assert facts(owner) == {}


def test_forget_cannot_reach_into_another_space(owner, stranger):
    uid = store(owner, "a", "ours")

    assert writes.forget(stranger, ids=[uid]).result.not_found == [uid]
    assert writes.forget(owner, ids=[uid]).result.deleted == [uid]


def test_an_edit_keeps_id_and_place(owner):
    uid = store(owner, "a", "one")
    store(owner, "a", "two")

    assert edit(owner, uid, text="uno").uid == uid
    assert facts(owner) == {"a": ["uno", "two"]}


def test_an_edit_may_not_make_a_duplicate(owner):
    uid = store(owner, "a", "one")
    store(owner, "b", "one")

    with pytest.raises(Conflict):
        edit(owner, uid, entity="b")


def test_new_wording_has_a_new_author_and_loses_its_verification(agent, curator):
    uid = store(agent, "a", "one")

    verified = edit(curator, uid, verified=True, pinned=True)
    reworded = edit(curator, uid, text="uno")

    assert (verified.author, verified.verified_by) == ("wanda via robot", "carol")
    assert (reworded.author, reworded.verified_by, reworded.pinned) == ("carol", "", True)


def test_an_agent_cannot_verify(agent):
    with pytest.raises(Forbidden):
        edit(agent, store(agent, "a", "one"), verified=True)
