"""The optional screens, and whether everyone can use them."""

import math
import re
import statistics

import pytest

from experiments.models import Participation
from experiments.paradigms.common.markup import PLACEHOLDER
from experiments.participation import arrivals
from tests.support.person import CONSENT, DEBRIEF, FINISHED, POOL, QUESTION, Person
from tests.support.processes import ROOT
from tests.support.studies import SURVEY, add_follow_up, export, redesign, teaching_study

AXE = (ROOT / "frontend/node_modules/axe-core/axe.min.js").read_text()
CARD, DISTANCE = "page: Measure your screen", "page: Measure your distance"
TIMED = ("waiting", "fixation", "image", "mask", "blank", "answered")
NOTE_THE_MASK_S_OPACITY = """new MutationObserver(() => {
  const mask = document.querySelector("[data-phase=mask] .mask");
  if (mask) window.maskOpacity = getComputedStyle(mask).opacity;
}).observe(document.body, { subtree: true, attributes: true })"""


class Respondent(Person):
    """Also answers the survey, and gives up on a calibration."""

    def act(self, screen):
        if screen == CARD:
            self.click("Continue")
        elif screen == "blind spot":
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
    """Runs axe on each screen that waits for the participant."""

    def __init__(self, page):
        super().__init__(page)
        self.findings = {}

    def audit(self, screen):
        self.page.evaluate(AXE)
        violations = self.page.evaluate("axe.run().then(result => result.violations)")
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        self.findings[screen] = [(each["id"], each["nodes"][0]["html"]) for each in serious]

    def act(self, screen):
        if screen not in (*TIMED, *self.findings):
            self.audit(screen)
        if screen == self.screen():
            super().act(screen)


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_no_screen_has_a_serious_axe_finding(paradigm, request, visit):
    if paradigm == "curriculum":
        study = request.getfixturevalue("study")
        redesign(study, SURVEY, image_height_deg=8, training_s=1.5)
        expected = {CARD, "blind spot", "survey", "check", "training", "start", "choice"}
    else:
        study = teaching_study(request.getfixturevalue("trees"), "alta+review+explanations")
        expected = {QUESTION, POOL, "lesson feedback"}
    auditor = Auditor(visit(study.link).page).go_until(FINISHED)
    auditor.audit(FINISHED)
    auditor.click("Withdraw")
    auditor.audit("withdrawal")
    visit(f"{study.link}mturk/", auditor.page)
    auditor.audit("incomplete link")
    assert {screen: found for screen, found in auditor.findings.items() if found} == {}
    assert {CONSENT, "rating", DEBRIEF, *expected} <= set(auditor.findings)

    auditor.page.evaluate("document.body.append(document.createElement('button'))")
    auditor.audit("control")
    assert auditor.findings["control"] == [("button-name", "<button></button>")]


def test_a_survey_and_a_mask_reach_the_export(study, visit, tmp_path):
    redesign(study, SURVEY, mask_ms=300, image_height_deg=8)
    person = Respondent(visit().page).go_until("start", answers=1)
    person.page.evaluate(NOTE_THE_MASK_S_OPACITY)
    person.go_until(FINISHED)
    assert person.page.evaluate("maskOpacity") == "1"
    tables = export(study, tmp_path)
    [row], trials = tables["participants"].iloc, tables["trials"]
    answers = row.survey_age, row.survey_hand, row.survey_aids_used, row.survey_method
    assert answers == (30, "Left", "Glasses | Notes", "'=1+1")
    # A busy machine moves any one showing. Counted together, mask and image would make 500 ms.
    assert 250 < trials.mask_ms.min() < 400
    assert trials.measured_ms.min() < 400
    assert trials.measured_ms.median() > 100
    assert math.isnan(row.viewing_distance_mm)
    assert trials.height_deg.isna().all()


def test_a_card_and_the_blind_spot_size_the_image_in_degrees(study, visit, tmp_path):
    redesign(study, image_height_deg=10)
    person = visit().go_until(CARD)
    page = person.page
    page.get_by_label("Width of the card").fill("428")
    assert page.locator(".bank-card").bounding_box()["width"] == 428
    person.go_until("blind spot")
    # At 5 px a millimetre, from 250 mm, the blind spot is 300 px away.
    gap = "parseFloat(document.querySelector('.dot').style.translate)"
    page.evaluate(f"""gaps = []; addEventListener("keydown", () => {{
        if (document.querySelector(".dot")) gaps.push(-{gap});
    }}, {{ capture: true }})""")
    for _ in range(5):
        page.wait_for_function(f"() => {gap} > -200")
        page.wait_for_function(f"() => {gap} < -298")
        page.keyboard.press("Space")
    # The dot goes on while a press is on its way.
    distance_mm = statistics.mean(page.evaluate("gaps")) * 250 / 300
    person.go_until("start", answers=1)
    page.reload()
    person.wait_until(lambda: person.screen() not in ("waiting", CARD))
    height_px = person.go_until("start").page.locator("canvas").bounding_box()["height"]
    person.go_until(FINISHED)

    tables = export(study, tmp_path)
    [row] = tables["participants"].iloc
    assert (row.px_per_mm, row.viewing_distance_mm) == (5, pytest.approx(distance_mm, abs=15))
    expected_px = 2 * 5 * row.viewing_distance_mm * math.tan(math.radians(5))
    assert height_px == pytest.approx(expected_px, abs=1)
    assert list(tables["trials"].height_deg) == pytest.approx([10] * 6, abs=0.05)


class Toucher(Person):
    def choose(self):
        self.pressed.append(self.choices()[0])
        button = self.page.locator(".teaching .controls button").first
        tapped = button.element_handle()
        self.press(button)
        # A tap becomes a click a moment later.
        self.page.wait_for_function("button => !button.isConnected", arg=tapped)

    def act(self, screen):
        if screen == POOL:
            self.press(self.page.locator(".thumbnails button").last)
            self.press(self.page.locator(".teaching .jspsych-btn"))
        else:
            super().act(screen)

    def press(self, button):
        box, window = button.bounding_box(), self.page.viewport_size
        assert min(box["width"], box["height"]) >= 44
        assert box["y"] + box["height"] <= window["height"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= window["width"]
        # Any sooner, it would be half of a double tap, which the page ignores.
        self.page.wait_for_timeout(600)
        button.tap()


@pytest.mark.parametrize("device", ["iPad (gen 7)", "iPad (gen 7) landscape"])
def test_teaching_works_by_touch_on_a_tablet(trees, visit, new_page, playwright, device, tmp_path):
    study = teaching_study(trees, "alta+review+explanations")
    options = {k: v for k, v in playwright.devices[device].items() if k != "default_browser_type"}
    person = Toucher(visit(study.link, new_page(**options)).page).go_until(FINISHED)
    tables = export(study, tmp_path / "out")
    assert list(tables["trials"].response_label) == person.pressed
    assert list(tables["participants"].reviews) == [4]


class Foreigner(Person):
    """Cannot read, so takes the first choice everywhere. Keeps all that is on the page."""

    read = ""

    def act(self, screen):
        self.read += self.page.evaluate("""() => document.title + document.body.innerText + [
            ...document.querySelectorAll("[aria-label], [alt], [title]")
          ].map((each) => each.ariaLabel ?? each.alt ?? each.title)""")
        if screen == "rating":
            self.page.get_by_label("7", exact=True).check()
        if screen in ("choice", QUESTION):
            self.choose()
        elif screen not in (*TIMED, "training"):
            self.page.locator(":is(#notice, #task:not([inert])) .jspsych-btn").first.click()


@pytest.mark.parametrize("paradigm", ["curriculum", "teaching"])
def test_a_translated_study_shows_no_word_of_english(paradigm, request, visit):
    if paradigm == "curriculum":
        study = request.getfixturevalue("study")
    else:
        study = teaching_study(request.getfixturevalue("trees"), "alta+review+explanations")

    def hebrew(letter):
        return chr(ord("\N{HEBREW LETTER ALEF}") + ord(letter.lower()) - ord("a"))

    def translate(text):
        return re.sub(rf"({PLACEHOLDER.pattern})|[A-Za-z]", lambda m: m[1] or hebrew(m[0]), text)

    texts = {name: translate(text) for name, text in study.current_design().texts.items()}
    texts |= {"language": "he", "comprehension_questions": "", "finished": "# סוף"}
    redesign(study, texts=texts)
    person = Foreigner(visit(study.link).page).go_until("notice: סוף")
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
