"""Field failure 13 in a real browser. frontend/test/frames.test.ts has every refresh rate."""

import io

import pytest
from PIL import Image

from experiments.models import Event, Trial
from tests.support import chromium
from tests.support.person import Person
from tests.support.studies import TINY, create_study

# Chromium under Playwright is never hidden, so this does what a hidden tab does.
HIDEABLE = """let hidden = false, held = [];
const request = requestAnimationFrame;
window.requestAnimationFrame = (call) => request((at) => (hidden ? held.push(call) : call(at)));
Object.defineProperty(document, "hidden", { get: () => hidden });
window.setHidden = (value) => {
  hidden = value;
  document.dispatchEvent(new Event("visibilitychange"));
  held.splice(0).forEach(requestAnimationFrame);
};"""
WHEN_IMAGE_SHOWS = """(action) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".stage[data-phase=image]")) return;
  observer.disconnect();
  setTimeout(() => {
    if (action === "hide") return setHidden(true), setTimeout(setHidden, 400, false);
    const until = performance.now() + 400; while (performance.now() < until);
  }, 50);
}).observe(document.body, { subtree: true, attributes: true })"""


def first_trial(person):
    person.go_until("feedback")
    return Trial.objects.with_interruptions().get()


@pytest.mark.parametrize("hz", [30, 60, 120])
def test_field_failure_13_the_rate_is_measured_and_the_frames_fit_it(study, playwright, server, hz):
    with chromium.launch(playwright, f"--fake-vsync-rate={hz}") as browser:
        page = browser.new_page()
        page.goto(f"{server.url}/s/shapes/")
        Person(page).go_until("rating")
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
    page.evaluate(WHEN_IMAGE_SHOWS, "stall")
    trial = first_trial(person)
    assert (trial.clock, trial.flags) == (clock, ["mistimed"])
    assert trial.measured_ms > 400


def test_field_failure_13_a_hidden_tab_flags_a_trial_and_pauses_training(nod, visit, new_page):
    create_study(nod, TINY | {"training_s": 1.5})
    page = new_page()
    page.add_init_script(HIDEABLE)
    person = visit(page=page).go_until("start")
    page.evaluate(WHEN_IMAGE_SHOWS, "hide")
    assert "tab_hidden" in first_trial(person).flags

    person.go_until("training")
    page.evaluate("setHidden(true)")
    page.wait_for_timeout(2000)
    page.evaluate("setHidden(false)")
    page.wait_for_timeout(300)
    assert page.inner_text(".training h1") == "The Miller family"
    person.go_until("start")
    exposures = Event.objects.filter(kind="exposure", step="training-1")
    assert sum(event.duration_ms for event in exposures) == pytest.approx(1500, abs=260)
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
