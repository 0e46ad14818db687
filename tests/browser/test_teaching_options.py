"""Rests, a criterion, study trials, a pre-test and timed images work as a participant sees them."""

import pytest

from experiments.models import Event, Participation, Trial
from experiments.participation import arrivals
from tests.support.person import (
    FINISHED,
    POOL,
    QUESTION,
    REST,
    STUDY,
    TEACHING_FEEDBACK,
    THINKING_MS,
    Person,
)
from tests.support.studies import add_follow_up, export, teaching_study

BUNDLES = "**/api/participation/bundles/**"
TIMED = {"teaching_image_ms": 100, "fixation_ms": 200, "mask_ms": 50, "blank_ms": 50}
SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


class Learner(Person):
    """This person lists the screens that they act on, and is right from `right_from` on."""

    def __init__(self, page, right_from=0):
        super().__init__(page)
        self.right_from, self.screens_met = right_from, []

    def act(self, screen):
        if screen not in self.passing:
            self.screens_met.append(screen.removeprefix("teaching "))
        super().act(screen)

    def choose(self):
        index, labels = len(self.pressed), self.choices()
        place = labels.index(Participation.objects.get().plan.trials[index].true_label)
        place = place if index >= self.right_from else 1 - place
        self.pressed.append(labels[place])
        self.page.keyboard.press(f"Digit{place + 1}")

    def screens_until(self, *goals, **options):
        self.screens_met = []
        return self.go_until(*goals, **options).screens_met


def position(person):
    return person.page.inner_text("#position")


def test_rests_come_between_blocks_and_a_criterion_ends_the_teaching(trees, visit, tmp_path):
    design = {"block_trials": 2, "rest_s": 30, "criterion_trials": 3, "criterion_percent": 100}
    study = teaching_study(trees, "interleaved", teaching_trials=12, test_trials=2, **design)
    person = Learner(visit(study.link).page, right_from=2).go_until("page: Learn")
    page = person.page
    assert "3 of the last 3 right" in page.inner_text("#task")
    person.go_until(REST)
    page.reload()
    button = person.wait_for(REST).page.locator("#task button")
    assert "finished block 1" in page.inner_text("#task")
    page.evaluate("testClock.stall(29_500)")
    page.keyboard.press("Enter")
    assert (button.inner_text(), button.is_disabled()) == ("Continue (1)", True)
    page.evaluate("testClock.stall(10_500)")
    page.keyboard.press("Enter")
    person.wait_for(QUESTION)
    page.reload()
    assert person.wait_for(QUESTION, REST).screen() == QUESTION
    assert position(person) == "Example 3 of at most 12"
    person.go_until(FINISHED)

    tables = export(study, tmp_path / "out")
    [row] = tables["participants"].iloc
    assert list(tables["trials"].kind) == ["teach"] * 5 + ["test"] * 2
    assert (row.teaching_trials_taken, row.reached_criterion) == (5, 1)
    rests = Event.objects.filter(kind="rest").order_by("trial_index")
    assert [(each.trial_index, round(each.duration_ms / 1000)) for each in rests] == [
        (2, 40),
        (4, 30),
    ]
    assert row.teaching_time_s == pytest.approx(5 * THINKING_MS / 1000, abs=0.5)


def test_a_pretest_study_trials_and_a_test_of_taught_images(trees, visit, tmp_path):
    design = {"pretest_trials": 2, "study_trials": 2, "old_test_trials": 2, "test_trials": 2}
    study = teaching_study(trees, "leitner+review+explanations", teaching_trials=3, **design)
    person = Learner(visit(study.link).page).go_until("page: Before you learn")
    page = person.page
    assert "{" not in page.inner_text("#task")
    assert person.screens_until(STUDY)[1:] == ["question", "question", "page: Learn"]
    image, explanation = person.pictures()
    assert (position(person), image != explanation) == ("Example 1 of 3", True)
    assert person.go_until(POOL).pictures(".thumbnails") == [image]
    page.reload()
    assert person.wait_for(POOL, STUDY, TEACHING_FEEDBACK).pictures(".thumbnails") == [image]
    assert person.screens_until("page: Test") == [
        *("pool", "study", "pool", "page: Learn", "question", "feedback", "pool")
    ]
    assert "There are 4 pictures" in page.inner_text("#task")
    assert position(person.go_until(QUESTION)) == "Test · 1 of 4"
    person.go_until(FINISHED)

    tables = export(study, tmp_path / "out")
    [row], kinds = tables["participants"].iloc, list(tables["trials"].kind)
    assert kinds[:5] == ["pretest", "pretest", "study", "study", "teach"]
    assert sorted(kinds[5:]) == ["old_test", "old_test", "test", "test"]
    assert list(tables["trials"].response_label) == person.pressed
    assert (row.pretest_accuracy, row.old_test_accuracy) == (1, 1)
    # The pre-test is not teaching.
    assert row.teaching_time_s == pytest.approx(3 * THINKING_MS / 1000, abs=0.35)


@pytest.mark.parametrize("condition", ["interleaved+review", "tracking"])
def test_a_run_without_a_test_ends_after_its_last_feedback(trees, visit, condition):
    teaching_study(trees, condition, teaching_trials=2, test_trials=0)
    person = Learner(visit("/s/trees/").page).go_until(TEACHING_FEEDBACK, answers=2)
    person.page.reload()
    assert person.screens_until("rating") == ["feedback"]
    person.go_until(FINISHED)
    assert Trial.objects.count() == 2


def test_timed_images_are_shown_once_with_no_press_to_spare(trees, visit, tmp_path):
    design = TIMED | {"study_trials": 1, "teaching_trials": 3, "test_trials": 2}
    study = teaching_study(trees, "tracking+explanations", test_image_ms=200, **design)
    person = Learner(visit(study.link).page).go_until("page: Learn")
    label = person.page.locator(".timed-trial .label")
    opacities = {}
    for phase in ("fixation", "image", "mask"):
        [image, *_] = person.go_until(phase).pictures(".timed-trial")
        opacities[phase] = label.evaluate("label => getComputedStyle(label).opacity")
    assert opacities == {"fixation": "0.001", "image": "1", "mask": "0.001"}
    assert label.inner_text() == f"This is: {Participation.objects.get().plan.trials[0].true_label}"
    [explanation] = person.go_until(STUDY).pictures()
    assert explanation != image

    assert person.screens_until("image") == ["study", "page: Learn"]
    [image, *_] = person.pictures(".timed-trial")
    [explanation] = person.go_until(TEACHING_FEEDBACK).pictures()
    assert explanation != image
    # Only a trial that follows an answer needs Start.
    assert person.screens_until("rating") == [
        *("feedback", "choice", "feedback", "page: Test", "choice", "start", "choice")
    ]
    person.go_until(FINISHED)
    trials = export(study, tmp_path / "out")["trials"]
    assert list(trials.measured_ms) == [100, 100, 100, 200, 200]
    assert (set(trials.mask_ms), set(trials.interrupted)) == ({50}, {0})
    assert list(trials.response_label) == person.pressed


def test_a_timed_image_waits_for_start_after_a_hidden_tab_or_a_reload(trees, visit):
    teaching_study(trees, "tracking", **TIMED)
    person, held = visit("/s/trees/").go_until("choice"), []
    page = person.page
    page.route(BUNDLES, lambda route: held.append(route))
    assert person.go_until(TEACHING_FEEDBACK).pictures() == []
    person.wait_until(lambda: held)
    page.keyboard.press("Space")
    page.evaluate(SET_HIDDEN, True)
    held[0].continue_()
    page.unroute(BUNDLES)
    assert person.wait_for("start", "fixation").screen() == "start"
    page.evaluate(SET_HIDDEN, False)

    person.go_until("image")
    page.reload()
    assert person.wait_for("start", "fixation").screen() == "start"
    assert "was interrupted" in page.inner_text(".start")
    person.go_until(FINISHED)
    flags = [trial.flags for trial in Trial.objects.with_interruptions().order_by("index")]
    assert flags[:3] == [[], ["interrupted"], []]


def test_no_timed_example_begins_while_a_download_is_under_way(trees, visit, new_page):
    teaching_study(trees, "interleaved", **TIMED)
    page, routes = new_page(), []
    page.route(BUNDLES, lambda route: routes.append(route))
    person = visit("/s/trees/", page).go_until("page: Learn")
    examples, test = person.wait_until(lambda: routes[1:] and routes)
    examples.continue_()
    person.proceed()
    person.wait_for_element("#notice .waiting, .timed-trial")
    assert page.locator(".timed-trial").count() == 0
    test.continue_()
    person.go_until("choice")


@pytest.mark.parametrize("phase", ["Teaching", "Test"])
def test_a_preview_of_an_adaptive_teacher_starts_at_the_chosen_phase(trees, visit, phase):
    design = {"pretest_trials": 2, "teaching_trials": 2, "test_trials": 2}
    study = teaching_study(trees, "leitner+review", **design)
    key = arrivals.sign_key(study, "preview", None, "leitner+review", phase)
    person = visit(f"{study.link}?key={key}").go_until(QUESTION)
    assert position(person) == {"Teaching": "Example 1 of 2", "Test": "Test · 1 of 2"}[phase]
    person.go_until(FINISHED)


def test_a_follow_up_has_only_a_test(trees, visit):
    study = teaching_study(trees, "tracking+review", teaching_trials=2, test_trials=2)
    add_follow_up(study, min_delay_hours=0)
    link = visit(study.link).go_until(FINISHED).page.locator(".link a").inner_text()
    person = Learner(visit(link[link.index("/s/") :]).page)
    assert person.screens_until(QUESTION)[-1] == "page: Test"
    Person(person.page).go_until(FINISHED)
    assert list(Participation.objects.latest("pk").trials.values_list("kind")) == [("test",)] * 2
