"""Timed screens look the same under any colour scheme, while text pages follow the user's own."""

import io

from PIL import Image, ImageChops

from tests.support.person import CONSENT, POOL, QUESTION, TEACHING_FEEDBACK
from tests.support.studies import redesign, teaching_study

SCHEMES = {
    "dark high contrast": {"forced-colors": "active", "prefers-color-scheme": "dark"},
    "light high contrast": {"forced-colors": "active", "prefers-color-scheme": "light"},
    "darkened": {"prefers-color-scheme": "dark", "prefers-contrast": "more"},
}


def schemes_that_change(page):
    """List the schemes under which any pixel differs from the default scheme's."""
    session = page.context.new_cdp_session(page)

    def screenshot(features, is_darkened=False):
        listed = [{"name": name, "value": value} for name, value in features.items()]
        session.send("Emulation.setEmulatedMedia", {"features": listed})
        session.send("Emulation.setAutoDarkModeOverride", {"enabled": is_darkened})
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")

    changed = {name: screenshot(each, name == "darkened") for name, each in SCHEMES.items()}
    usual = screenshot({})
    return [name for name, each in changed.items() if ImageChops.difference(usual, each).getbbox()]


def test_the_curriculum_s_screens_have_the_same_pixels_under_any_scheme(study, visit, new_page):
    redesign(study, image_height_deg=8, mask_ms=50, training_s=0.6)
    page = new_page(viewport={"width": 800, "height": 560})
    person, changes = visit(page=page).go_until(CONSENT), {}
    assert schemes_that_change(page) == ["dark high contrast", "light high contrast"]

    person.go_until("page: Measure your screen")
    changes["card"] = schemes_that_change(page)
    person.go_until("blind spot").let_pass(1000)
    changes["blind spot"] = schemes_that_change(page)
    person.click("I cannot do this")
    for phase in ["start", "fixation", "image", "mask", "blank", "choice"]:
        person.go_until(phase)
        changes[phase] = schemes_that_change(page)
    person.go_until("training").wait_for_element(".flashing")
    changes["training and flash"] = schemes_that_change(page)
    assert {screen: schemes for screen, schemes in changes.items() if schemes} == {}


def test_the_teaching_screens_have_the_same_pixels_under_any_scheme(trees, visit, new_page):
    study = teaching_study(trees, "alta+review+explanations")
    person = visit(study.link, new_page(viewport={"width": 800, "height": 560}))
    for screen in (QUESTION, TEACHING_FEEDBACK, POOL):
        person.go_until(screen).page.keyboard.press("Digit1" if screen == POOL else "Shift")
        assert schemes_that_change(person.page) == [], screen
