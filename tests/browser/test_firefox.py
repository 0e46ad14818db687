"""Both paradigms run in Firefox, on its real clock. Playwright cannot drive Debian's build."""

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from experiments.models import Participation, Trial
from tests.support.frame_log import LOG_FRAMES, assert_timed_as_logged
from tests.support.person import (
    CALL_PERSON,
    CHOICES,
    FINISHED,
    MAIN_BUTTONS,
    PASSING,
    POOL,
    QUESTION,
    RIGHT_ANSWERS,
)
from tests.support.processes import wait_until
from tests.support.services import program
from tests.support.studies import export, teaching_study


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    # It would otherwise look up its maker's servers.
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_a_whole_run_with_a_reload(paradigm, firefox, server, request, tmp_path):
    if paradigm == "curriculum":
        study = request.getfixturevalue("study")
    else:
        study = teaching_study(request.getfixturevalue("trees"), "alta+review+explanations")
    pressed, reloads = [], [3]

    def find(selector):
        return firefox.find_elements(By.CSS_SELECTOR, selector)

    def call_person(function, argument=None):
        return firefox.execute_script(f"return ({CALL_PERSON})(arguments)", function, argument)

    def step():
        screen = call_person("nextScreen", {"goals": [], "passing": PASSING})
        if screen in ("choice", QUESTION) and len(pressed) in reloads:
            reloads.clear()
            firefox.refresh()
            firefox.execute_script(LOG_FRAMES)
        elif screen in ("choice", QUESTION):
            pressed.append(find(f"{CHOICES} span")[1].text)
            if len(pressed) % 2:
                webdriver.ActionChains(firefox).send_keys("2").perform()
            else:
                find(CHOICES)[1].click()
        elif screen not in (FINISHED, *PASSING):
            if screen == POOL:
                find(".thumbnails button")[0].click()
            ticks = f"{RIGHT_ANSWERS}|^7$"
            call_person("proceed", {"labelPattern": ticks, "selector": MAIN_BUTTONS})
        return screen == FINISHED

    firefox.get(server.url.replace("localhost", "127.0.0.1") + study.link)
    wait_until(step, 90, pause=lambda _: None)
    tables = export(study, tmp_path / "out")
    [person], trials = tables["participants"].iloc, tables["trials"]
    assert (person.status, person.browser, person.page_loads) == ("finished", "firefox", 2)
    assert list(trials.response_label) == pressed
    assert list(trials.interrupted).count(1) == 1
    assert not Participation.objects.get().events.filter(kind="error").exists()
    if paradigm == "curriculum":
        assert set(trials.clock) == {"animation_frame"}
        after_reload = Trial.objects.filter(index__gte=3).order_by("index")
        assert_timed_as_logged(after_reload, firefox.execute_script("return window.showings"))
    else:
        assert person.reviews >= 4
