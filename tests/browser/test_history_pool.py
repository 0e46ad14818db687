import pytest

from experiments.models import Event, Participation
from tests.support.api import Visitor, mturk, trials_in
from tests.support.material import import_folder, lab_files, write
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

COUNT_DECODING = """window.decoded = 0;
const decode = createImageBitmap;
window.createImageBitmap = (image) => (decoded++, decode(image));"""


def pool_of(person):
    labels = person.page.locator(".thumbnails span").all_inner_texts()
    return list(zip(labels, person.pictures(".thumbnails"), strict=True))


def test_examples_enlarge_by_click_or_key_side_by_side_and_each_review_is_timed(
    trees, visit, tmp_path
):
    study = teaching_study(trees, "alta+review+explanations")
    person = visit("/s/trees/").go_until(QUESTION)
    page, [first] = person.page, person.pictures()
    again, explanation = person.go_until(TEACHING_FEEDBACK).pictures()
    assert first == again != explanation

    labels, thumbnails = zip(*pool_of(person.go_until(POOL, answers=3)), strict=True)
    assert list(labels) == [each.true_label for each in Participation.objects.get().plan.trials[:3]]
    assert (thumbnails[0], person.pictures()) == (first, [])
    page.locator(".thumbnails button").first.dblclick()
    person.let_pass(2300)
    page.keyboard.press("Digit3")
    person.let_pass(500)
    assert person.pictures() == [thumbnails[0], thumbnails[2]]
    left, right = (each.bounding_box() for each in page.locator(".figures canvas").all())
    assert (left["y"], left["x"] + left["width"] <= right["x"]) == (right["y"], True)
    page.keyboard.press("Digit2")
    person.let_pass(200)
    assert person.pictures() == [thumbnails[2], thumbnails[1]]
    page.keyboard.press("Escape")
    assert person.pictures() == []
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
    third = first.go_until(TEACHING_FEEDBACK).pictures()
    first.page.close()

    second = visit(f"/s/trees/{AS_WORKER}")
    second.wait_for(TEACHING_FEEDBACK)
    assert second.pictures() == third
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
    test_image = person.go_until(QUESTION, answers=4).pictures()
    person.page.reload()
    person.wait_for(QUESTION, POOL, TEACHING_FEEDBACK)
    assert (person.screen(), person.pictures()) == (QUESTION, test_image)


def test_an_image_that_is_taught_again_is_in_the_pool_once(trees, visit):
    teaching_study(trees, "interleaved+review", images_per_class=1)
    person = visit("/s/trees/").go_until(POOL, answers=3)
    pool = pool_of(person)
    person.page.reload()
    assert (len(pool), pool_of(person.wait_for(POOL, QUESTION))) == (2, pool)


@pytest.mark.parametrize(("window_px", "page_size"), [([700, 540], 10), ([1280, 720], 20)])
def test_a_large_pool_has_pages_and_a_filter_and_loads_only_what_is_in_view(
    tmp_path, visit, new_page, window_px, page_size
):
    many = import_folder(write(tmp_path / "trees", lab_files(per_class=56)))
    study = teaching_study(many, "interleaved+review", target_class="", teaching_trials=130)
    earlier = Visitor(study, **mturk()).enrol()
    earlier.send_all(trials_in(earlier.script())[:125])
    labels = [trial.true_label for trial in earlier.participation.plan.trials[:125]]
    viewport = dict(zip(["width", "height"], window_px, strict=True))
    page, requests = new_page(viewport=viewport, has_touch=True), []
    page.add_init_script(COUNT_DECODING)
    page.on("request", lambda request: requests.append(request.url.split("/")[-2]))
    person = visit(f"/s/trees/{AS_WORKER}", page).go_until(POOL)

    def assert_in_view(first, last, among=labels):
        person.wait_until(lambda: page.inner_text("output") == f"{first}–{last} of {len(among)}")
        assert page.locator(".thumbnails span").all_inner_texts() == among[first - 1 : last]
        task = page.locator("#task")
        assert task.evaluate("t => [t.scrollWidth, t.scrollHeight]") == window_px

    assert_in_view(126 - page_size, 125)
    # The last example's feedback took one more.
    assert page.evaluate("decoded") == page_size + 1
    first_bundle = next(iter(earlier.participation.plan.bundles))
    assert (requests.count("pool"), requests.count(first_bundle)) == (1, 0)
    page.keyboard.press("Digit1")
    newer = person.pictures()
    page.keyboard.press("ArrowLeft")
    assert_in_view(126 - 2 * page_size, 125 - page_size)
    page.locator(".thumbnails button").last.tap()
    person.wait_for_element(".figures figure + figure")
    assert person.pictures() == [*newer, person.pictures(".thumbnails")[-1]]
    assert page.locator(".figures canvas").first.bounding_box()["height"] >= 200
    page.get_by_role("button", name="Later").tap()
    assert_in_view(126 - page_size, 125)

    page.get_by_label("Show").select_option("birch")
    birches = [label for label in labels if label == "birch"]
    assert_in_view(len(birches) - page_size + 1, len(birches), birches)
    for _ in range(5):
        page.keyboard.press("ArrowLeft")
    assert_in_view(1, len(birches) % page_size, birches)
    page.keyboard.press("Digit1")

    person.go_until(QUESTION).go_until(POOL)
    assert page.inner_text("output") == f"{127 - page_size}–126 of 126"
    assert (requests.count("pool"), requests.count(first_bundle)) == (1, 1)
    reviews = Event.objects.filter(kind="review").order_by("occurred_at")
    reviewed = [125 - page_size, 124 - page_size, labels.index("birch")]
    assert [each.trial_index for each in reviews] == reviewed
    before = page.evaluate("decoded")
    person.go_until(QUESTION).go_until(POOL)
    # The question, the feedback and the one new thumbnail each decode the new example.
    assert page.evaluate("decoded") == before + 3
