"""An image is shown for its duration, or its trial is flagged.

frontend/test/timing/frames.test.ts has more refresh rates.
"""

import io

import pytest
from PIL import Image

from experiments.models import Event, Trial
from tests.support import chromium
from tests.support.frame_log import LOG_FRAMES, assert_timed_as_logged
from tests.support.person import FINISHED, Person
from tests.support.studies import TINY, create_study

STALL_DURING_THE_IMAGE = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".timed-trial[data-phase=image]")) return;
  observer.disconnect();
  const until = performance.now() + 450;
  setTimeout(() => { while (performance.now() < until); }, 50);
}).observe(document.body, { subtree: true, attributes: true })"""


def first_trial(person):
    person.go_until("feedback")
    return Trial.objects.with_interruptions().get()


@pytest.mark.parametrize(("hz", "frames"), [(30, 6), (60, 12), (144, 29)])
def test_field_failure_13_the_rate_is_measured_and_the_frames_fit_it(study, visit, hz, frames):
    person = visit()
    person.page.evaluate("hz => testClock.refreshHz = hz", hz)
    # The image stays for all of its frames, and for no more.
    person.go_until("image").let_pass((frames - 1) * 1000 / hz)
    assert person.screen() == "image"
    person.let_pass(1000 / hz)
    assert person.screen() == "blank"
    trial = first_trial(person)
    assert (trial.requested_ms, trial.refresh_hz, trial.frames) == (200, hz, frames)
    assert (trial.measured_ms, trial.flags) == (round(frames * 1000 / hz, 2), [])


def test_field_failure_13_real_frames_end_the_image_and_real_paints_measure_it(
    study, visit, new_page
):
    person = visit(page=new_page(real_time=True))
    person.page.evaluate(LOG_FRAMES)
    person.go_until(FINISHED)
    trials = Trial.objects.order_by("index")
    assert "presentation" in {trial.clock for trial in trials}
    assert_timed_as_logged(trials, person.page.evaluate("showings"))


def test_field_failure_13_a_stall_is_measured_by_paints_and_flagged(study, visit, new_page):
    person = visit(page=new_page(real_time=True)).go_until("start")
    person.page.evaluate(STALL_DURING_THE_IMAGE)
    trial = first_trial(person)
    assert (trial.clock, trial.flags) == ("presentation", ["mistimed"])
    assert trial.measured_ms > 400


def test_field_failure_13_a_stall_is_measured_by_frames_and_flagged(study, visit):
    person = visit().go_until("image")
    person.page.evaluate("testClock.stall(450)")
    trial = first_trial(person)
    assert (trial.clock, trial.flags) == ("animation_frame", ["mistimed"])
    assert (trial.measured_ms, trial.frames) == (466.67, 28)


def test_field_failure_13_a_hidden_tab_flags_a_trial_and_pauses_training(nod, playwright, server):
    create_study(nod, TINY | {"training_s": 3, "image_ms": 1500})
    with chromium.ordinary_tab(playwright) as tab:
        tab.page.goto(f"{server.url}/s/shapes/")
        Person(tab.page).go_until("image")
        tab.hide_for(2)
        assert "tab_hidden" in first_trial(Person(tab.page)).flags

        Person(tab.page).go_until("training")
        tab.hide_for(3.5)
        assert tab.page.inner_text(".training h1") == "The Miller family"
        Person(tab.page).go_until("choice")
    assert Event.objects.filter(kind="tab_hidden").count() == 2
    exposures = Event.objects.filter(kind="exposure", step="training-1")
    assert sum(event.duration_ms for event in exposures) == pytest.approx(3000, abs=260)
    assert Event.objects.get(kind="flash").duration_ms > 0


def test_the_image_leaves_no_trace_outside_its_own_phase(study, visit):
    person = visit()
    colours = {}
    for phase in ["fixation", "image", "blank"]:
        person.go_until(phase)
        middle = person.page.screenshot(clip={"x": 400, "y": 120, "width": 480, "height": 480})
        colours[phase] = {
            c for _, c in Image.open(io.BytesIO(middle)).convert("RGB").getcolors(10**6)
        }
    assert colours["fixation"] == {(128, 128, 128), (0, 0, 0)}
    assert len(colours["image"]) > 100
    assert colours["blank"] == {(128, 128, 128)}
