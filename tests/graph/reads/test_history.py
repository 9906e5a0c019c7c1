import pytest

from graph import writes
from graph.errors import NotFound
from graph.models import ObservationVersion
from graph.reads.history import change_diffs, find_change, select_changes, timeline, versions_of
from tests.fixtures import agent_of, configure, create, relate, store


def test_a_timeline_tells_an_entitys_story_newest_first(owner):
    entity = create(owner, "a").result.created[0].entity.uid
    create(owner, "b", "not about a")
    fact = store(owner, "a", "one")
    relate(owner, "b", "uses", "a")
    writes.edit_observations(owner, edits=[{"id": fact, "entity": "b"}])

    events = timeline(owner, entity=entity)

    assert [(diff.noun, diff.action) for event in events for diff in event.diffs] == [
        ("observation", "edited"),
        ("relation", "created"),
        ("observation", "created"),
        ("entity", "created"),
    ]
    assert events[0].diffs[0].fields == [("entity", "a", "b")]
    assert timeline(owner, entity=entity, limit=1, before=events[1].change.sequence) == [events[2]]


def test_a_deleted_record_keeps_its_versions(owner, stranger):
    fact = store(owner, "a", "one")
    writes.edit_observations(owner, edits=[{"id": fact, "text": "uno"}])
    writes.forget(owner, ids=[fact])

    versions = versions_of(owner, ObservationVersion, fact)

    assert [(each.text, each.retired_by.operation) for each in versions] == [
        ("one", "edit_observations"),
        ("uno", "forget"),
    ]
    assert not versions_of(stranger, ObservationVersion, fact)


def test_a_pending_change_is_seen_by_curators_and_its_author_alone(agent, writer, curator, reader, stranger):
    configure(agent, needs_review=True)
    held = create(agent, "a", "one").change

    for actor in (agent, writer, curator):
        assert [diff.noun for diff in change_diffs(find_change(actor, held.uid))] == ["entity", "observation"]
    for actor in (reader, stranger, agent_of(writer, "another")):
        with pytest.raises(NotFound):
            find_change(actor, held.uid)


def test_changes_are_selected_by_agent_run_and_time(writer):
    first = create(agent_of(writer, "one", run="monday"), "a").change
    second = create(agent_of(writer, "two", run="monday"), "b").change

    assert list(select_changes(writer, agent="one")) == [first]
    assert list(select_changes(writer, run="monday", since=second.applied_at)) == [second]
    assert list(select_changes(writer, run="monday", until=first.applied_at)) == [first]
