"""A run resumes after a reload, a later return or the opening of a second window."""

import pytest

from experiments.models import Event, Participation, Trial
from tests.support.person import AS_WORKER, FINISHED, SEND_DELAY_MS
from tests.support.studies import TINY, create_study, export, let_time_pass

WORKER_LINK = f"/s/shapes/{AS_WORKER}"


def test_field_failure_6_a_reload_in_any_phase_resumes_and_flags_what_it_cut(nod, visit, tmp_path):
    study = create_study(nod, TINY | {"fixation_ms": 600, "image_ms": 500})
    person = visit().go_until("feedback")
    person.page.reload()
    for answered, phase in enumerate(["fixation", "image", "choice"], start=1):
        person.go_until("start", answers=answered).go_until(phase).let_pass(100)
        person.page.reload()
        person.go_until("start")
        assert "was interrupted" in person.page.inner_text(".start")
    person.go_until(FINISHED)
    code = person.code()
    person.page.reload()
    assert person.go_until(FINISHED).code() == code

    tables = export(study, tmp_path)
    assert list(tables["trials"].response_label) == person.pressed
    assert list(tables["trials"].interrupted) == [0, 1, 1, 1, 0, 0]
    assert list(tables["participants"].page_loads) == [5]


def test_field_failure_6_a_reload_in_training_gives_only_the_rest_of_it(nod, visit):
    create_study(nod, TINY | {"training_s": 3})
    person = visit().go_until("training")
    person.let_pass(2500)
    person.page.reload()
    person.go_until("training").let_pass(17)
    shown_ms = person.page.evaluate("document.querySelector('.training progress').value")
    assert shown_ms == pytest.approx(2500, abs=17)
    person.go_until("start")
    exposures = Event.objects.filter(kind="exposure", step="training-1")
    assert sum(event.duration_ms for event in exposures) == pytest.approx(3000, abs=17)


def test_a_first_task_without_a_test_resumes_at_each_of_its_steps(nod, visit, tmp_path):
    study = create_study(nod, TINY | {"task_sizes": [1, 1], "training_s": 2})
    person, screens = visit().go_until("training"), []
    for goal in ("page: Which shape flashed?", "training", "page: Round 2 of 2: the test"):
        person.let_pass(500)
        person.page.reload()
        screens.append(person.wait_for("page: ").screen())
        person.go_until(goal)
    assert screens == ["page: Round 1 of 2", "page: Which shape flashed?", "page: Round 2 of 2"]
    person.go_until(FINISHED)

    tables = export(study, tmp_path)
    assert list(tables["trials"].task) == [0, 2, 2, 2, 2, 2]
    assert list(tables["results"].trials_used) == [0, 4]
    assert tables["participants"].flashes_asked[0] == 2
    assert tables["participants"].total_exposure_ms[0] == pytest.approx(4000, abs=70)


def test_field_failure_6_a_return_follows_the_study_s_limit(study, visit):
    person = visit(WORKER_LINK).go_until("start", answers=3)
    person.wait_until_saved(lambda: Trial.objects.count() == 3)
    let_time_pass(study.participations, hours=1)
    in_clean_browser = visit(WORKER_LINK).go_until("start")
    assert "3 of 5" in in_clean_browser.page.inner_text("#position")

    let_time_pass(study.participations, days=1)
    a_day_later = visit(WORKER_LINK, in_clean_browser.page)
    a_day_later.wait_for("notice: Too much time has passed")
    assert a_day_later.code() == Participation.objects.get().claim_code


@pytest.mark.parametrize("same_browser", [True, False])
def test_field_failure_7_one_id_in_two_windows(study, visit, new_page, same_browser):
    stale = visit(WORKER_LINK).go_until("choice", answers=2)
    fresh = visit(WORKER_LINK, new_page(stale.page.context if same_browser else None))
    fresh.go_until("start", answers=1).wait_until_saved(lambda: Trial.objects.count() == 3)
    if stale.screen() == "choice":
        stale.choose()
        stale.let_pass(SEND_DELAY_MS)
    stale.wait_for("notice: The study is open in another window")
    fresh.go_until(FINISHED)

    plan = Participation.objects.get().plan
    assert list(Trial.objects.order_by("index").values_list("index", flat=True)) == [*range(6)]
    assert Trial.objects.get(index=2).response == plan.trials[2].choices[fresh.pressed[0]]
