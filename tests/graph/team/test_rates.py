from contextlib import suppress
from uuid import uuid4

import pytest
from django.utils import timezone

from graph.errors import RateLimited
from graph.models import RateWindow
from graph.team import rates
from graph.team.addresses import client_address
from graph.team.rates import Rate
from tests.fixtures import at_once


def admitted(rate, subject, tries):
    count = 0
    for _ in range(tries):
        with suppress(RateLimited):
            rate.spend(subject)
            count += 1
    return count


@pytest.mark.parametrize("calls", [1, 7, 253])
def test_a_limit_admits_exactly_its_calls_for_each_subject(db, calls):
    rate = Rate(calls, 3600, "calls")

    assert [admitted(rate, uuid4(), calls + 3) for _ in range(2)] == [calls, calls]


def test_zero_is_no_limit(db, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert admitted(Rate(0, 60, "calls"), "ann", 5) == 5


def test_a_refusal_names_the_limit_and_the_wait(db):
    rate = Rate(1, 3600, "calls an hour")
    rate.spend("ann")

    with pytest.raises(RateLimited, match="The limit is 1 calls an hour") as refusal:
        rate.spend("ann")

    assert 3000 < refusal.value.retry_after <= 3600


def test_a_new_window_starts_afresh_and_clears_those_that_ended(db):
    rate = Rate(2, 3600, "calls")
    admitted(rate, "ann", 5)
    admitted(rate, "bob", 5)
    RateWindow.objects.update(ends_at=timezone.now())

    assert admitted(rate, "ann", 5) == 2
    assert RateWindow.objects.count() == 1


def test_what_another_process_has_reserved_counts(db, monkeypatch):
    rate, subject = Rate(1000, 3600, "calls"), uuid4()
    rate.spend(subject)

    monkeypatch.setattr(rates, "_reserved", {})

    assert admitted(rate, subject, 1000) == 990


def test_parallel_calls_never_pass_the_limit(transactional_db):
    rate, subject = Rate(300, 3600, "calls"), uuid4()

    assert sum(at_once(*[lambda: admitted(rate, subject, 100)] * 4)) + admitted(rate, subject, 20) == 300


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("192.0.2.1", "192.0.2.2", False),
        ("::ffff:192.0.2.1", "::ffff:192.0.2.2", False),
        ("2001:db8::1", "2001:db8::2", True),
        ("2001:db8::1", "2001:db8:0:1::1", False),
        ("unknown", "unknown", True),
    ],
)
def test_an_address_counts_by_its_subscriber(rf, first, second, same):
    assert (
        client_address(rf.get("/", REMOTE_ADDR=first)) == client_address(rf.get("/", REMOTE_ADDR=second))
    ) == same
