"""Field failure 13 in a real browser. frontend/test/timing/frames.test.ts has every refresh rate."""

import io

import pytest
from PIL import Image

from experiments.models import Event, Trial
from tests.support import chromium
from tests.support.person import Person
from tests.support.studies import TINY, create_study

# Headless Chromium runs at 60 Hz only. Power saving halves the rate in just this way.
HALVE_THE_RATE = """const request = requestAnimationFrame;
window.requestAnimationFrame = (call) => request(() => request(call));"""
STALL_DURING_THE_IMAGE = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".timed-trial[data-phase=image]")) return;
  observer.disconnect();
  const until = performance.now() + 450;
  setTimeout(() => { while (performance.now() < until); }, 50);
}).observe(document.body, { subtree: true, attributes: true })"""


def first_trial(person):
    person.go_until("feedback")
    return Trial.objects.with_interruptions().get()


@pytest.mark.parametrize("hz", [30, 60])
def test_field_failure_13_the_rate_is_measured_and_the_frames_fit_it(study, visit, new_page, hz):
    page = new_page()
    if hz == 30:
        page.add_init_script(HALVE_THE_RATE)
    visit(page=page).go_until("rating")
    trials = Trial.objects.all()
    assert {(trial.requested_ms, trial.clock) for trial in trials} == {(200, "presentation")}
    assert sorted(trial.refresh_hz for trial in trials)[2] == pytest.approx(hz, rel=0.02)
    for trial in trials:
        assert trial.mistimed or trial.frames == round(0.2 * trial.refresh_hz)


@pytest.mark.parametrize("clock", ["presentation", "animation_frame"])
def test_field_failure_13_a_stall_is_measured_and_flagged(study, visit, new_page, clock):
    page = new_page()
    if clock == "animation_frame":
        page.add_init_script(
            "Object.defineProperty(PerformanceObserver, 'supportedEntryTypes', { value: [] })"
        )
    person = visit(page=page).go_until("start")
    page.evaluate(STALL_DURING_THE_IMAGE)
    trial = first_trial(person)
    assert (trial.clock, trial.flags) == (clock, ["mistimed"])
    assert trial.measured_ms > 400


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


def test_the_image_leaves_no_trace_outside_its_own_phase(nod, visit):
    create_study(nod, TINY | {"fixation_ms": 2000, "image_ms": 2000, "blank_ms": 2000})
    person = visit().go_until("start")
    person.start()
    colours = {}
    for phase in ["fixation", "image", "blank"]:
        person.wait_for(phase)
        middle = person.page.screenshot(clip={"x": 400, "y": 120, "width": 480, "height": 480})
        colours[phase] = {
            c for _, c in Image.open(io.BytesIO(middle)).convert("RGB").getcolors(10**6)
        }
    assert colours["fixation"] == {(128, 128, 128), (0, 0, 0)}
    assert len(colours["image"]) > 100
    assert colours["blank"] == {(128, 128, 128)}
