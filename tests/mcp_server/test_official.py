import json

import pytest

from tests.fixtures import configure, create, facts, relate, triples

LEDGER = {"name": "ledger", "entityType": "service", "observations": ["retries three times"]}
CHECKOUT = {"name": "checkout", "entityType": "service", "observations": []}
DEPENDS = {"from": "checkout", "to": "ledger", "relationType": "depends_on"}


@pytest.fixture
def client(connect, owner):
    return connect(owner, "official")


@pytest.fixture
def shop(client):
    client.call("create_entities", entities=[LEDGER, CHECKOUT])
    client.call("create_relations", relations=[DEPENDS])


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_writes_wrap_their_result_and_keep_the_bare_array_as_text(connect, owner, mode):
    client = connect(owner, mode=mode)
    added = [{"entityName": "ledger", "addedObservations": ["new"]}]
    additions = [{"entityName": "ledger", "contents": ["retries three times", "new", "new"]}]
    for tool, arguments, key, expected in [
        ("create_entities", {"entities": [LEDGER, CHECKOUT]}, "entities", [LEDGER, CHECKOUT]),
        ("create_relations", {"relations": [DEPENDS]}, "relations", [DEPENDS]),
        ("add_observations", {"observations": additions}, "results", added),
    ]:
        result = client.result(tool, **arguments)
        assert result.structured_content == {key: expected}
        assert [block.text for block in result.content] == [json.dumps(expected, indent=2)]


def test_reads_carry_the_same_graph_as_text_and_structure(client, shop):
    result = client.result("read_graph", random_string="ignored")
    assert result.structured_content == {"entities": [LEDGER, CHECKOUT], "relations": [DEPENDS]}
    assert [json.loads(block.text) for block in result.content] == [result.structured_content]


def test_a_call_needs_no_arguments_object(client, shop):
    assert client.call_tool("read_graph").structured_content["relations"] == [DEPENDS]


def test_an_existing_entity_is_skipped_and_the_reply_says_so(client, owner):
    client.call("create_entities", entities=[{"name": "queue", "entityType": "service"}])
    result = client.result("create_entities", entities=[{**LEDGER, "name": "queue"}])
    assert result.structured_content["entities"] == []
    assert result.structured_content["skipped"] == ["queue"]
    assert "add_observations" in result.content[1].text
    assert facts(owner) == {"queue": []}


def test_a_relation_to_a_missing_entity_is_stored_with_a_warning(client, owner, shop):
    _, warning = client.texts("create_relations", relations=[{**DEPENDS, "to": "ledgr"}])
    assert "'ledgr'" in warning
    assert "Did you mean 'ledger'?" in warning
    assert ("checkout", "depends_on", "ledgr") in triples(owner)


def test_weights_show_where_set_and_update_the_one_relation(client, shop):
    weighted = {**DEPENDS, "strength": 0.0, "metadata": {"by": "trace"}}
    assert client.call("create_relations", relations=[weighted]) == {"relations": [], "updated": [weighted]}
    assert client.call("read_graph")["relations"] == [weighted]


def test_adding_to_a_missing_entity_fails_and_writes_nothing(client, owner, shop):
    additions = [{"entityName": name, "contents": ["new"]} for name in ("ledger", "ghost")]
    result = client.result("add_observations", observations=additions)
    assert result.is_error
    assert result.content[0].text == "Entity with name ghost not found (ENTITY_NOT_FOUND, -32001)"
    assert result.meta["error"]["data"] == {"entityName": "ghost", "backend": "postgres"}
    assert facts(owner)["ledger"] == LEDGER["observations"]


@pytest.mark.parametrize("argument", ["entityNames", "entity_names"])
def test_a_delete_says_what_it_did_not_find(client, owner, shop, argument):
    result = client.result("delete_entities", **{argument: ["ledger", "ledgr"]})
    assert [block.text for block in result.content] == [
        "Entities deleted successfully",
        '1 deleted. Not found: "ledgr".',
    ]
    assert (result.structured_content["deleted"], result.structured_content["notFound"]) == (1, ["ledgr"])
    assert (facts(owner), triples(owner)) == ({"checkout": []}, [])


def test_deleting_entities_needs_one_spelling_of_the_names(client):
    assert "entityNames" in client.error("delete_entities")["message"]


def test_observations_and_relations_are_deleted_by_content(client, owner, shop):
    ghost = {"entityName": "ghost", "observations": ["x"]}
    deletions = [{"entityName": "ledger", "observations": LEDGER["observations"]}, ghost]
    assert client.call("delete_observations", deletions=deletions)["notFound"] == [ghost]
    assert client.call("delete_relations", relations=[DEPENDS]) == {
        "success": True,
        "message": "Relations deleted successfully",
        "deleted": 1,
    }
    assert (facts(owner), triples(owner)) == ({"ledger": [], "checkout": []}, [])


def test_opening_one_end_shows_the_relation(client, shop):
    assert client.call("open_nodes", names=["checkout", "ghost"]) == {
        "entities": [CHECKOUT],
        "relations": [DEPENDS],
    }


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("THREE retr", ["ledger"]),
        ("ledger four", []),
        ("le.ger", []),
        ("", ["ledger", "checkout"]),
        (None, ["ledger", "checkout"]),
    ],
)
def test_search_matches_every_word_as_plain_text(client, shop, query, found):
    assert [entity["name"] for entity in client.call("search_nodes", query=query)["entities"]] == found


def test_a_page_of_the_graph_has_only_its_own_relations(client, owner, shop):
    create(owner, "mailer")
    relate(owner, "mailer", "calls", "checkout")
    page = client.call("read_graph", limit=2, offset=1)
    assert [entity["name"] for entity in page["entities"]] == ["checkout", "mailer"]
    assert [relation["relationType"] for relation in page["relations"]] == ["calls"]


def test_a_held_write_says_that_it_is_pending(connect, agent, owner):
    create(owner, "ledger")
    configure(owner, needs_review=True)
    result = connect(agent).result("delete_entities", entityNames=["ledger"])
    assert result.structured_content["status"] == "pending"
    assert "not deleted yet" in result.content[0].text
    assert result.content[1].text.startswith("Pending")
    assert facts(owner) == {"ledger": []}


def test_a_reader_cannot_write(connect, reader):
    assert connect(reader).error("create_entities", entities=[LEDGER])["name"] == "FORBIDDEN"
