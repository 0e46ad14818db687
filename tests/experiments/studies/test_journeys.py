import pytest

from experiments.models import Study
from experiments.studies import designs, journeys
from tests.support.studies import (
    SURVEY,
    THREE_CONDITIONS,
    add_follow_up,
    create_study,
    redesign,
    teaching_study,
)


def journey_of(study):
    design = (study := Study.objects.get(pk=study.pk)).current_design()
    return journeys.describe(study, design.typed_settings(), design.conditions, design.stage_sizes)


def titles(study):
    return [step.title for step in journey_of(study).steps]


@pytest.mark.parametrize("task_sizes", [[2, 1], [1, 1, 1], [3]])
def test_the_drawing_has_the_phases_and_the_trials_of_a_real_plan(nod, task_sizes):
    study = create_study(nod, THREE_CONDITIONS | {"task_sizes": task_sizes})
    phases = study.paradigm.phases(designs.sample_plan(study.current_design()))
    assert titles(study)[1:-1] == [phase.name for phase in phases[:-1]]
    for step, phase in zip(journey_of(study).steps[1:], phases, strict=True):
        if phase.trial_indices:
            assert step.detail.startswith(f"{len(phase.trial_indices)} trial")


def test_a_survey_and_a_follow_up_are_drawn_and_their_times_add_up(trees):
    study = teaching_study(trees, "random", pretest_trials=2, test_share=0.5)
    redesign(study, SURVEY, image_height_deg=8)
    opening, closing = ["Consent", "Calibration", "Survey"], ["Survey", "Rating and debrief"]
    assert titles(study) == [*opening, "Instructions", "Pre-test", "Teaching", "Test", *closing]
    journey = journey_of(study)
    assert journey.minutes == study.current_design().minutes
    assert 0 <= journey.minutes - sum(step.duration_s for step in journey.steps) / 60 < 2
    assert {"Test", "Teaching", "Pre-test"} & {*titles(add_follow_up(study))} == {"Test"}


def test_the_cost_is_for_the_pay_that_is_set_or_else_for_a_recruiter_s_minimum(nod):
    study = create_study(nod)
    # 17 minutes at 8.00 an hour come to 2.27, and there are 4 places in each of 60 conditions.
    assert (journey_of(study).minutes, journey_of(study).cost) == (17, "544.80 USD")
    Study.objects.update(currency="JPY")
    assert journey_of(study).cost == ""
    Study.objects.update(base_pay_cents=300, max_bonus_cents=150)
    assert journey_of(study).cost == "1,080.00 JPY"
