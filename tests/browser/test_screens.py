"""The optional screens work, and everyone can use them: by touch, or in another language."""

import math
import re

import pytest

from experiments.models import Participation
from experiments.paradigms.common.markup import PLACEHOLDER
from experiments.participation import arrivals
from tests.support.api import Visitor, mturk, trials_in
from tests.support.axe import serious_findings
from tests.support.person import (
    AS_WORKER,
    CHOICES,
    CONSENT,
    DEBRIEF,
    FINISHED,
    PASSING,
    POOL,
    QUESTION,
    REST,
    STUDY,
    TEACHING_FEEDBACK,
    WITHDRAW_QUESTION,
    Person,
)
from tests.support.studies import SURVEY, add_follow_up, export, redesign, teaching_study

CARD = "page: Measure your screen"
# After a frame and a pause of 700 ms, the dot moves from 150 px at 125 px a second.
DOT_AT_300_PX_MS = 1000 / 60 + 700 + 1200


def every_teaching_screen(trees):
    design = {"pretest_trials": 2, "study_trials": 1, "block_trials": 2, "rest_s": 0}
    design |= {"criterion_trials": 3, "old_test_trials": 2, "test_trials": 2, "test_image_ms": 50}
    return teaching_study(trees, "alta+review+explanations", fixation_ms=200, **design)


class Respondent(Person):
    """This person also answers the survey, and gives up on the calibration."""

    def act(self, screen):
        if screen == "blind spot":
            # A press counts only once the dot has begun to move.
            self.let_pass(1000)
            self.click("I cannot do this")
        elif screen == "survey":
            if self.page.get_by_label("Your age?").count():
                self.page.get_by_label("Your age?").fill("3e1")
                self.page.get_by_label("Left").check()
            else:
                self.click("Continue")
                assert self.screen() == "survey"
                self.page.get_by_label("Glasses").check()
                self.page.get_by_label("Notes").check()
                self.page.get_by_label("How did you do it?").fill("=1+1")
            self.click("Continue")
        else:
            super().act(screen)


class Auditor(Respondent):
    """This person runs axe on the training and on each screen that waits for a press."""

    passing = [each for each in PASSING if each != "training"]

    def __init__(self, page):
        super().__init__(page)
        self.findings = {}

    def audit(self, screen):
        self.findings[screen] = serious_findings(self.page)

    def act(self, screen):
        if screen not in (*self.passing, *self.findings):
            self.audit(screen)
        super().act(screen)


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_no_screen_has_a_serious_axe_finding(paradigm, request, visit):
    if paradigm == "curriculum":
        study = request.getfixturevalue("study")
        redesign(study, SURVEY, image_height_deg=8)
        expected = {CARD, "blind spot", "survey", "check", "training", "start", "choice"}
    else:
        study = every_teaching_screen(request.getfixturevalue("trees"))
        expected = {QUESTION, POOL, TEACHING_FEEDBACK, STUDY, REST, "start", "choice"}
    auditor = Auditor(visit(study.link).page).go_until(FINISHED)
    auditor.audit(FINISHED)
    auditor.click("Withdraw")
    auditor.wait_for(WITHDRAW_QUESTION).audit("withdrawal")
    visit(f"{study.link}mturk/", auditor.page)
    auditor.audit("incomplete link")
    assert {screen: found for screen, found in auditor.findings.items() if found} == {}
    assert {CONSENT, "rating", DEBRIEF, *expected} <= set(auditor.findings)

    auditor.page.evaluate("document.body.append(document.createElement('button'))")
    auditor.audit("control")
    assert auditor.findings["control"] == [("button-name", "<button></button>")]


def test_a_station_and_the_page_for_a_ticket_have_no_serious_axe_finding(study, visit):
    lab = study.recruitments.create(name="lab", recruiter="lab")
    for link in (lab.stations.create(name="Booth").link, lab.link):
        assert serious_findings(visit(link).page) == []


def test_a_pool_with_pages_has_no_serious_axe_finding(trees, visit):
    study = teaching_study(trees, "random+review", teaching_trials=25)
    earlier = Visitor(study, **mturk()).enrol()
    earlier.send_all(trials_in(earlier.script())[:22])
    auditor = Auditor(visit(f"{study.link}{AS_WORKER}").go_until(POOL).page)
    auditor.audit(POOL)
    assert (auditor.page.locator(".pool-pages").count(), auditor.findings) == (1, {POOL: []})


def test_a_survey_and_a_mask_reach_the_export(study, visit, tmp_path):
    redesign(study, SURVEY, mask_ms=300, image_height_deg=8)
    person = Respondent(visit().page).go_until("mask")
    assert person.page.evaluate("getComputedStyle(document.querySelector('.mask')).opacity") == "1"
    person.go_until(FINISHED)
    tables = export(study, tmp_path)
    [row], trials = tables["participants"].iloc, tables["trials"]
    answers = row.survey_age, row.survey_hand, row.survey_aids_used, row.survey_method
    assert answers == (30, "Left", "Glasses | Notes", "'=1+1")
    assert (set(trials.measured_ms), set(trials.mask_ms)) == ({200}, {300})
    assert math.isnan(row.viewing_distance_mm)
    assert trials.height_deg.isna().all()


def test_a_card_and_the_blind_spot_size_the_image_in_degrees(study, visit, tmp_path):
    redesign(study, image_height_deg=10)
    person = visit().go_until(CARD)
    page = person.page
    page.get_by_label("Width of the card").fill("428")
    assert page.locator(".bank-card").bounding_box()["width"] == 428
    person.go_until("blind spot")
    # At 5 px a millimetre and from 250 mm, the blind spot is 300 px away.
    for _ in range(5):
        person.let_pass(DOT_AT_300_PX_MS)
        gap_px = page.evaluate("-parseFloat(document.querySelector('.dot').style.translate)")
        assert gap_px == pytest.approx(300, abs=0.1)
        page.keyboard.press("Space")
    person.go_until("start", answers=1)
    page.reload()
    assert person.wait_for("page: ").screen() != CARD
    height_px = person.go_until("start").page.locator("canvas").bounding_box()["height"]
    person.go_until(FINISHED)

    tables = export(study, tmp_path)
    [row] = tables["participants"].iloc
    assert (row.px_per_mm, row.viewing_distance_mm) == (5, 250)
    expected_px = 2 * 5 * row.viewing_distance_mm * math.tan(math.radians(5))
    assert height_px == pytest.approx(expected_px, abs=1)
    assert list(tables["trials"].height_deg) == pytest.approx([10] * 6, abs=0.05)


class TabletUser(Person):
    """This person taps, and checks that each button is large enough and in view."""

    last_tap = (0, 0)

    def choose(self):
        self.pressed.append(self.choices()[0])
        self.tap(self.page.locator(CHOICES).first)
        # A tap becomes a click a moment later.
        self.wait_for_element(".teaching:not([data-phase=question]), #task .card")

    def act(self, screen):
        if screen == POOL:
            self.tap(self.page.locator(".thumbnails button").last)
            self.wait_for_element(".figures canvas")
            self.tap(self.page.locator(".teaching .jspsych-btn"))
            self.wait_for_element(".teaching:not([data-phase=pool]), #task .card")
        else:
            super().act(screen)

    def tap(self, button):
        box, window = button.bounding_box(), self.page.viewport_size
        assert min(box["width"], box["height"]) >= 44
        assert box["y"] + box["height"] <= window["height"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= window["width"]
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        if math.dist(middle, self.last_tap) < 50:
            # A quick tap this near would be half of a double tap, which the page ignores.
            self.page.wait_for_timeout(600)
        self.page.touchscreen.tap(*middle)
        self.last_tap = middle


@pytest.mark.parametrize("device", ["iPad (gen 7)", "iPad (gen 7) landscape"])
def test_teaching_works_by_touch_on_a_tablet(trees, visit, new_page, playwright, device, tmp_path):
    study = teaching_study(trees, "alta+review+explanations")
    options = {k: v for k, v in playwright.devices[device].items() if k != "default_browser_type"}
    person = TabletUser(visit(study.link, new_page(**options)).page).go_until(FINISHED)
    tables = export(study, tmp_path / "out")
    assert list(tables["trials"].response_label) == person.pressed
    assert list(tables["participants"].reviews) == [4]


class TextCollector(Person):
    """This person presses the first button on every page, and keeps all the text on it."""

    passing = Auditor.passing
    read = ""

    def act(self, screen):
        self.read += self.page.evaluate("""() => document.title + document.body.innerText + [
            ...document.querySelectorAll("[aria-label], [alt], [title]")
          ].map((each) => each.ariaLabel ?? each.alt ?? each.title)""")
        if screen in ("choice", QUESTION):
            self.choose()
        elif screen not in PASSING:
            self.proceed(ticking="^7$")


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_a_translated_study_shows_no_word_of_english(paradigm, request, visit):
    if paradigm == "curriculum":
        study = request.getfixturevalue("study")
    else:
        study = every_teaching_screen(request.getfixturevalue("trees"))

    def hebrew(letter):
        return chr(ord("\N{HEBREW LETTER ALEF}") + ord(letter.lower()) - ord("a"))

    def translate(text):
        return re.sub(rf"({PLACEHOLDER.pattern})|[A-Za-z]", lambda m: m[1] or hebrew(m[0]), text)

    texts = {name: translate(text) for name, text in study.current_design().texts.items()}
    texts |= {"language": "he", "comprehension_questions": "", "finished": "# סוף"}
    redesign(study, texts=texts)
    person = TextCollector(visit(study.link).page).go_until("notice: סוף")
    plan = Participation.objects.get().plan
    names = {label for trial in plan.trials if trial.kind == "test" for label in trial.choices}
    assert set(re.findall("[A-Za-z]+", person.read)) <= set(" ".join(names).split())
    assert person.page.evaluate("document.dir") == "rtl"


def test_a_preview_starts_at_the_chosen_phase(study, visit):
    key = arrivals.sign_key(study, "preview", None, "fa1+fc1", "Test")
    person = visit(f"{study.link}?key={key}").go_until("start")
    assert person.pressed == []
    person.go_until(FINISHED)
    assert sorted(Participation.objects.get().trials.values_list("index", flat=True)) == [
        *range(1, 6)
    ]


def test_a_finisher_takes_the_follow_up_by_their_link_in_another_browser(study, visit, tmp_path):
    later = add_follow_up(study)
    first = visit().go_until(FINISHED)
    link = first.page.locator(".link a").inner_text()
    path = link[link.index("/s/") :]
    visit(path).wait_for("notice: It is too early")
    visit(later.link).wait_for("notice: This is the second part")

    later.min_delay_hours = 0
    later.save()
    second = visit(path).go_until("choice")
    assert set(second.choices()) & set(first.pressed)
    second.go_until(FINISHED)
    tests = export(study, tmp_path)["retention"].groupby("part").stimulus.agg(set)
    assert len(tests["follow_up"]) == 4
    assert not tests["first"] & tests["follow_up"]
