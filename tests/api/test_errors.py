"""Every failure has the one shape, which the client checks, and names its cause."""

import httpx2
import pytest
from django.db import OperationalError, connection
from django.test import Client

from tests.api.client import Rest, expect
from tests.fixtures import bearer, create, facts


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic eDp5"}])
def test_no_good_credential_is_401_whether_or_not_the_space_exists(owner, headers):
    for space in ("default", "unknown"):
        response = Rest(headers, space).send("GET", "entities/")
        assert (expect(401, response)["name"], response["WWW-Authenticate"]) == ("UNAUTHENTICATED", "Bearer")


def test_a_signed_in_person_can_read_and_needs_a_csrf_token_to_write(curator):
    browser = Rest()
    browser.http = Client(enforce_csrf_checks=True)
    browser.http.force_login(curator.user)
    assert browser.get("entities/")["results"] == []
    assert "CSRF" in browser.post("observations/", 403, text="x")["message"]


def test_unknown_routes_methods_hosts_and_media_types(api):
    assert "/api/docs/" in expect(404, api.send("GET", "entitys/"))["message"]
    assert "slash" in api.post("entities", 404)["message"]
    put = api.send("PUT", "entities/x/", {})
    assert (expect(405, put)["name"], "PATCH" in put["Allow"]) == ("METHOD_NOT_ALLOWED", True)
    expect(406, api.send("GET", "entities/", headers={"Accept": "text/csv"}))
    unlisted = api.send("GET", "entities/", headers={"Host": "unlisted.test"})
    assert "MEMORY_ALLOWED_HOSTS" in expect(400, unlisted)["message"]
    form = api.http.post(f"{api.root}observations/", {"text": "x"})
    assert "application/json" in expect(415, form)["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"null",
        b'"text"',
        b"\xff\xfe",
        b'{"text": NaN}',
        b"[" * 100_000,
        b"9" * 5000,
        b'{"\\ud800": 1}',
    ],
    ids=lambda body: repr(body[:16]),
)
def test_a_malformed_body_is_400(api, body):
    assert expect(400, api.send("POST", "observations/", body))["name"] == "VALIDATION_ERROR"


def test_a_body_saved_with_a_byte_order_mark_is_read(api):
    assert expect(201, api.send("POST", "observations/", '\ufeff{"text": "é"}'.encode()))["text"] == "é"


@pytest.mark.parametrize(("bad", "cause"), [("log\0tail", "NUL"), ("\ud83d", "surrogate")])
def test_text_that_cannot_be_stored_is_refused_by_position(api, owner, bad, cause):
    for field, value in [("text", bad), ("entity", bad), ("tags", [bad]), ("metadata", {bad: 1})]:
        items = [{"text": "good"}, {"text": "x", field: value}]
        (problem,) = api.post("observations/bulk-create/", 400, items=items)["data"]["problems"]
        assert problem["field"].startswith(f"items[1].{field}")
        assert cause in problem["problem"]
    api.post("observations/", 400, text="x", reason=bad)
    api.post("changes/revert/", 400, run=bad)
    api.post("/api/v1/spaces/", 400, slug=bad)
    assert facts(owner) == {}


def test_nul_and_broken_utf8_in_paths_and_query_strings(api, owner):
    create(owner, "a", "1")
    in_paths = ["entities/{}/", "observations/{}/history/", "changes/{}/", "members/{}/"]
    in_queries = ["entities/?name={}", "observations/?search={}", "changes/?run={}", "recall/?query={}"]
    for path in in_paths + in_queries:
        assert "NUL" in expect(400, api.send("GET", path.format("a%00")))["message"]
        expect(404 if path in in_paths else 200, api.send("GET", path.format("%ED%A0%BD%FF")))
    expect(400, api.send("GET", "/api/v1/spaces/a%00/entities/"))
    expect(400, api.send("GET", "entities/?%00=1"))


def test_a_query_string_with_too_many_parameters_is_400(api):
    expect(400, api.send("GET", "entities/?" + "a=1&" * 1001))


def test_too_many_calls_is_429_with_a_time_to_wait(api, settings):
    settings.MEMORY_RATE_LIMIT = 2
    # Five, since the minute may turn once.
    refused = next(r for r in (api.send("GET", "entities/") for _ in range(5)) if r.status_code != 200)
    error = expect(429, refused)
    assert (error["name"], str(error["data"]["retry_after"])) == ("RATE_LIMITED", refused["Retry-After"])


@pytest.mark.parametrize(
    ("failure", "status", "name"),
    [(OperationalError, 503, "STORE_UNAVAILABLE"), (RuntimeError, 500, "INTERNAL_SERVER_ERROR")],
)
def test_an_outage_or_a_bug_is_answered_without_its_text(api, failure, status, name):
    def fail(*_):
        raise failure("private")

    with connection.execute_wrapper(fail):
        error = expect(status, api.send("GET", "entities/"))
    assert (error["name"], "private" in error["message"]) == (name, False)


def test_a_body_that_comes_in_chunks_is_read(live_url, curator, owner):
    change = create(owner, "a").change.uid
    headers = {**bearer(curator), "Content-Type": "application/json"}
    with httpx2.Client(base_url=f"{live_url}/api/v1/spaces/default/", headers=headers, timeout=60) as http:
        in_chunks = http.post(f"changes/{change}/revert/", content=iter([b'{"preview"', b": true}"]))
        assert (expect(200, in_chunks)["status"], facts(owner)) == ("preview", {"a": []})
