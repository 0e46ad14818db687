from experiments.models import Study
from experiments.payments import budget, ledger
from experiments.payments.affordability import can_afford
from tests.support.api import Visitor, mturk
from tests.support.studies import let_time_pass


def assert_agrees_with_the_balance(study):
    study.refresh_from_db()
    free_cents = budget.balance(study).free_cents
    assert can_afford(study, free_cents)
    assert not can_afford(study, free_cents + 1)


def test_it_agrees_with_the_balance_to_the_cent_as_people_come_finish_and_leave(study):
    pay = {"base_pay_cents": 100, "max_bonus_cents": 50, "budget_cents": 5000}
    Study.objects.update(places_per_condition=9, **pay)
    assert_agrees_with_the_balance(study)
    first, _ = (Visitor(study, **mturk(f"A{n}", f"B{n}")).enrol() for n in range(2))
    assert_agrees_with_the_balance(study)
    ledger.add(first.participation.claim, "extra", cents=700, fee_cents=140, occasion="thanks")
    assert_agrees_with_the_balance(study)
    first.complete()
    assert_agrees_with_the_balance(study)
    let_time_pass(study.participations, days=1)
    assert_agrees_with_the_balance(study)


def test_it_counts_the_places_that_a_listing_holds(prolific):
    prolific.publish()
    assert budget.balance(prolific.study).reserved_cents > 0
    assert_agrees_with_the_balance(prolific.study)
