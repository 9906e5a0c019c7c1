import json
import math

import pytest
from django.db import connection

from graph import writes
from graph.models import ObservationVersion
from tests.fixtures import configure, create, relate

KEY = {"from": "checkout", "to": "ledger", "relationType": "depends_on"}
DAY = 86_400_000


@pytest.fixture
def client(connect, owner):
    create(owner, "checkout")
    create(owner, "ledger", "retries three times")
    relate(owner, "checkout", "depends_on", "ledger", strength=0.9, confidence=0.8, metadata={"by": "trace"})
    return connect(owner, "memento")


def confidence(client, **arguments):
    return client.call("get_decayed_graph", **arguments)["relations"][0]["confidence"]


def test_entities_carry_version_fields_and_graphs_their_total(client):
    created = client.call(
        "create_entities", entities=[{"name": "mailer", "entityType": "service", "version": 7}]
    )
    graph = client.call("open_nodes", names=["mailer"])
    assert graph["entities"] == created["entities"]
    assert (graph["total"], graph["timeTaken"] >= 0) == (1, True)
    mailer = graph["entities"][0]
    assert (mailer["version"], mailer["changedBy"]) == (1, "owner via test-client")
    assert mailer["createdAt"] == mailer["updatedAt"] == mailer["validFrom"]


def test_an_update_keeps_what_it_leaves_out(client):
    assert client.texts("update_relation", relation={**KEY, "confidence": 0}) == [
        "Relation updated successfully"
    ]
    relation = client.call("get_relation", **KEY)
    assert (relation["strength"], relation["confidence"], relation["metadata"]) == (0.9, 0, {"by": "trace"})


def test_a_missing_relation_is_an_answer_to_a_read_and_an_error_to_an_update(client):
    missing = {**KEY, "relationType": "calls"}
    assert client.texts("get_relation", **missing) == ["Relation not found: checkout -> calls -> ledger"]
    assert client.error("update_relation", relation=missing)["number"] == -32003


def test_weights_given_with_observations_are_kept(client):
    additions = [
        {"entityName": "ledger", "contents": ["a"], "strength": 0.2, "metadata": {"seen": "log"}},
        {"entityName": "ledger", "contents": ["b"]},
    ]
    client.call("add_observations", observations=additions, strength=0.5)
    assert dict(ObservationVersion.objects.filter(text__in="ab").values_list("text", "metadata")) == {
        "a": {"strength": 0.2, "seen": "log"},
        "b": {"strength": 0.5},
    }


def test_an_entity_has_a_version_for_each_change_to_it(client):
    client.call("add_observations", observations=[{"entityName": "ledger", "contents": ["in Go"]}])
    client.call(
        "delete_observations", deletions=[{"entityName": "ledger", "observations": ["retries three times"]}]
    )
    assert client.call("open_nodes", names=["ledger"])["entities"][0]["version"] == 3
    client.call("delete_entities", entityNames=["ledger"])
    history = json.loads(client.texts("get_entity_history", entityName="ledger")[0])
    assert [(each["version"], each["observations"]) for each in history] == [
        (1, ["retries three times"]),
        (2, ["retries three times", "in Go"]),
        (3, ["in Go"]),
    ]
    assert [each["validTo"] for each in history[:2]] == [each["validFrom"] for each in history[1:]]
    assert history[2]["validTo"] >= history[2]["validFrom"]


def test_a_long_history_keeps_its_end(client, owner):
    for number in range(30):
        create(owner, "ledger", f"{number} {'long ' * 60}")
    result = client.call("get_entity_history", entityName="ledger")
    versions = [each["version"] for each in result["history"]]
    assert 1 < versions[0] < versions[-1] == 31
    assert result["warnings"][0].startswith("Truncated")


def test_a_state_too_large_for_a_reply_is_cut(client, owner):
    create(owner, "log", *(f"{number} {'long ' * 200}" for number in range(100)))
    result = client.call("get_entity_history", entityName="log")
    [state] = result["history"]
    assert 10 < len(state["observations"]) < 100
    assert result["warnings"][0].startswith("Truncated")


def test_a_relation_history_outlives_its_ends(client, owner):
    client.call("update_relation", relation={**KEY, "strength": 0.1})
    writes.delete_entities(owner, names=["ledger"])
    history = client.call("get_relation_history", **KEY)["history"]
    assert [(each["version"], each["strength"], "validTo" in each) for each in history] == [
        (1, 0.9, True),
        (2, 0.1, True),
    ]
    assert not client.call("get_relation", **KEY)["found"]


def test_another_space_has_no_history(client, connect, stranger):
    outsider = connect(stranger, "memento")
    assert outsider.texts("get_entity_history", entityName="ledger") == ["[]"]
    assert outsider.texts("get_relation_history", **KEY) == ["[]"]


def test_the_graph_at_a_time_is_what_held_then(client):
    began = client.call("get_relation", **KEY)["validFrom"]
    client.call("add_observations", observations=[{"entityName": "ledger", "contents": ["in Go"]}])
    then = client.call("get_graph_at_time", timestamp=began)
    ledger = then["entities"][1]
    assert (ledger["observations"], ledger["version"]) == (["retries three times"], 1)
    assert ledger["validTo"] > began
    assert len(then["relations"]) == 1
    assert client.call("get_graph_at_time", timestamp=0)["entities"] == []


def test_confidence_halves_in_the_half_life_down_to_a_floor(client, owner):
    began = client.call("get_relation", **KEY)["validFrom"]
    assert confidence(client) == pytest.approx(0.8, abs=1e-3)
    assert confidence(client, reference_time=began - DAY) == 0.8
    assert confidence(client, reference_time=began + 30 * DAY) == pytest.approx(0.4)
    assert confidence(client, reference_time=began + 900 * DAY) == 0.1
    assert confidence(client, reference_time=began + DAY, decay_factor=math.log(0.25) / DAY) == pytest.approx(
        0.2
    )
    configure(owner, half_life_days=15)
    assert confidence(client, reference_time=began + 30 * DAY) == pytest.approx(0.2)
    assert client.call("get_relation", **KEY)["confidence"] == 0.8


def test_the_floor_never_raises_a_confidence(client):
    client.call("update_relation", relation={**KEY, "confidence": 0.05})
    assert confidence(client, decay_factor=1) == 0.05


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("create_relations", {"relations": [KEY]}),
        ("update_relation", {"relation": KEY}),
        ("add_observations", {"observations": [{"entityName": "ledger", "contents": ["in Go"]}]}),
    ],
)
def test_reinforcing_a_relation_restarts_its_decay(client, owner, tool, arguments):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE graph_relationversion SET reinforced_at = reinforced_at - interval '30 days'")
        cursor.execute("UPDATE graph_observation SET created_at = created_at - interval '30 days'")
    assert confidence(client) == pytest.approx(0.4, abs=1e-3)
    client.call(tool, **arguments)
    assert confidence(client) == pytest.approx(0.8, abs=1e-3)
