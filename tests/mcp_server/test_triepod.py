import pytest

from tests.fixtures import create, facts, relate


@pytest.fixture
def client(connect, owner):
    return connect(owner, "triepod", mode="legacy")


def test_it_lists_twelve_tools(client):
    assert len(client.tools()) == 12


def test_an_existing_entity_gets_the_new_observations(client, owner):
    create(owner, "queue", "old")
    queue = {"name": "queue", "entityType": "service", "observations": ["old", "new"]}
    assert client.call("create_entities", entities=[queue]) == {
        "entities": [{**queue, "observations": ["new"]}]
    }
    assert facts(owner) == {"queue": ["old", "new"]}


@pytest.mark.parametrize("tool", ["search_nodes", "search_with_relationships"])
def test_a_blank_query_is_refused_by_number(client, tool):
    error = client.error(tool, query="  ")
    assert (error["number"], error["data"]["parameter"]) == (-32021, "query")


def test_a_number_out_of_range_comes_back_with_the_range(client):
    error = client.error("search_with_relationships", query="x", maxEntities=101)
    assert error["number"] == -32022
    assert error["data"] == {"parameter": "maxEntities", "value": 101, "range": {"min": 1, "max": 100}}


def test_bad_arguments_and_unknown_tools_have_their_numbers(client):
    assert client.error("open_nodes")["number"] == -32602
    assert client.error("open_node")["number"] == -32601
    assert client.texts("open_node")[0].startswith(
        "MCP error -32602: Tool open_node not found. Did you mean open_nodes?"
    )


def test_search_caps_entities_and_the_relations_of_each(client, owner):
    for name in ("api one", "api two", "api three"):
        create(owner, name)
    for number in range(4):
        relate(owner, "api one", "calls", f"db {number}")
    relate(owner, "api one", "calls", "api two")
    found = client.call("search_with_relationships", query="api", maxEntities=2, maxRelationshipsPerEntity=2)
    assert [entity["name"] for entity in found["entities"]] == ["api one", "api two"]
    assert [relation["to"] for relation in found["relations"]] == ["db 0", "db 1", "api two"]
    assert found["metadata"] == {
        "totalEntitiesFound": 3,
        "relationshipsLimited": True,
        "backendUsed": "postgres",
    }
    assert not client.call("search_with_relationships", query="api")["metadata"]["relationshipsLimited"]


def test_a_huge_entity_leaves_room_for_the_others(client, owner):
    create(owner, "api one", *(f"{number} {'long ' * 200}" for number in range(200)))
    create(owner, "api two", "short")
    text, warning = client.texts("search_with_relationships", query="api")
    assert len(text) < 70_000
    assert '"short"' in text
    assert "201 observations" in warning


def test_the_summary_counts_only_its_own_space(client, owner, stranger):
    create(owner, "ledger")
    create(owner, "Ann", entity_type="person")
    relate(owner, "Ann", "owns", "nowhere")
    create(stranger, "hidden", entity_type="secret")
    assert client.call("get_graph_summary") == {
        "entityCount": 2,
        "relationCount": 1,
        "entityTypes": ["person", "service"],
    }


def test_status_shows_a_token_no_paths(connect, agent):
    status = connect(agent, "triepod").call("get_storage_status")
    assert (status["currentBackend"], status["connectionHealth"], status["filePath"]) == (
        "postgres",
        "healthy",
        "",
    )
