"""Entities, observations and relations: one at a time, and in bulk."""

import pytest
from django.utils import timezone

from tests.api.client import Rest, expect
from tests.fixtures import bearer, create, facts, relate, store, triples

NEW = {
    "entities": {"name": "ledger", "entity_type": "service"},
    "observations": {"entity": "ledger", "text": "Runs on port 8081"},
    "relations": {"from": "checkout", "to": "ledger", "relation_type": "calls"},
}
each_noun = pytest.mark.parametrize("nouns", NEW)


def made(api, nouns):
    return f"{nouns}/{api.post(f'{nouns}/', 201, **NEW[nouns])['id']}/"


@each_noun
def test_a_record_is_created_read_edited_and_deleted(api, nouns):
    response = api.send("POST", f"{nouns}/", NEW[nouns])
    created, url = expect(201, response), response["Location"]
    assert created.items() >= NEW[nouns].items()
    assert (created["version"], created["updated_by"]) == (1, "carol via console")
    assert api.get(url).items() <= created.items()

    edited = api.patch(url, metadata={"team": "payments"})
    assert edited.items() >= {**NEW[nouns], "version": 2, "metadata": {"team": "payments"}}.items()
    assert edited["created_at"] == created["created_at"] < edited["updated_at"]
    assert api.get(f"{nouns}/")["results"] == [edited]

    expect(204, api.send("DELETE", url))
    expect(404, api.send("GET", url))
    assert api.get(f"{nouns}/")["results"] == []


@each_noun
def test_an_edit_or_a_delete_of_a_stale_version_is_refused(api, nouns):
    url = made(api, nouns)
    seen = {"If-Match": api.send("GET", url)["ETag"]}
    first = api.send("PATCH", url, {"metadata": {"by": "first"}}, headers=seen)
    assert (first.status_code, first["ETag"]) == (200, '"2"')

    error = expect(412, api.send("PATCH", url, {"metadata": {"by": "second"}}, headers=seen))
    assert (error["name"], error["data"]["version"]) == ("STALE_VERSION", 2)
    expect(412, api.send("DELETE", url, headers=seen))
    api.patch(url, 412, version=1, metadata={})
    assert api.get(url)["metadata"] == {"by": "first"}
    expect(204, api.send("DELETE", url, headers={"If-Match": first["ETag"]}))


@pytest.mark.parametrize(
    ("header", "status"),
    [('W/"2"', 200), ("2", 200), ('"1", "2"', 200), ("*", 200), ('"3"', 412), ('"two"', 412), ("", 412)],
)
def test_if_match_is_read_as_proxies_and_shells_leave_it(api, header, status):
    url = made(api, "observations")
    api.patch(url, pinned=True)
    expect(status, api.send("PATCH", url, {"tags": ["x"]}, headers={"If-Match": header}))


@each_noun
def test_history_and_as_of_outlive_the_record(api, nouns):
    before = timezone.now().isoformat()
    url = made(api, nouns)
    first = api.get(url)["updated_at"]
    api.patch(url, metadata={"edition": 2})
    api.send("DELETE", url, query={"reason": "Shut down"})

    last, original = api.get(f"{url}history/")["results"]
    assert (last["metadata"], original["metadata"]) == ({"edition": 2}, {})
    assert original["retired_by"] == last["change"]
    assert api.get(f"changes/{last['retired_by']}/")["reason"] == "Shut down"
    assert api.get(url, as_of=first) == original
    assert api.get(f"{nouns}/", as_of=first)["results"] == [original]
    assert api.get(f"{nouns}/", as_of=before)["results"] == []
    expect(404, api.send("GET", f"{nouns}/unknown/history/"))


@each_noun
def test_a_write_that_is_held_for_review_answers_202_and_changes_nothing(api, reviewed, nouns):
    held = reviewed.post(f"{nouns}/", 202, **NEW[nouns])
    assert (held["status"], held["diffs"][-1]["action"]) == ("pending", "created")
    assert "curator" in held["warnings"][0]
    assert api.get(f"{nouns}/")["results"] == []

    url = made(api, nouns)
    reviewed.patch(url, 202, metadata={"a": 1})
    expect(202, reviewed.send("DELETE", url))
    assert reviewed.post(f"{nouns}/bulk-edit/", 202, items=[{"id": url.split("/")[1], "metadata": {"b": 1}}])
    assert api.get(url)["version"] == 1


@each_noun
def test_a_reader_cannot_write_and_a_stranger_sees_nothing(api, reader, stranger, nouns):
    url = made(api, nouns)
    reading = Rest(bearer(reader))
    assert reading.get(url)["version"] == 1
    reading.patch(url, 403, metadata={"a": 1})
    reading.post(f"{nouns}/", 403, **NEW[nouns])
    assert expect(404, Rest(bearer(stranger)).send("GET", url))["name"] == "SPACE_NOT_FOUND"
    at_home = Rest(bearer(stranger), "elsewhere")
    assert at_home.get(f"{nouns}/")["results"] == []
    for method, path in [("GET", url), ("GET", f"{url}history/"), ("PATCH", url), ("DELETE", url)]:
        expect(404, at_home.send(method, path))


def test_sending_a_record_twice_stores_it_once(api):
    entity, observation, relation = (api.post(f"{nouns}/", 201, **NEW[nouns]) for nouns in NEW)
    assert api.post("entities/", 409, **NEW["entities"])["data"]["id"] == entity["id"]
    assert api.post("observations/", **NEW["observations"]) == observation
    assert api.post("relations/", **NEW["relations"]) == relation
    assert api.post("relations/", **NEW["relations"], strength=0.5)["id"] == relation["id"]


def test_a_relation_to_a_missing_entity_warns(api, owner):
    create(owner, "ledger")
    stored = api.post("relations/", 201, **{"from": "ledger", "to": "ledgr", "relationType": "calls"})
    assert "Did you mean 'ledger'?" in stored["warnings"][0]
    assert api.column("name", "entities/") == ["ledger"]


def test_a_fact_is_pinned_verified_and_moved(api, owner):
    url = f"observations/{store(owner, 'ledger', 'Runs nightly')}/"
    mailer = api.post("entities/", 201, name="mailer", entity_type="service")
    edited = api.patch(url, pinned=True, verified=True, entity="mailer", review_by="2030-01-31")
    assert (edited["pinned"], edited["verified"], edited["verified_by"]) == (True, True, "carol via console")
    assert (edited["entity_id"], edited["review_by"], edited["author"]) == (
        mailer["id"],
        "2030-01-31",
        "owner",
    )
    assert facts(owner) == {"ledger": [], "mailer": ["Runs nightly"]}


def test_a_rename_shows_everywhere_but_in_the_past(api, owner):
    url = made(api, "entities")
    store(owner, "ledger", "Runs nightly")
    relate(owner, "checkout", "calls", "ledger")
    then = timezone.now().isoformat()
    api.patch(url, name="books")
    assert (api.column("entity", "observations/"), api.column("to", "relations/")) == (["books"], ["books"])
    assert api.column("entity", "observations/", as_of=then, entity="ledger") == ["ledger"]
    create(owner, "mailer")
    assert api.patch(url, 409, name="mailer")["name"] == "DUPLICATE_ENTITY"
    assert "differs" in api.patch(url, 400, id="another", name="x")["message"]


def test_bulk_writes_are_one_change_each(api, owner):
    create(owner, "a", "old")
    items = [{"name": name, "entity_type": "letter", "observations": ["new"]} for name in "abc"]
    created = api.post("entities/bulk-create/", items=items, reason="The alphabet")
    assert [each["name"] for each in created["results"]] == ["b", "c"]
    assert created["counts"] == {"entity": {"created": 2}, "observation": {"created": 3}}
    assert api.get(f"changes/{created['change']}/")["reason"] == "The alphabet"
    b, c = (each["id"] for each in created["results"])

    links = api.post(
        "relations/bulk-create/", items=[{"from": "a", "to": to, "relation_type": "x"} for to in "bc"]
    )
    api.post(
        "relations/bulk-edit/", items=[{"id": each["id"], "relation_type": "y"} for each in links["results"]]
    )
    notes = api.post("observations/bulk-create/", items=[{"entity": "b", "text": text} for text in "12"])
    api.post(
        "observations/bulk-edit/", items=[{"id": each["id"], "entity": "a"} for each in notes["results"]]
    )
    api.post("entities/bulk-edit/", items=[{"id": b, "name": "B"}])
    api.post("entities/bulk-delete/", items=[{"id": c, "version": 1}])
    assert facts(owner) == {"a": ["old", "new", "1", "2"], "B": ["new"]}
    assert triples(owner) == [("a", "y", "B")]
    assert len(api.column("id", "changes/", door="rest")) == 7


def test_one_bad_item_fails_the_whole_bulk_write(api, owner):
    first, second = store(owner, "a", "1"), store(owner, "a", "2")
    api.post("observations/bulk-edit/", 412, items=[{"id": first, "text": "x"}, {"id": second, "version": 9}])
    api.post("observations/bulk-delete/", 404, items=[{"id": first}, {"id": "unknown"}])
    assert facts(owner) == {"a": ["1", "2"]}


def test_a_bulk_write_can_be_previewed(api, owner):
    entity = create(owner, "a", "1", "2").result.created[0].entity
    preview = api.post("entities/bulk-delete/", items=[{"id": entity.uid}], preview=True)
    assert (preview["status"], preview["change"], len(preview["diffs"])) == ("preview", None, 3)
    assert api.post("observations/bulk-create/", items=[{"text": "3"}], preview=True)["results"] == []
    assert facts(owner) == {"a": ["1", "2"]}


def test_an_entitys_timeline_is_paged_newest_first(api, owner):
    url = made(api, "entities")
    store(owner, "ledger", "Runs nightly")
    relate(owner, "checkout", "calls", "ledger")
    diffs = api.column("diffs", f"{url}timeline/", limit=2)
    assert [each[0]["noun"] for each in diffs] == ["relation", "observation", "entity"]
