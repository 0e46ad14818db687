"""However a visit is interrupted, the export has what was shown, and the flash comes only once."""

import pytest

from experiments.models import Event
from tests.support.person import (
    AS_WORKER,
    PAGE_CLOCK,
    POOL,
    QUESTION,
    SEND_DELAY_MS,
    TEACHING_FEEDBACK,
    THINKING_MS,
    WITHDRAW_QUESTION,
)
from tests.support.studies import TINY, create_study, export, teaching_study

# This counts, apart from the page, how long each selector could be seen and how often it appeared.
COUNT_EXPOSURE = """if (window.testClock) {
  const seen = JSON.parse(localStorage.seen ?? "{}");
  const showFrame = testClock.showFrame.bind(testClock);
  let wereShown = [];
  testClock.showFrame = () => {
    const isCovered = document.querySelector("#task:is([inert], [hidden])");
    const shown = [".training", ".flashing"]
      .filter((selector) => !isCovered && document.querySelector(selector));
    for (const selector of shown) {
      (seen[selector] ??= { ms: 0, times: 0 }).times += !wereShown.includes(selector);
      seen[selector].ms += 1000 / testClock.refreshHz;
    }
    wereShown = shown;
    localStorage.seen = JSON.stringify(seen);
    return showFrame();
  };
}"""
# The page draws nothing until a showing's first frame, and a test here has up to four showings.
TOLERANCE_MS = 4 * 1000 / 60 + 1


@pytest.fixture
def counting_page(new_page):
    def open_page():
        page = new_page()
        page.add_init_script(PAGE_CLOCK + COUNT_EXPOSURE)
        return page

    return open_page


def counted(selector, *people):
    counts = [each.page.evaluate("JSON.parse(localStorage.seen)") for each in people]
    counts = [each[selector] for each in counts if selector in each]
    return {key: sum(each[key] for each in counts) for key in ("ms", "times")}


def stored_ms(kind):
    return sum(Event.objects.filter(kind=kind).values_list("duration_ms", flat=True))


@pytest.mark.parametrize("cut", ["reload", "offline reload", "closed tab", "other window"])
def test_training_that_is_cut_in_its_flash_is_exported_as_shown(
    cut, nod, visit, counting_page, new_page, tmp_path
):
    study = create_study(nod, TINY | {"training_s": 2, "flash_ms": 1200, "practice_trials": 0})
    link = study.link + AS_WORKER
    people = [visit(link, counting_page()).go_until("training")]
    page = people[0].page
    people[0].wait_for_element(".flashing")
    if cut == "offline reload":
        people[0].drop_requests()
    people[0].let_pass(900)
    if cut.endswith("reload"):
        page.reload()
    else:
        if cut == "closed tab":
            people[0].page = new_page(page.context)
            page.close()
            people[0].page.goto(page.url.split("/s/")[0] + "/healthz")
        else:
            people[0].let_pass(400)
        people[0].wait_until(lambda: Event.objects.filter(kind="flash").exists())
        people.append(visit(link, counting_page()))
    people[-1].go_until("choice")
    if cut == "other window":
        page.evaluate("dispatchEvent(new Event('focus'))")
        people[0].wait_for("notice: The study is open in another window")
        people[0].let_pass(SEND_DELAY_MS)
    people[-1].wait_until(lambda: Event.objects.filter(kind="showing").exists())

    shown_ms = counted(".training", *people)["ms"]
    people[-1].wait_until(lambda: stored_ms("exposure") > shown_ms - TOLERANCE_MS, timeout_s=10)
    tables = export(study, tmp_path)
    assert tables["participants"].total_exposure_ms[0] == pytest.approx(shown_ms, abs=TOLERANCE_MS)
    assert counted(".flashing", *people)["times"] == 1
    assert (tables["events"].event == "flash").sum() == 1


def test_withdraw_in_training_waits_for_the_flash_and_stops_the_clock(nod, visit, counting_page):
    create_study(nod, TINY | {"training_s": 1.5, "flash_ms": 400, "practice_trials": 0})
    person = visit(page=counting_page()).go_until("page: Round 1")
    person.withdraw_at(".flashing")
    person.go_until(WITHDRAW_QUESTION)
    person.let_pass(1500)
    person.click("No, go back")
    person.go_until("choice").wait_until(lambda: Event.objects.filter(kind="showing").exists())
    assert stored_ms("exposure") == pytest.approx(
        counted(".training", person)["ms"], abs=TOLERANCE_MS
    )
    assert counted(".flashing", person)["times"] == 1
    assert Event.objects.get(kind="flash").duration_ms == pytest.approx(400, abs=17)


def test_feedback_review_and_teaching_time_outlast_a_reload_and_leave_out_a_pause(trees, visit):
    study = teaching_study(trees, "alta+review", teaching_trials=1)
    person = visit(study.link)
    for screen in (TEACHING_FEEDBACK, POOL):
        person.go_until(screen).page.keyboard.press("Digit1")
        person.let_pass(900)
        person.drop_requests()
        person.page.reload()
        person.wait_for(screen)

    person.page.keyboard.press("Digit1")
    person.click("Withdraw")
    person.wait_for(WITHDRAW_QUESTION)
    person.let_pass(10_000)
    person.click("No, go back")
    person.let_pass(100)
    person.go_until(QUESTION, answers=2)

    assert Event.objects.get(kind="feedback", step="interrupted").duration_ms == 900
    first_review = Event.objects.filter(kind="review").earliest("occurred_at").step
    intervals = Event.objects.filter(kind="review_time", step=first_review)
    assert sum(each.duration_ms for each in intervals) == 900
    assert stored_ms("review_time") == 900 + 100
    # Each new screen also takes a frame or two.
    assert stored_ms("teaching_time") == pytest.approx(THINKING_MS + 900 + 900 + 100, abs=100)
