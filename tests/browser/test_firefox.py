"""Both paradigms in Firefox, which Playwright cannot drive as Debian builds it."""

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from experiments.models import Participation
from tests.support.person import CHOICES, FINISHED, POOL, QUESTION, READ_SCREEN, RIGHT_ANSWERS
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

    def step():
        screen = firefox.execute_script(f"return ({READ_SCREEN})()")
        if screen in ("choice", QUESTION) and len(pressed) in reloads:
            reloads.clear()
            firefox.refresh()
        elif screen in ("choice", QUESTION):
            pressed.append(find(f"{CHOICES} span")[1].text)
            if len(pressed) % 2:
                webdriver.ActionChains(firefox).send_keys("2").perform()
            else:
                find(CHOICES)[1].click()
        elif screen.startswith(
            ("page", "notice: What", "check", "rating", "start", "feedback")
        ) or (screen in (POOL, "lesson feedback")):
            labels = [
                e for e in find("#task label") if RIGHT_ANSWERS.search(e.text) or e.text == "7"
            ]
            for each in [*labels, *find(".thumbnails button")[:1]]:
                each.click()
            find(":is(#notice, #task:not([inert])) .jspsych-btn")[0].click()
        return screen == FINISHED

    firefox.get(server.url.replace("localhost", "127.0.0.1") + study.link)
    wait_until(step, 90)
    tables = export(study, tmp_path / "out")
    [person], trials = tables["participants"].iloc, tables["trials"]
    assert (person.status, person.browser, person.page_loads) == ("finished", "firefox", 2)
    assert list(trials.response_label) == pressed
    assert list(trials.interrupted).count(1) == 1
    assert not Participation.objects.get().events.filter(kind="error").exists()
    if paradigm == "curriculum":
        # A busy machine can only lengthen a showing by this clock.
        assert set(trials.clock) == {"animation_frame"}
        assert 150 < trials.measured_ms.min() < 300
    else:
        assert person.reviews >= 4
