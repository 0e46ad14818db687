import pytest

from experiments.models import Participation
from tests.support.person import (
    AS_WORKER,
    FINISHED,
    NO_CONNECTION,
    POOL,
    QUESTION,
    TEACHING_FEEDBACK,
    THINKING_MS,
)
from tests.support.studies import export, teaching_study

PIXELS = "canvases => canvases.map((each) => each.toDataURL())"


def pictures(person, where=".figures"):
    return person.page.locator(f"{where} canvas").evaluate_all(PIXELS)


def pool_of(person):
    labels = person.page.locator(".thumbnails span").all_inner_texts()
    return list(zip(labels, pictures(person, ".thumbnails"), strict=True))


def test_examples_enlarge_by_click_or_key_side_by_side_and_each_review_is_timed(
    trees, visit, tmp_path
):
    study = teaching_study(trees, "alta+review+explanations")
    person = visit("/s/trees/").go_until(QUESTION)
    page, [first] = person.page, pictures(person)
    again, explanation = pictures(person.go_until(TEACHING_FEEDBACK))
    assert first == again != explanation

    labels, thumbnails = zip(*pool_of(person.go_until(POOL, answers=3)), strict=True)
    assert list(labels) == [each.true_label for each in Participation.objects.get().plan.trials[:3]]
    assert (thumbnails[0], pictures(person)) == (first, [])
    page.locator(".thumbnails button").first.dblclick()
    person.let_pass(2300)
    page.keyboard.press("Digit3")
    person.let_pass(500)
    assert pictures(person) == [thumbnails[0], thumbnails[2]]
    left, right = (each.bounding_box() for each in page.locator(".figures canvas").all())
    assert (left["y"], left["x"] + left["width"] <= right["x"]) == (right["y"], True)
    page.keyboard.press("Digit2")
    person.let_pass(200)
    assert pictures(person) == [thumbnails[2], thumbnails[1]]
    page.keyboard.press("Escape")
    assert pictures(person) == []
    person.go_until(FINISHED)

    tables = export(study, tmp_path / "out")
    reviews, [row] = tables["events"].query("event == 'review'"), tables["participants"].iloc
    assert list(reviews.trial_index) == [0, 2, 1]
    assert list(reviews.beside_trial_index.fillna(-1)) == [-1, 0, 2]
    assert set(reviews.before_trial_index) == {3}
    assert list(reviews.duration_ms) == [2300 + 500, 500 + 200, 200]
    # Time with two examples side by side counts once.
    assert row.review_time_s == 3
    assert row.teaching_time_s == pytest.approx(3 + 4 * THINKING_MS / 1000, abs=0.25)


def test_a_wait_for_the_network_is_said_and_is_not_teaching_time(trees, visit, tmp_path):
    study = teaching_study(trees, "strict", teaching_trials=1)
    person = visit("/s/trees/").go_until(QUESTION)
    person.page.context.set_offline(True)
    person.choose()
    person.wait_for(NO_CONNECTION)
    person.page.context.set_offline(False)
    person.go_until(FINISHED)
    [row] = export(study, tmp_path / "out")["participants"].iloc
    assert row.teaching_time_s == pytest.approx(THINKING_MS / 1000, abs=0.1)


def test_field_failure_5_a_clean_browser_resumes_and_a_sister_study_refuses(trees, visit):
    study = teaching_study(trees, "random+review", "alta+review")
    teaching_study(trees, slug="sister").sister_studies.add(study)
    first = visit(f"/s/trees/{AS_WORKER}").go_until(POOL, answers=2)
    pool, before = pool_of(first), Participation.objects.get()
    buttons = first.go_until(QUESTION).choices()
    third = pictures(first.go_until(TEACHING_FEEDBACK))
    first.page.close()

    second = visit(f"/s/trees/{AS_WORKER}")
    second.wait_for(TEACHING_FEEDBACK)
    assert pictures(second) == third
    assert pool_of(second.go_until(POOL)) == [*pool, (before.plan.trials[2].true_label, *third)]
    second.page.reload()
    second.wait_for(POOL)
    assert pool_of(second)[:2] == pool
    assert second.go_until(QUESTION).choices() == buttons
    assert "Example 4 of 4" in second.page.inner_text("header")

    visit(f"/s/sister/{AS_WORKER}").wait_for("notice: You have taken part in a related study")
    second.go_until("notice: What this study")
    after = Participation.objects.get()
    assert (after.condition, after.plan) == (before.condition, before.plan)
    given = [after.plan.trials[i].choices[p] for i, p in enumerate(first.pressed + second.pressed)]
    assert [trial.response for trial in after.trials.order_by("index")] == given


@pytest.mark.parametrize("condition", ["alta", "alta+review"])
def test_a_reload_gives_no_look_that_the_condition_or_the_test_forbids(trees, visit, condition):
    teaching_study(trees, condition)
    person = visit("/s/trees/").go_until(QUESTION, answers=1)
    person.page.reload()
    person.wait_for(QUESTION, POOL, TEACHING_FEEDBACK)
    assert person.screen() == (POOL if "review" in condition else QUESTION)
    test_image = pictures(person.go_until(QUESTION, answers=4))
    person.page.reload()
    person.wait_for(QUESTION, POOL, TEACHING_FEEDBACK)
    assert (person.screen(), pictures(person)) == (QUESTION, test_image)
