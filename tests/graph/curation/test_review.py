import pytest

from graph import curation, writes
from graph.access import local_actor
from graph.errors import Conflict, EntityNotFound, Forbidden, InvalidInput, StaleVersion
from graph.models import Door, ObservationVersion
from graph.reads.history import change_diffs
from tests.fixtures import agent_of, configure, create, facts, store


@pytest.fixture(autouse=True)
def _review_is_on(owner):
    configure(owner, needs_review=True)


def test_approval_applies_it_under_its_authors_name_with_the_promised_id(agent, curator):
    promised = store(agent, "a", "one")
    [held] = curation.awaiting(curator)
    agent.token.delete()

    change = curation.approve(curator, held.uid)

    stored = ObservationVersion.objects.get()
    assert (stored.uid, stored.author) == (promised, "wanda via robot")
    assert (change.author, change.reviewer, change.status) == ("wanda via robot", "carol", "applied")
    assert not curation.awaiting(curator)


def test_a_reworded_text_is_the_curators_and_the_original_is_kept_nowhere(agent, curator):
    held = create(agent, "one", "one", "two").change

    change = curation.approve(curator, held.uid, texts={"one": "uno"})

    assert facts(curator) == {"one": ["uno", "two"]}
    authors = dict(ObservationVersion.objects.values_list("text", "author"))
    assert (authors, change.proposal) == ({"uno": "carol", "two": "wanda via robot"}, None)


def test_only_proposed_texts_can_be_reworded(agent, curator):
    held = create(agent, "a", "one").change

    with pytest.raises(InvalidInput):
        curation.approve(curator, held.uid, texts={"other": "uno"})


def test_a_rejected_change_stays_out_and_is_decided_once(agent, curator):
    held = create(agent, "a", "one").change

    assert curation.reject(curator, held.uid, reason="Not true").verdict == "Not true"

    with pytest.raises(Conflict, match="already rejected"):
        curation.approve(curator, held.uid)
    assert facts(curator) == {}


def test_a_delete_that_would_now_take_more_must_be_looked_at_again(agent, curator):
    create(curator, "a", "one")
    held = writes.delete_entities(agent, names=["a"]).change
    store(curator, "a", "added meanwhile")

    with pytest.raises(StaleVersion):
        curation.approve(curator, held.uid)

    assert facts(curator) == {"a": ["one", "added meanwhile"]}
    assert len(change_diffs(curation.awaiting(curator).get())) == 3
    curation.approve(curator, held.uid)
    assert facts(curator) == {}


def test_a_change_that_no_longer_applies_stays_pending(agent, curator):
    create(curator, "a")
    held = writes.add_observations(agent, additions=[{"entity": "a", "texts": ["one"]}]).change
    writes.delete_entities(curator, names=["a"])

    with pytest.raises(EntityNotFound):
        curation.approve(curator, held.uid)
    assert list(curation.awaiting(curator)) == [held]


def test_no_agent_approves_its_own_change(writer, curator):
    bot = agent_of(curator)
    held = create(bot, "a", "one").change

    for actor in (bot, writer, agent_of(curator, needs_review=True), local_actor(door=Door.MCP)):
        with pytest.raises(Forbidden):
            curation.approve(actor, held.uid)
    assert facts(curator) == {}
    curation.approve(agent_of(curator, "reviewer"), held.uid)
    assert facts(curator) == {"a": ["one"]}
