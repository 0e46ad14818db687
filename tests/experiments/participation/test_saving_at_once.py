"""On PostgreSQL most batches take a short cut, which must store what the long way does."""

import random
from datetime import timedelta

import pytest
from django.db import connection

from experiments.participation import arrivals, saving_at_once
from tests.support.api import Visitor, stamp, trials_in
from tests.support.studies import THREE_CONDITIONS, create_study

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs PostgreSQL.")
OWN_COLUMNS = ("id", "participation_id", "received_at")


def state_of(visitor):
    person = visitor.participation
    rows = [*person.trials.order_by("index").values(), *person.events.order_by("pk").values()]
    return [
        (person.status, person.phase, person.phase_number),
        (person.timed_trials, person.mistimed_trials),
        *({name: row[name] for name in row if name not in OWN_COLUMNS} for row in rows),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_agree_on_any_order_of_batches_resends_and_second_answers(nod, seed, monkeypatch):
    study, rng = create_study(nod, THREE_CONDITIONS), random.Random(seed)
    key = arrivals.sign_key(study, "simulated", seed)
    records, histories = [], []
    for is_possible in (lambda: True, lambda: False):
        monkeypatch.setattr(saving_at_once, "is_possible", is_possible)
        visitor = Visitor(study, parameters={"key": key}).enrol()
        if not records:
            records = [*visitor.script(), stamp({"kind": "comment", "response": "'é\\\"%s 😀"})]
            trials_in(records)[1]["presentation"]["measured_ms"] += 100 / 3
            records += [each | {"id": stamp({})["id"]} for each in trials_in(records)[:3]]
            batches = [rng.choices(records, k=rng.randint(1, 3)) for _ in range(25)]
            batches += [[each] for each in records]
        histories.append([(visitor.send(batch).json(), state_of(visitor)) for batch in batches])
        person = visitor.participation
        assert person.reserved_until - person.active_at == timedelta(minutes=30)
        person.delete()
    assert histories[0] == histories[1]


def test_an_ordinary_batch_takes_one_statement(transactional_db, study, django_assert_num_queries):
    visitor = Visitor(study).enrol()
    first, second = trials_in(visitor.script())[1:3]
    visitor.send([first])
    before = visitor.participation.active_at
    with django_assert_num_queries(1):
        assert visitor.send([second, stamp({"kind": "showing", "trial_index": 3})]).json()["status"]
    assert visitor.participation.active_at > before


def test_a_statement_that_a_pooler_has_lost_loses_no_trial(transactional_db, study):
    visitor = Visitor(study).enrol()
    first, second = trials_in(visitor.script())[:2]
    visitor.send([first])
    connection.cursor().execute("DEALLOCATE ALL")
    assert visitor.send([second]).status_code == 200
    assert visitor.participation.trials.count() == 2
    connection.close()
