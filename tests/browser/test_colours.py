"""Timed screens look the same under any colour scheme, and pages to read follow a person's own."""

import io

from PIL import Image, ImageChops

from tests.support.person import CONSENT, POOL, QUESTION, VERDICT
from tests.support.studies import redesign, teaching_study

# Frames stop for as long as the selector matches, so that a brief screen can be photographed.
HOLD_FRAMES = """const request = requestAnimationFrame;
window.requestAnimationFrame = (call) => request(function attempt(now) {
  if (window.held && document.querySelector(window.held)) request(attempt);
  else call(now);
});"""
SCHEMES = {
    "dark high contrast": {"forced-colors": "active", "prefers-color-scheme": "dark"},
    "light high contrast": {"forced-colors": "active", "prefers-color-scheme": "light"},
    "darkened": {"prefers-color-scheme": "dark", "prefers-contrast": "more"},
}


def schemes_that_change(page):
    """The schemes under which any pixel differs from the usual."""
    session = page.context.new_cdp_session(page)

    def photograph(features, is_darkened=False):
        listed = [{"name": name, "value": value} for name, value in features.items()]
        session.send("Emulation.setEmulatedMedia", {"features": listed})
        session.send("Emulation.setAutoDarkModeOverride", {"enabled": is_darkened})
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")

    changed = {name: photograph(each, name == "darkened") for name, each in SCHEMES.items()}
    usual = photograph({})
    return [name for name, each in changed.items() if ImageChops.difference(usual, each).getbbox()]


def test_the_curriculum_s_screens_have_the_same_pixels_under_any_scheme(study, visit, new_page):
    redesign(study, image_height_deg=8, mask_ms=50, training_s=0.6)
    page = new_page(viewport={"width": 800, "height": 560})
    page.add_init_script(HOLD_FRAMES)
    person, changes = visit(page=page).go_until(CONSENT), {}
    assert schemes_that_change(page) == ["dark high contrast", "light high contrast"]

    def hold(selector):
        page.evaluate("selector => window.held = selector", selector)

    person.go_until("page: Measure your screen")
    changes["card"] = schemes_that_change(page)
    hold(".dot[style]")
    person.go_until("blind spot")
    page.locator(".dot[style]").wait_for()
    changes["blind spot"] = schemes_that_change(page)
    hold(None)
    # A press counts only once the dot has begun to move.
    while person.screen() == "blind spot":
        page.evaluate("document.querySelector('.blind-spot button')?.click()")
        page.wait_for_timeout(100)
    person.go_until("start")
    changes["start"] = schemes_that_change(page)
    for phase in ["fixation", "image", "mask", "blank", "choice"]:
        hold(f"[data-phase={phase}]")
        person.go_until(phase)
        changes[phase] = schemes_that_change(page)
    hold(".flashing")
    person.go_until("training")
    page.locator(".flashing").wait_for()
    changes["training and flash"] = schemes_that_change(page)
    assert {screen: schemes for screen, schemes in changes.items() if schemes} == {}


def test_the_teaching_screens_have_the_same_pixels_under_any_scheme(trees, visit, new_page):
    study = teaching_study(trees, "alta+review+explanations")
    person = visit(study.link, new_page(viewport={"width": 800, "height": 560}))
    for screen in (QUESTION, VERDICT, POOL):
        person.go_until(screen).page.keyboard.press("Digit1" if screen == POOL else "Shift")
        assert schemes_that_change(person.page) == [], screen
