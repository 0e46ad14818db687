"""A study admits people by their device. frontend/test/screens/device.test.ts has more devices."""

import pytest

from tests.support.person import CONSENT
from tests.support.studies import export, redesign

MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/18.0 Safari/605"
CHROME = "Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
# Chromium's emulation of touch takes the mouse away, so this adds touch points beside it.
ADD_TOUCH_POINTS = "Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })"


@pytest.fixture
def device(new_page):
    def open_page(user_agent, has_mouse):
        page = new_page(user_agent=user_agent, has_touch=not has_mouse)
        if has_mouse:
            page.add_init_script(ADD_TOUCH_POINTS)
        return page

    return open_page


def test_tablets_are_stopped_before_consent_whatever_they_call_themselves(study, visit, device):
    for user_agent, has_mouse in [
        (MAC, False),
        (MAC, True),
        (CHROME.format("Linux; Android 10; K"), False),
        (CHROME.format("X11; Linux x86_64"), False),
    ]:
        person = visit(page=device(user_agent, has_mouse))
        person.wait_for(CONSENT, "notice")
        assert person.screen() == "notice: This device will not do", user_agent


def test_a_touch_screen_laptop_stays_in_and_the_kind_is_exported(study, visit, device, tmp_path):
    laptop = device(CHROME.format("Windows NT 10.0; Win64; x64"), has_mouse=True)
    visit(page=laptop).go_until("check")
    redesign(study, allow_mobile=True)
    visit(page=device(MAC, has_mouse=False)).go_until("check")
    assert list(export(study, tmp_path)["participants"].device_kind) == ["computer", "tablet"]
