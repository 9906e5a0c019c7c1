import hashlib
import json

import pytest

from graph import curation, search
from tests.fixtures import configure, facts, store


@pytest.fixture
def client(connect, owner):
    return connect(owner, "mem0")


def texts(result):
    return [each["memory"] for each in result["results"]]


def test_the_profile_lists_the_bridges_four_tools(client):
    assert list(client.tools()) == ["add_memory", "search_memories", "get_memories", "delete_memory"]


def test_a_memory_is_added_listed_found_and_deleted_in_the_bridges_words(client):
    prefix, _, body = client.texts("add_memory", content="Likes tea", metadata={"topic": "food"})[
        0
    ].partition("\n")
    [added] = json.loads(body)["results"]
    assert (prefix, added["memory"], added["event"]) == ("Memory added successfully:", "Likes tea", "ADD")

    prefix, _, body = client.texts("get_memories")[0].partition("\n")
    [listed] = json.loads(body)
    assert prefix == "Retrieved 1 memories:"
    assert listed.pop("created_at").endswith("Z")
    assert listed == {
        "id": added["id"],
        "memory": "Likes tea",
        "hash": hashlib.md5(b"Likes tea").hexdigest(),
        "metadata": {"topic": "food"},
        "updated_at": None,
        "user_id": "default",
        "role": "user",
    }

    prefix, _, body = client.texts("search_memories", query="tea")[0].partition("\n")
    assert (prefix, texts(json.loads(body))) == ("Search results:", ["Likes tea"])

    assert client.texts("delete_memory", memory_id=added["id"])[0].startswith(
        "Memory deleted successfully:\n"
    )
    assert client.texts("get_memories") == ["Retrieved 0 memories:\n[]"]
    assert client.error("delete_memory", memory_id=added["id"])["name"] == "NOT_FOUND"


def test_one_users_search_never_returns_anothers(client, owner, embed):
    for number in range(30):
        client.call("add_memory", content=f"Drinks green tea number {number}", user_id="ann")
    client.call("add_memory", content="Rides a bicycle to work", user_id="bob")
    client.call("add_memory", content="Starts the day with an espresso", user_id="bob")
    store(owner, "bob", "A plain fact about green tea")
    embed()

    found = client.call("search_memories", query="What green tea or coffee does he drink?", user_id="bob")

    assert texts(found) == ["Starts the day with an espresso", "Rides a bicycle to work"]
    assert found["results"][0]["score"] > found["results"][1]["score"]
    assert texts(client.call("search_memories", query="green tea", user_id="Ann")) == []
    assert len(texts(client.call("get_memories", user_id="ann", limit=7))) == 7


def test_the_same_text_is_stored_once_for_each_user(client):
    first, again, other = (
        client.call("add_memory", content="Likes tea", user_id=user)["results"][0]
        for user in ("ann", "ann", "bob")
    )

    assert again == first | {"event": "NONE"}
    assert (other["event"], other["id"] != first["id"]) == ("ADD", True)


def test_default_user_id_counts_only_under_this_profile(connect, owner, monkeypatch):
    monkeypatch.setenv("DEFAULT_USER_ID", "ann")

    connect(owner, "mem0").call("add_memory", content="One")
    connect(owner, "all").call("add_memory", content="Two")

    assert facts(owner) == {"ann": ["One"], "default": ["Two"]}


def test_a_memory_is_found_by_recall_and_can_be_reverted(client, owner):
    client.call("add_memory", content="Allergic to walnuts", user_id="ann")

    [hit] = search.recall(owner, query="walnuts").hits
    assert (hit.observation.entity_name, hit.text) == ("ann", "Allergic to walnuts")
    curation.revert(owner, changes=[hit.observation.made_by.uid])
    assert texts(client.call("get_memories", user_id="ann")) == []


def test_another_space_sees_nothing_and_a_plain_fact_is_out_of_reach(client, connect, owner, stranger):
    [added] = client.call("add_memory", content="Likes tea")["results"]
    outside = connect(stranger, "mem0")

    assert texts(outside.call("search_memories", query="tea")) == texts(outside.call("get_memories")) == []
    assert outside.error("delete_memory", memory_id=added["id"])["name"] == "NOT_FOUND"
    assert client.error("delete_memory", memory_id=store(owner, "default", "A fact"))["name"] == "NOT_FOUND"


def test_a_reviewed_agents_memory_waits_for_a_curator(connect, agent, curator):
    configure(agent, needs_review=True)
    client = connect(agent, "mem0")

    held = client.call("add_memory", content="Likes tea")

    assert (held["status"], texts(client.call("get_memories"))) == ("pending", [])
    curation.approve(curator, held["change"])
    assert client.call("get_memories")["results"][0]["id"] == held["results"][0]["id"]


def test_a_held_delete_does_not_claim_to_be_done(client, connect, agent):
    [memory] = client.call("add_memory", content="Likes tea")["results"]
    configure(agent, needs_review=True)

    text, _warning = connect(agent, "mem0").texts("delete_memory", memory_id=memory["id"])

    assert text.startswith("Memory not deleted yet: the change is pending")
