import io
import json

import pytest
from django.core.management import CommandError, call_command

from graph.kinds import episodes
from graph.kinds.episodes import Stored
from graph.lib.budget import tokens_in
from graph.models import Episode, ObservationVersion
from graph.transfer.exporting import export
from graph.transfer.importing import import_stream
from tests.api.client import Rest
from tests.fixtures import bearer, capture, facts, store, turn

EPISODES = "/api/v1/episodes/"


def run(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_an_agent_recalls_opens_promotes_and_forgets_an_episode(connect, agent, curator):
    api = agent.in_repo("api")
    capture(api, "before", "Hello there", "What shall we do?", at="2024-03-04T09:00:00Z")
    uid = capture(api, "finding", "Why is the export slow?")
    client = connect(api)

    hit = client.call("recall", query="slow export")["memories"][0]
    assert hit | {"score": 0} == {
        "id": uid,
        "kind": "episode",
        "entity": "past conversation",
        "text": "User: Why is the export slow?\nAssistant: An index is missing.",
        "observed_at": "2024-03-04T10:00:00Z",
        "author": "wanda via claude-code",
        "source": f"episode:{uid}",
        "repo": "api",
        "score": 0,
    }
    turns = client.call("open_episode", id=uid, before=3)["turns"]
    assert [each["prompt"] for each in turns] == ["Hello there", "Why is the export slow?"]

    client.call("remember", memories=[{"text": "The export needs its index", "source": hit["source"]}])
    [fact] = connect(curator).call("recall", query="export index")["memories"]
    assert "kind" not in fact
    assert connect(curator).error("open_episode", id=fact["source"])["name"] == "NOT_FOUND"
    assert client.call("open_episode", id=fact["source"])["turns"][0]["id"] == uid

    forgotten = client.call("forget", ids=[uid, "unknown"])
    assert (forgotten["forgotten"], forgotten["not_found"]) == ([uid], ["unknown"])
    assert Episode.objects.count() == 1


def test_opening_keeps_to_its_budget_and_favours_the_turn_asked_for(connect, agent):
    ids = [capture(agent, str(number), answer="word " * 2000) for number in range(5)]

    opened = connect(agent).call("open_episode", id=ids[2], before=2, after=2, max_tokens=1000)

    sizes = [len(each["answer"]) for each in opened["turns"]]
    assert opened["truncated"]
    assert sizes[2] > 3 * sizes[0] > 0
    assert 800 < tokens_in(*(text for each in opened["turns"] for text in each.values())) <= 1000


def test_rest_stores_lists_finds_promotes_and_erases(writer):
    rest = Rest(bearer(writer))
    sent = [turn("one", repo="api"), turn("two", "Make it green", "Done.", conversation="second")]

    assert rest.get(f"{EPISODES}terms/").items() >= {"space": "private-wanda", "retention_days": 90}.items()
    assert rest.post(EPISODES, episodes=sent) == {"new": 2, "updated": 0, "known": 0, "erased": 0}
    assert rest.column("prompt", EPISODES, limit=1) == ["Make it green", "Why is it slow?"]
    [uid] = rest.column("id", EPISODES, repo="api")
    assert rest.get(f"{EPISODES}{uid}/", after=1)["results"][0]["answer"] == "An index is missing."
    [hit] = rest.get("recall/", query="slow", kinds="episode", mode="words")["memories"]
    assert (hit["id"], hit["kind"]) == (uid, "episode")
    assert rest.get("briefing/", repo="api")["memories"][-1]["why"] == "last_conversation"

    promoting = {"text": "Needs its index", "entity": "ledger"}
    assert rest.post(f"{EPISODES}{uid}/promote/", **promoting, preview=True)["status"] == "preview"
    assert not ObservationVersion.objects.exists()
    rest.post(f"{EPISODES}{uid}/promote/", **promoting)
    assert facts(writer) == {"ledger": ["Needs its index"]}

    assert rest.post("forget/", ids=[uid], preview=True)["forgotten"] == [uid]
    assert "one thing" in rest.post(f"{EPISODES}erase/", 400)["message"]
    assert rest.post(f"{EPISODES}erase/", everything=True) == {"erased": 2}


def test_rest_refuses_a_token_that_is_kept_from_the_private_space(writer):
    rest = Rest(bearer(writer, home_only=True))

    assert rest.send("GET", f"{EPISODES}terms/").status_code == 403
    assert "--home-only" in rest.post(EPISODES, 403, episodes=[turn("one")])["message"]


def test_the_terminal_lists_shows_and_erases(owner):
    uid = capture(owner.in_repo("api"), "one", "Why is it\x1b[2J slow?")
    capture(owner, "two", "Make it green", conversation="second")

    assert "first  (claude-code, api, 1 turn)" in run("conversations")
    assert "second" not in run("conversations", "--repo", "api")
    shown = run("conversations", "first")
    assert uid in shown
    assert "\x1b" not in shown
    assert uid in run("recall", "slow")
    with pytest.raises(CommandError, match="erases 2 episodes"):
        run("conversations", "--erase")
    assert run("conversations", "--episode", uid, "--erase", "--yes") == "Erased 1 episode.\n"
    assert Episode.objects.get().conversation == "second"


def test_the_terminal_forgets_an_episode(owner):
    uid = capture(owner, "one", "Why is it slow?")

    assert run("forget", uid) == f"Forgotten: {uid}.\n"
    assert not Episode.objects.exists()


def test_a_restored_episode_is_like_any_other(writer):
    episodes.store(writer, episodes=[turn("back", answer="Once")])
    episodes.erase(writer, everything=True)
    episodes.store(writer, episodes=[turn("back", answer="Once")], restore_erased=True)
    export(private := episodes.capturing_actor(writer), "full", file := io.BytesIO())

    assert episodes.store(writer, episodes=[turn("back", answer="Once more")]) == Stored(updated=1)
    assert "episode" not in import_stream(private, io.BytesIO(file.getvalue())).counts


def test_a_full_export_of_ones_private_space_moves_its_episodes_and_erasures(writer, stranger):
    private = episodes.capturing_actor(writer)
    store(private, "me", "Prefers tea")
    episodes.store(writer, episodes=[turn("kept", "Größe?\n", repo="api"), turn("gone")])
    episodes.erase(writer, repo="")
    export(private, "full", file := io.BytesIO())

    def restore(**options):
        return import_stream(stranger, io.BytesIO(file.getvalue()), **options).counts.get("episode")

    assert (restore(dry_run=True), Episode.objects.count()) == ({"created": 1}, 1)
    assert (restore(), restore()) == ({"created": 1}, None)

    fields = ("uid", "conversation", "client", "repo", "asked_at", "prompt", "answer")
    assert [*episodes.episodes_of(stranger).values(*fields)] == [
        *episodes.episodes_of(writer).values(*fields)
    ]
    assert episodes.store(stranger, episodes=[turn("gone")]) == Stored(erased=1)
    export(stranger, "full", shared := io.BytesIO())
    assert "episode" not in {json.loads(line).get("type") for line in shared.getvalue().splitlines()}
