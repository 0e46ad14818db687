"""However a visit is cut, the export has what was on the screen, and the flash comes once."""

from datetime import timedelta

import pytest
from django.utils import timezone

from experiments.models import Event
from tests.support.person import POOL, VERDICT, WITHDRAW_QUESTION
from tests.support.studies import TINY, create_study, export, teaching_study

AS_WORKER = "mturk/?workerId=A1WORKER&assignmentId=3ASSIGNMENT&hitId=3HIT"
# Its own count of how long each selector could be seen, and of how often it appeared.
# Like the page, it takes a long gap between frames for a frozen screen.
WITNESS = """const seen = JSON.parse(localStorage.witness ?? "{}");
let [previous, wereShown] = [0, []];
requestAnimationFrame(function look(now) {
  const isCovered = document.querySelector("#task:is([inert], [hidden])");
  const shown = [".training", ".flashing"]
    .filter((selector) => !isCovered && document.querySelector(selector));
  for (const selector of wereShown) seen[selector].ms += Math.min(now - previous, 250);
  for (const selector of shown) {
    (seen[selector] ??= { ms: 0, times: 0 }).times += !wereShown.includes(selector);
  }
  [previous, wereShown] = [now, shown];
  localStorage.witness = JSON.stringify(seen);
  requestAnimationFrame(look);
});"""
# The witness and the page may differ by a frame, or a frozen screen, at each end of a showing.
SLACK_MS = 500


@pytest.fixture
def watched(new_page):
    def open_page():
        page = new_page()
        page.context.add_init_script(f"if (location.protocol === 'http:') {{ {WITNESS} }}")
        return page

    return open_page


def witnessed(selector, *people):
    counts = [each.page.evaluate("JSON.parse(localStorage.witness)") for each in people]
    counts = [each[selector] for each in counts if selector in each]
    return {key: sum(each[key] for each in counts) for key in ("ms", "times")}


def stored_ms(kind):
    return sum(Event.objects.filter(kind=kind).values_list("duration_ms", flat=True))


@pytest.mark.parametrize("cut", ["reload", "offline reload", "closed tab", "other window"])
def test_training_that_is_cut_in_its_flash_is_exported_as_shown(
    cut, nod, visit, watched, new_page, tmp_path
):
    study = create_study(nod, TINY | {"training_s": 2, "flash_ms": 1200, "practice_trials": 0})
    link = study.link + AS_WORKER
    people = [visit(link, watched()).go_until("training")]
    page = people[0].page
    page.wait_for_function("() => document.querySelector('.flashing')")
    if cut == "offline reload":
        people[0].drop_requests()
    page.wait_for_timeout(900)
    if cut.endswith("reload"):
        page.reload()
    else:
        if cut == "closed tab":
            people[0].page = new_page(page.context)
            page.close()
            people[0].page.goto(page.url.split("/s/")[0] + "/healthz")
        people[0].wait_until(lambda: Event.objects.filter(kind="flash").exists())
        people.append(visit(link, watched()))
    people[-1].go_until("choice")
    if cut == "other window":
        people[0].wait_for("notice: The study is open in another window")
    people[-1].wait_until(lambda: Event.objects.filter(kind="showing").exists())

    shown_ms = witnessed(".training", *people)["ms"]
    people[-1].wait_until(lambda: stored_ms("exposure") > shown_ms - SLACK_MS, timeout_s=10)
    tables = export(study, tmp_path)
    assert tables["participants"].total_exposure_ms[0] == pytest.approx(shown_ms, abs=SLACK_MS)
    assert witnessed(".flashing", *people)["times"] == 1
    assert (tables["events"].event == "flash").sum() == 1


def test_withdraw_in_training_waits_for_the_flash_and_stops_the_clock(nod, visit, watched):
    create_study(nod, TINY | {"training_s": 1.5, "flash_ms": 400, "practice_trials": 0})
    person = visit(page=watched()).go_until("page: Round 1")
    person.withdraw_at(".flashing")
    person.go_until(WITHDRAW_QUESTION)
    person.page.wait_for_timeout(1500)
    person.click("No, go back")
    person.go_until("choice").wait_until(lambda: Event.objects.filter(kind="showing").exists())
    assert stored_ms("exposure") == pytest.approx(
        witnessed(".training", person)["ms"], abs=SLACK_MS
    )
    assert witnessed(".flashing", person)["times"] == 1
    assert Event.objects.get(kind="flash").duration_ms >= 400


def test_feedback_review_and_teaching_time_outlast_a_reload_and_leave_out_a_pause(trees, visit):
    study = teaching_study(trees, "alta+review", teaching_trials=1)
    person = visit(study.link)
    for screen in (VERDICT, POOL):
        person.go_until(screen).page.keyboard.press("Digit1")
        person.page.wait_for_timeout(900)
        person.drop_requests()
        person.page.reload()
        person.wait_for(screen)

    person.page.keyboard.press("Digit1")
    person.click("Withdraw")
    person.wait_for(WITHDRAW_QUESTION)
    person.page.wait_for_timeout(300)
    paused_at = timezone.now()
    person.page.wait_for_timeout(300)
    person.click("No, go back")
    person.go_until("lesson question", answers=2)

    assert Event.objects.get(kind="feedback", step="interrupted").duration_ms >= 800
    first_review = Event.objects.filter(kind="review").earliest("occurred_at").step
    stretches = Event.objects.filter(kind="review_time", step=first_review)
    assert sum(each.duration_ms for each in stretches) >= 800
    assert stored_ms("teaching_time") >= 1600
    # Each stretch is stamped as it ends, so none may overlap the pause.
    for each in Event.objects.filter(kind__in=["teaching_time", "review_time"]):
        began_at = each.occurred_at - timedelta(milliseconds=each.duration_ms)
        assert not began_at < paused_at < each.occurred_at
