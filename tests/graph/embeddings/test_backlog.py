import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from graph import embeddings, search, tasks, writes
from graph.embeddings import backlog
from graph.embeddings.spec import Spec
from graph.models import Embedding, EmbeddingJob, EmbeddingModel, EntityVersion, Passage
from tests.embedding_endpoint import vector_of
from tests.fixtures import at_once, create, store

pytestmark = pytest.mark.usefixtures("endpoint")


def counts():
    status = embeddings.status()
    return status.embedded, status.waiting, status.failed


def later():
    EmbeddingJob.objects.update(due_at=F("due_at") - backlog.LEASE)


def test_a_fact_written_while_the_model_is_down_is_found_at_once_and_embedded_later(owner, endpoint):
    endpoint.down = True
    store(owner, "orders", "Backups run nightly")
    tasks.sweep()

    recalled = search.recall(owner, query="backup")
    assert (recalled.hits[0].text, recalled.hits[0].cosine) == ("Backups run nightly", None)
    assert recalled.notice.startswith("Searched by words alone.")
    assert counts() == (0, 0, 1)
    assert "503" in embeddings.status().errors[0]

    endpoint.down = False
    later()
    tasks.sweep()

    recalled = search.recall(owner, query="backups")
    assert (recalled.notice, recalled.hits[0].cosine > 0) == ("", True)
    assert counts() == (1, 0, 0)


def test_a_search_falls_back_to_words_while_a_loaded_model_is_down(owner, embed, endpoint):
    store(owner, "orders", "Backups run nightly")
    embed()
    endpoint.down = True

    recalled = search.recall(owner, query="backup")

    assert (len(recalled.hits), "503" in recalled.notice) == (1, True)


def test_a_text_that_cannot_be_embedded_blocks_no_other(owner, endpoint):
    create(owner, "shelf", *(f"jar {number}" for number in range(20)), "a jar of poison")

    tasks.sweep()
    requests = len(endpoint.requests)
    tasks.sweep()

    assert counts() == (20, 0, 1)
    assert len(endpoint.requests) == requests  # its retry is not due yet
    assert embeddings.status().errors == ["The embedding endpoint answered 400 Bad Request."]
    assert search.recall(owner, query="poison").hits[0].text == "a jar of poison"


def test_an_edit_keeps_no_old_vector_even_if_the_older_job_finishes_last(owner):
    uid = store(owner, "queue", "uses RabbitMQ")
    model, slow = backlog.target(Spec.configured()), backlog._claim(None)
    writes.edit_observations(owner, edits=[{"id": uid, "text": "uses Kafka"}])
    assert counts() == (0, 2, 0)

    tasks.sweep()
    backlog._embed(model, slow)

    [hit] = search.recall(owner, query="queue uses Kafka").hits
    assert (hit.text, hit.cosine) == ("uses Kafka", pytest.approx(1, abs=0.002))
    assert counts() == (1, 0, 0)


def test_a_rename_embeds_the_notes_again(owner, embed):
    store(owner, "queue", "uses Kafka")
    embed()
    writes.edit_entities(owner, edits=[{"id": EntityVersion.objects.get().uid, "name": "bus"}])

    assert embed() == 1
    assert list(Embedding.objects.get(live=True).vector) == pytest.approx(
        vector_of("bus uses Kafka"), abs=0.001
    )


def test_a_dead_workers_jobs_are_taken_over_when_its_lease_ends(owner):
    store(owner, "queue", "was claimed by a worker that died")
    backlog._claim(None)
    store(owner, "queue", "came later")

    tasks.sweep()
    assert counts() == (1, 1, 0)

    later()
    tasks.sweep()
    assert counts() == (2, 0, 0)


def test_a_passage_that_is_erased_during_its_job_gets_no_vector(owner):
    store(owner, "vault", "a secret")
    model, jobs = backlog.target(Spec.configured()), backlog._claim(None)
    search.erase(owner.space)

    backlog._embed(model, jobs)

    assert not Embedding.objects.exists()


def test_workers_share_the_jobs(transactional_db, owner, endpoint):
    endpoint.width = 8
    create(owner, "fleet", *(f"van {number}" for number in range(300)))

    done = at_once(*[lambda: sum(backlog.work())] * 4)

    assert (sum(done), counts()) == (300, (300, 0, 0))


def test_a_task_hands_over_when_its_turn_is_up(owner, monkeypatch):
    create(owner, "fleet", *(f"van {number}" for number in range(70)))
    monkeypatch.setattr(tasks, "TURN_SECONDS", 0)
    handovers = []
    monkeypatch.setattr(tasks.embed, "delay", lambda: handovers.append(counts()))

    tasks.embed()

    assert handovers == [(64, 6, 0)]


def test_one_entitys_notes_can_be_embedded_ahead_of_the_rest(owner):
    create(owner, "urgent", "first")
    create(owner, "other", "second")

    assert embeddings.embed_waiting(Passage.objects.get(text="first").entity_id) == 1
    assert EmbeddingJob.objects.get().passage.text == "second"


class TestSwitching:
    @pytest.fixture
    def fleet(self, owner, embed):
        create(owner, "fleet", *(f"van {number}" for number in range(70)))
        embed()
        return owner

    def cosine(self, actor):
        recalled = search.recall(actor, query="van 7")
        assert (recalled.hits[0].text, recalled.notice) == ("van 7", "")
        return recalled.hits[0].cosine

    def expected(self, width):
        return pytest.approx(vector_of("van 7", width) @ vector_of("fleet van 7", width), abs=0.001)

    def test_search_uses_the_old_model_until_the_new_one_is_complete(self, fleet, settings):
        settings.MEMORY_EMBEDDING_DIMENSIONS = 16
        assert self.cosine(fleet) == self.expected(384)

        next(backlog.work())  # and then the worker stops
        halfway = embeddings.status()
        assert (halfway.width, halfway.embedded, halfway.waiting) == (384, 64, 6)
        assert halfway.switching_to == "text-embedding-3-small"
        assert self.cosine(fleet) == self.expected(384)

        assert sum(backlog.work()) == 6
        assert embeddings.status() == embeddings.Status(halfway.model, width=16, embedded=70)
        assert self.cosine(fleet) == self.expected(16)
        assert Embedding.objects.count() == 70

    def test_an_endpoint_that_changes_width_loses_nothing_and_mixes_nothing(self, fleet, endpoint, embed):
        endpoint.width = 768
        store(fleet, "fleet", "lorry 1")
        embed()
        assert "768 wide, not 384" in embeddings.status().errors[0]

        recalled = search.recall(fleet, query="lorry")
        assert (recalled.hits[0].text, recalled.hits[0].cosine) == ("lorry 1", None)
        assert "(384 wide)" in recalled.notice

        assert embed() == 71
        assert self.cosine(fleet) == self.expected(768)

    def test_a_worker_with_the_old_settings_leaves_no_gap(self, fleet, settings, embed):
        store(fleet, "fleet", "lorry 1")
        old, jobs = EmbeddingModel.objects.get(), backlog._claim(None)
        settings.MEMORY_EMBEDDING_DIMENSIONS = 16
        backlog.target(Spec.configured())
        backlog._embed(old, jobs)

        embed()

        assert (counts(), embeddings.status().width) == ((71, 0, 0), 16)

    def test_an_endpoint_that_is_no_longer_configured_is_sent_nothing(self, fleet, endpoint, settings):
        settings.MEMORY_EMBEDDING_MODEL, settings.MEMORY_EMBEDDING_URL = "Xenova/all-MiniLM-L6-v2", ""
        endpoint.requests.clear()

        assert search.recall(fleet, query="van 7").hits[0].text == "van 7"
        assert endpoint.requests == []


class TestCommand:
    def test_it_returns_when_nothing_is_left(self, transactional_db, owner, capsys):
        create(owner, "fleet", *(f"van {number}" for number in range(70)))
        backlog._claim(None)  # by a worker that died

        call_command("embed")

        assert capsys.readouterr().out == "Embedded 70 passages with text-embedding-3-small.\n"
        assert counts() == (70, 0, 0)

    def test_it_fails_with_the_reason(self, transactional_db, owner, endpoint):
        create(owner, "shelf", "jam", "poison")

        with pytest.raises(CommandError, match=r"1 could not be embedded.*400"):
            call_command("embed")
        endpoint.down = True
        with pytest.raises(CommandError, match="503"):
            call_command("embed")


def test_the_counts_are_right_before_the_terms_are_counted(owner, stranger, embed):
    kept, dropped = store(owner, "fleet", "van 1"), store(owner, "fleet", "van 2")
    store(stranger, "fleet", "van 3")
    embed()

    writes.forget(owner, ids=[dropped])
    writes.edit_observations(owner, edits=[{"id": kept, "text": "van 4"}])

    assert counts() == (1, 1, 0)
    assert embeddings.status(owner.space).embedded == 0
