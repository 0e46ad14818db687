"""Each fresh press gives one answer, and an early, held or doubled press gives none."""

import pytest

from experiments.models import Participation, Trial
from tests.support.person import DEBRIEF, FINISHED
from tests.support.studies import TINY, create_study


@pytest.fixture
def person(nod, visit):
    create_study(nod, TINY | {"fixation_ms": 600, "practice_trials": 0})
    return visit().go_until("start")


def stays_on(person, screen):
    person.let_pass(300)
    return person.screen() == screen


def saved_trial(person):
    return person.wait_until_saved(Trial.objects.first)


def button_number(trial):
    choices = Participation.objects.get().plan.trials[trial.index].choices
    return list(choices.values()).index(trial.response) + 1


def test_field_failure_14_early_and_held_keys_answer_nothing(person):
    keyboard = person.page.keyboard
    keyboard.down("Space")
    person.wait_for("fixation")
    keyboard.press("Digit2")
    keyboard.down("Digit1")
    person.wait_for("choice")
    for _ in range(3):
        keyboard.down("Digit1")
    assert stays_on(person, "choice")

    keyboard.up("Digit1")
    keyboard.press("CapsLock")
    keyboard.press("Shift+Digit2")
    person.wait_for("start")
    keyboard.down("Space")
    assert stays_on(person, "start")
    trial = saved_trial(person)
    assert (button_number(trial), trial.input_method) == (2, "keyboard")
    assert trial.rt_ms == 300


def test_field_failure_14_a_double_click_is_one_answer(person):
    person.page.get_by_role("button", name="Start").dblclick()
    person.wait_for("choice")
    assert stays_on(person, "choice")
    person.page.locator(".choice button").first.dblclick()
    person.wait_for("start")
    assert stays_on(person, "start")
    assert (button_number(saved_trial(person)), Trial.objects.get().input_method) == (1, "pointer")


def test_field_failure_14_a_held_enter_or_a_double_click_skips_no_page(study, visit):
    person = visit().go_until("page: Practice")
    person.page.keyboard.down("Enter")
    person.wait_for("start")
    person.page.keyboard.down("Enter")
    assert stays_on(person, "start")
    person.page.keyboard.up("Enter")
    person.page.get_by_role("button", name="Start").dispatch_event("click", {"detail": 2})
    assert stays_on(person, "start")


def test_response_time_is_the_event_s_and_not_the_busy_page_s(person):
    person.go_until("choice").let_pass(500)
    person.page.evaluate("addEventListener('keydown', () => testClock.stall(1500), true)")
    person.page.keyboard.press("Numpad1")
    assert saved_trial(person).rt_ms == 500


def test_the_whole_study_works_by_keyboard_alone(study, visit):
    person = visit()
    keys_for = {
        "page: Before you begin": "Tab Enter",
        "check": "Tab Tab ArrowDown Tab ArrowDown ArrowDown Tab Enter",
        "page: Which shape flashed?": "Tab Enter",
        "rating": "Tab Space Tab Tab Enter",
        "start": "Space",
        "choice": "Tab Enter",
    }

    def press(screen):
        is_page = screen in ("feedback", DEBRIEF) or screen.startswith("page: ")
        for key in keys_for.get(screen, "Enter" if is_page else "").split():
            person.page.keyboard.press(key)

    person.act = press
    person.go_until(FINISHED)
    assert set(Trial.objects.values_list("input_method", flat=True)) == {"keyboard"}
