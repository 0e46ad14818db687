"""Each teacher's trials reach the screen as the server decided them, whatever interrupts them."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from experiments.models import Participation
from experiments.paradigms.teaching.arms import ALL_TEACHERS
from stimuli.models import Stimulus
from tests.support.material import COLOURS, stored_pixels
from tests.support.person import (
    AS_WORKER,
    FINISHED,
    NO_CONNECTION,
    QUESTION,
    STUDY,
    TEACHING_FEEDBACK,
    Person,
)
from tests.support.studies import teaching_study

RECORDS = "**/api/participation/records/"
TEST_INTRO = "page: Test"
ALL_CLASSES = {"target_class": "", "teaching_trials": 5, "test_trials": 3, "teaching_sets": 1}


class Witness(Person):
    """This person remembers the picture that they saw at each answer, and each feedback."""

    def __init__(self, page):
        super().__init__(page)
        self.seen, self.told = [], []

    def act(self, screen):
        if screen in (QUESTION, STUDY):
            self.seen.append(self.pictures()[0])
        elif screen == TEACHING_FEEDBACK:
            self.told.append(self.page.inner_text(".teaching h1"))
        super().act(screen)

    def assert_stored_as_seen(self, participation):
        planned, trials = participation.plan.trials, participation.trials.order_by("index")
        for plan, trial, picture, press in zip(
            planned, trials, self.seen, self.pressed, strict=True
        ):
            shown = Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))).convert("RGB")
            assert np.abs(np.asarray(shown, int) - stored_pixels(trial.stimulus)).mean() < 1
            assert (trial.stimulus_id, trial.response) == (plan.image_id, plan.choices[press])
        assert self.told == [
            f"{'Right' if trial.correct else 'Wrong. The answer is'}: {plan.true_label}"
            for plan, trial in zip(planned, trials, strict=True)
            if plan.gives_feedback
        ]
        assert not participation.events.filter(kind__in=["error", "second_answer"]).exists()


def take_part_with_a_reload_and_an_outage(page):
    person = Witness(page).go_until(QUESTION, answers=2)
    before = person.pictures()
    page.reload()
    assert person.go_until(QUESTION).pictures() == before
    page.context.set_offline(True)
    person.go_until(NO_CONNECTION)
    page.context.set_offline(False)
    person.go_until(FINISHED)
    participation = Participation.objects.latest("pk")
    person.assert_stored_as_seen(participation)
    assert [trial.kind for trial in participation.plan.trials] == ["teach"] * 5 + ["test"] * 3
    return person


@pytest.mark.parametrize("teacher", [name.replace("-N", "-3") for name in ALL_TEACHERS])
def test_each_teacher_outlasts_a_reload_and_an_outage(trees, visit, teacher):
    settings = dict(ALL_CLASSES)
    if teacher == "list":
        # A list may name only images that are not held out, and the split is the same in both.
        other = teaching_study(trees, "random", slug="other", **settings)
        names = other.current_design().preparation.content["pool"]
        settings["teaching_list"] = "\n".join(["file", *names[::9][:5]])
    study = teaching_study(trees, teacher, **settings)
    take_part_with_a_reload_and_an_outage(visit(study.link).page)


def test_a_yoked_person_sees_what_their_donor_saw(trees, visit):
    study = teaching_study(trees, "tracking", "tracking+yoked", places=1, **ALL_CLASSES)
    donor = Witness(visit(study.link).page).go_until(FINISHED)
    yoked = take_part_with_a_reload_and_an_outage(visit(study.link).page)
    assert Participation.objects.latest("pk").condition == "tracking+yoked"
    assert yoked.seen[:5] == donor.seen[:5]


def test_a_lost_reply_a_restart_and_a_second_window_all_give_the_same_trial(trees, visit, server):
    teaching_study(trees, "tracking", **ALL_CLASSES)
    person = Witness(visit(f"/s/trees/{AS_WORKER}").page).go_until(QUESTION, answers=1)
    page, receipts = person.page, []

    def lose_reply(route):
        receipts.append(route.fetch().json())
        route.abort()

    page.route(RECORDS, lose_reply)
    person.go_until(NO_CONNECTION)
    person.wait_until(lambda: any(each["trials"] for each in receipts))
    page.unroute_all(behavior="wait")
    person.drop_requests()
    server.kill()
    server.start()
    with page.expect_response(lambda reply: reply.url.endswith("/windows/")) as opened:
        page.reload()
    lost = next(each for each in receipts if each["trials"])
    assert opened.value.json()["trials"][1:] == lost["trials"]

    picture = person.go_until(QUESTION).pictures()
    person.wait_until_saved(lambda: Participation.objects.get().events.filter(kind="showing")[2:])
    person.page = person.frame = visit(f"/s/trees/{AS_WORKER}").page
    assert person.go_until(QUESTION).pictures() == picture
    person.go_until(FINISHED).assert_stored_as_seen(Participation.objects.get())


def test_an_answer_given_offline_gets_its_feedback_after_a_reload(trees, visit):
    teaching_study(trees, "leitner", **ALL_CLASSES)
    person = Witness(visit("/s/trees/").page).go_until(QUESTION, answers=4)
    person.drop_requests()
    person.go_until(NO_CONNECTION).page.reload()
    assert person.wait_for(TEACHING_FEEDBACK, TEST_INTRO).screen() == TEACHING_FEEDBACK
    person.go_until(FINISHED).assert_stored_as_seen(Participation.objects.get())


@pytest.mark.parametrize(
    ("condition", "each_trial"),
    [("interleaved+review", ["answer"]), ("tracking+review+explanations", ["answer", "bundle"])],
)
def test_one_request_takes_an_answer_and_the_next_image_loads_during_feedback(
    trees, visit, condition, each_trial
):
    teaching_study(trees, condition, **ALL_CLASSES)
    person, requests = visit("/s/trees/"), []
    person.page.evaluate("testClock.longestRealTimerMs = 1000")
    person.go_until(QUESTION)

    def note(request):
        route = request.url.split("/")[5]
        is_answer = route == "records" and '"kind":"trial"' in request.post_data
        requests.append("answer" if is_answer else route.removesuffix("s"))

    person.page.on("request", note)
    for number in range(1, 6):
        person.go_until(TEACHING_FEEDBACK, answers=number)
        person.wait_until(lambda trials=number: len(requests) >= trials * len(each_trial))
    person.go_until(TEST_INTRO)
    assert requests == each_trial * 5


def test_a_test_and_a_pretest_go_on_without_the_network(trees, visit):
    teaching_study(trees, "tracking", pretest_trials=3, **ALL_CLASSES)
    person = Witness(visit("/s/trees/").page).go_until(QUESTION)
    person.page.context.set_offline(True)
    person.go_until("page: Learn").page.context.set_offline(False)
    person.go_until(QUESTION, answers=8)
    # The server knew that the test had begun before its first image was shown.
    assert Participation.objects.get().events.filter(kind="showing", trial_index=8).exists()
    person.page.context.set_offline(True)
    person.go_until("rating").page.context.set_offline(False)
    person.go_until(FINISHED).assert_stored_as_seen(Participation.objects.get())


@pytest.mark.parametrize("teacher", ["blocked", "confusions"])
def test_no_payload_address_or_order_of_loading_gives_away_a_class(trees, visit, new_page, teacher):
    settings = ALL_CLASSES | {"pretest_trials": 3, "old_test_trials": 3, "images_per_class": 1}
    teaching_study(trees, teacher, **settings)
    page, requests = new_page(), []
    page.on("request", lambda each: "/api/participation/" in each.url and requests.append(each))
    visit("/s/trees/", page).go_until("rating")

    telling = [*COLOURS, 'old_test"', *Stimulus.objects.values_list("sha256", flat=True)]
    trials, loaded = {}, []
    for reply in [each.response() for each in requests]:
        if "/bundles/" in reply.url:
            loaded.append(reply.url.split("/")[-2])
            body = {}
        else:
            body = reply.json()
        sent = (reply.request.post_data_json or {}).get("records", [])
        answered = {str(each["trial_index"]) for each in sent if each["kind"] == "trial"}
        assert set(body.pop("feedback", {})) <= answered & set("34567")
        body.get("plan", {}).pop("choices", None)
        assert not re.search(
            rf"\b({'|'.join(telling)})", json.dumps([reply.url, reply.headers, body])
        )
        trials |= {trial["index"]: trial for trial in body.get("trials", [])}

    # Images repeat in this design, yet each trial has a place of its own, in the order of showing.
    places = [trials[index]["image"] for index in range(14)]
    places = [(loaded.index(place["bundle"]), place["offset"]) for place in places]
    assert places == sorted(set(places))
    assert len(loaded) == len(set(loaded))
    varying = {"index", "number", "image", "intro"}
    tests = [{k: v for k, v in trials[i].items() if k not in varying} for i in range(8, 14)]
    assert tests == tests[:1] * 6
