"""The statements that gather candidates give what the plain reading of their rules gives."""

import random

import pytest
from django.db.models import Q
from django.utils import timezone

from graph import writes
from graph.embeddings.query import QueryEmbedder
from graph.models import Embedding, Kind, ObservationVersion, Passage
from graph.queries.snapshot import Snapshot
from graph.search import mentioned
from graph.search.meaning import QueryVectors
from graph.search.nearest import FROM_SCAN, Nearest
from graph.search.question import read_question
from graph.search.scope import Scope
from tests.fixtures import create, store

WORDS = [
    "van",
    "tyre",
    "brake",
    "depot",
    "route",
    "fuel",
    "driver",
    "permit",
    "winter",
    "axle",
    "ferry",
    "zebra",
]
WANTED = 8


def phrase(rng, length):
    return " ".join(rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=length))


@pytest.fixture
def scope(owner, stranger, embed):
    rng = random.Random(0)
    for actor in (owner, stranger):
        create(actor, "fleet", *(f"{phrase(rng, rng.randint(1, 5))} {number}" for number in range(120)))
    writes.forget(owner, ids=[store(owner, "fleet", " ".join(WORDS))])
    embed()
    return Scope.of(Snapshot.of(owner), [Kind.FACT], Q())


def questions(scope):
    rng = random.Random(1)
    for _ in range(20):
        yield read_question(scope.graph, " ".join(rng.sample(WORDS, 4)), timezone.now(), None)


def live_passages(scope):
    return list(Passage.objects.live().filter(space=scope.graph.space))


def most_covering(question, passages):
    def order(passage):
        return -round(question.coverage(passage.terms), 5), len(passage.terms), -passage.pk

    return [passage.pk for passage in sorted(passages, key=order)[:WANTED]]


def found_by_words(scope, question):
    found = mentioned.Mentioned(scope, question, None, WANTED, by_words=True).candidates()
    return [each.passage_id for each in found]


def test_by_words_they_are_the_passages_that_cover_most_of_the_query(scope):
    passages = live_passages(scope)
    for question in questions(scope):
        having = [each for each in passages if question.terms.keys() & each.terms]
        assert found_by_words(scope, question) == most_covering(question, having)


def test_a_shortlist_leaves_out_only_passages_with_a_single_term(scope, monkeypatch):
    monkeypatch.setattr("graph.search.scope.FEW_PASSAGES", 5)
    monkeypatch.setattr(mentioned, "LONE_POSTINGS", 12)
    passages = live_passages(scope)
    for question in questions(scope):
        with_two = {each.pk for each in passages if len(question.terms.keys() & each.terms) > 1}
        assert with_two.intersection(most_covering(question, passages)) <= {*found_by_words(scope, question)}


def test_by_vector_they_are_the_closest_and_come_with_what_the_orm_reads(scope):
    question = next(questions(scope))
    vectors = QueryVectors(question, QueryEmbedder())
    stored = {each.passage: each for each in Embedding.objects.filter(passage__in=live_passages(scope))}
    cosines = {passage.pk: each.vector @ vectors.probe.vector for passage, each in stored.items()}

    found = Nearest(scope, vectors, WANTED).candidates()

    closest = sorted(cosines.values(), reverse=True)[:FROM_SCAN]
    assert [cosines[each.passage_id] for each in found] == pytest.approx(closest, abs=0.001)
    for each in found:
        passage = Passage.objects.get(pk=each.passage_id)
        version = ObservationVersion.objects.live().get(identity=passage.observation_id)
        assert (each.subject, each.text, each.terms.split()) == (passage.subject, passage.text, passage.terms)
        assert (each.version_id, each.observed_at) == (version.pk, version.observed_at)
        assert each.token_bits == bytes(stored[passage].token_bits)
        assert each.vector.tolist() == pytest.approx(stored[passage].vector)
