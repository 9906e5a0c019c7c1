import pytest

from graph import curation, writes
from graph.errors import StaleVersion
from graph.models import Change, ObservationVersion, Status
from graph.reads.snapshot import Snapshot
from tests.browser import client_of, page_url
from tests.fixtures import agent_of, create, facts, store


@pytest.fixture
def client(curator):
    return client_of(curator)


@pytest.fixture
def reviewed(writer):
    return agent_of(writer, needs_review=True)


def keys_on(review_page):
    return [proposal.key for proposal in review_page.context["proposals"]]


def test_activity_is_filtered_by_user_agent_token_run_and_time(client, curator, writer):
    agent = agent_of(writer, run="night")
    first, second, third = (
        create(who, "ledger", text).change for who, text in [(curator, "a"), (writer, "b"), (agent, "c")]
    )

    def listed(**filters):
        return client.get(page_url(curator, "activity"), filters).context["changes"].rows

    assert listed() == [third, second, first]
    assert listed(user="wanda") == [third, second]
    assert listed(agent="robot") == listed(token=agent.token.pk) == listed(run="night") == [third]
    assert (listed(until="2001-01-01T00:00"), listed(since="2001-01-01T00:00", user="carol")) == ([], [first])


@pytest.mark.django_db(transaction=True)  # so that each change has a time of its own
def test_a_revert_leaves_what_was_written_after_its_preview(client, curator, agent):
    create(curator, "ledger")
    store(agent, "ledger", "junk")
    url = page_url(curator, "revert_activity") + "?agent=robot"
    preview = client.get(url)
    assert facts(curator) == {"ledger": ["junk"]}
    store(agent, "ledger", "unseen")
    client.post(url, {"action": "revert", "reason": "A bad run", **preview.context["hidden"]})
    assert facts(curator) == {"ledger": ["unseen"]}
    assert Change.objects.latest("pk").reason == "A bad run"


def test_one_refusal_does_not_hold_up_a_bulk_approval(client, curator, reviewed):
    create(curator, "ledger")
    writes.add_observations(reviewed, additions=[{"entity": "ledger", "texts": ["orphan"]}])
    store(reviewed, "shop", "fine")
    url = page_url(curator, "review")
    keys = keys_on(client.get(url))
    writes.delete_entities(curator, names=["ledger"])
    page = client.post(url, {"action": "approve", "change": keys}, follow=True).text
    assert ("Approved 1 change." in page, "ledger not found" in page) == (True, True)
    assert facts(curator) == {"shop": ["fine"]}


def test_an_old_page_cannot_approve_an_effect_that_it_did_not_show(client, curator, owner, reviewed):
    create(curator, "ledger", "old")
    change = writes.delete_entities(reviewed, names=["ledger"]).change
    url = page_url(curator, "review")
    keys = keys_on(client.get(url))
    store(curator, "ledger", "precious")
    with pytest.raises(StaleVersion):
        curation.approve(owner, change.uid)

    again = client.post(url, {"action": "approve", "change": keys}, follow=True)
    assert facts(curator) == {"ledger": ["old", "precious"]}
    client.post(url, {"action": "approve", "change": keys_on(again)})
    assert facts(curator) == {}


def test_a_failed_queued_write_shows_its_arguments_and_can_be_tried_again(client, curator, reviewed):
    store(reviewed, "ledger", "queued words")
    change = Change.objects.get()
    change.status, change.verdict = Status.FAILED, "The token was revoked."
    change.proposal = {"arguments": change.proposal["arguments"]}
    change.save()
    page = client.get(url := page_url(curator, "review"))
    assert ("queued words" in page.text, "The token was revoked." in page.text) == (True, True)
    client.post(url, {"action": "approve", "change": keys_on(page)})
    assert facts(curator) == {"ledger": ["queued words"]}


@pytest.mark.parametrize(
    ("keep", "left"),
    [
        ("first", {"8081": False}),
        ("second", {"8082": False}),
        ("both", {"8081": False, "8082": False}),
        ("disputed", {"8081": True, "8082": True}),
    ],
)
def test_a_conflict_is_settled(client, curator, keep, left):
    create(curator, "staging", "The staging port is 8081", "The staging port is 8082")
    page = client.get(url := page_url(curator, "conflicts"))
    assert "<mark>8081</mark>" in page.text
    [(pair, versions, _)] = page.context["pairs"]
    form = {"action": "resolve", "suggestion": pair.suggestion.pk, "versions": versions, "keep": keep}
    assert "No conflicts" in client.post(url, form, follow=True).text
    assert {fact.text[-4:]: fact.disputed for fact in Snapshot.of(curator).observations()} == left


def test_a_conflict_is_not_settled_over_an_unseen_edit(client, curator, writer):
    store(curator, "staging", "The staging port is 8081")
    uid = store(curator, "staging", "The staging port is 8082")
    [(pair, versions, _)] = client.get(url := page_url(curator, "conflicts")).context["pairs"]
    writes.edit_observations(writer, edits=[{"id": uid, "verified": True}])
    form = {"action": "resolve", "suggestion": pair.suggestion.pk, "versions": versions, "keep": "first"}
    assert "Look again" in client.post(url, form, follow=True).text
    assert len(facts(curator)["staging"]) == 2


def test_a_dismissed_pair_is_not_suggested_again(client, curator):
    create(curator, "Ledger API")
    create(curator, "ledger-api")
    [(suggestion, _)] = client.get(url := page_url(curator, "duplicates")).context["pairs"]
    page = client.post(url, {"action": "dismiss", "suggestion": suggestion.pk}, follow=True)
    assert "No likely duplicates" in page.text


def test_purge_needs_its_confirmation(client, curator):
    url = page_url(curator, "purge_fact", store(curator, "ledger", "a secret"))
    store(curator, "ledger", "kept")
    assert (
        "Nothing was erased" in client.post(url, {"action": "purge", "confirmation": "yes"}, follow=True).text
    )
    assert "a secret" not in client.post(url, {"action": "purge", "confirmation": "erase"}).text
    assert [version.text for version in ObservationVersion.objects.all()] == ["kept"]
    assert "a secret" not in client.get(page_url(curator, "activity")).text

    client.post(page_url(curator, "purge_space"), {"action": "purge", "confirmation": "default"})
    assert "Connect an agent" in client.get(page_url(curator, "dashboard")).text


def test_a_rejected_text_can_be_erased(client, curator, reviewed):
    uid, change = store(reviewed, "ledger", "a secret"), Change.objects.get()
    curation.reject(curator, change.uid)
    page, purge = page_url(curator, "change", change.uid), page_url(curator, "purge_fact", uid)
    assert purge in client.get(page).text
    client.post(purge, {"action": "purge", "confirmation": "erase"})
    assert "a secret" not in client.get(page).text


def test_search_explains_its_ranking_and_lists_unanswered_questions(client, curator):
    create(curator, "orders", "Backups run nightly", "Owned by finance")
    page = client.get(url := page_url(curator, "search"), {"q": "when do backups run", "mode": "words"})
    hit, reasons = page.context["hits"][0]
    assert hit.text == "Backups run nightly"
    assert "words" in [reason.name for reason in reasons if reason.share > 0]
    assert "not recorded in this space" in client.post(url, {"action": "log", "to": "off"}, follow=True).text
