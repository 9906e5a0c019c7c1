"""One fault of each kind that can strike a single machine. test_deployment.py has a team's."""

from dataclasses import replace
from random import Random

import pytest

from tests.benchmarks.faults import audit, kinds
from tests.benchmarks.faults.shapes import SPACE, Machine


@pytest.fixture(scope="module")
def machine():
    with Machine() as machine:
        machine.check_next_calls()
        yield machine


@pytest.mark.parametrize(
    "fault",
    [
        kinds.interrupt_first_start,
        kinds.interrupt_migration,
        kinds.kill_postgres,
        kinds.drop_connections,
        kinds.fill_disk,
        kinds.take_model_away,
        kinds.kill_every_process,  # last, since those that lack the model wait 20 s before they look again
    ],
)
def test_nothing_is_lost_and_the_next_call_succeeds(machine, fault):
    if fault is kinds.fill_disk and not machine.disk.is_mount():
        pytest.skip("Only root can mount a small disk.")
    machine.suffer(fault, Random(0))
    assert machine.problems() == []


def test_every_vector_is_filled_in(machine):
    machine.end_leases()
    machine.wait_for_vectors()


def test_the_audit_notices_each_kind_of_damage(machine):
    write = next(each for each in machine.writes if each.outcome == "stored" and not each.is_document)
    machine.stdio_agents[0].call("memory_store", content=write.texts[0], type="note", source="")
    other = next(each for each in machine.writes if each.outcome == "stored" and each is not write)
    told = {
        "doubled": write,
        "lost": replace(other, mark="never-sent"),
        "half applied": replace(other, texts=[*other.texts, "one more"]),
        "applied, though refused": replace(other, outcome="STORE_FULL"),
    }
    with machine.database() as database:
        for problem, each in told.items():
            assert audit.problems(database, SPACE, [each])[0].startswith(f"{each}: {problem}")
