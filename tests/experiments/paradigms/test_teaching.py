"""The teaching experiment, from its design through the API to its export."""

import json
from collections import Counter

import pytest
from django.core.management import call_command
from scipy.stats import norm

from experiments.models import Preparation, Study
from jobs import running
from tests.support.admin import STUDIES, save
from tests.support.api import Visitor, mturk, stamp
from tests.support.studies import export, teaching_study

PAPER = {"random", "strict", "explain+explanations", "alta+review"}


def shown(plan, kind):
    return tuple(trial.image_id for trial in plan.trials if trial.kind == kind)


def before(records, kind, index):
    places = [
        i for i, r in enumerate(records) if (r["kind"], r.get("trial_index")) == (kind, index)
    ]
    return records[: places[0]]


def test_everyone_has_the_same_balanced_test_and_their_teachers_sets_in_turn(trees):
    study = teaching_study(trees, teaching_trials=10, test_trials=8, teaching_sets=3, places=6)
    people = [Visitor(study).enrol().participation for _ in range(24)]
    assert Counter(person.condition for person in people) == dict.fromkeys(PAPER, 6)

    [test] = {frozenset(shown(person.plan, "test")) for person in people}
    classes = trees.stimuli.filter(pk__in=test).values_list("class_name", flat=True)
    assert Counter(classes) == {"ash": 4, "birch": 2, "cedar": 2}
    assert len({shown(person.plan, "test") for person in people}) > 20
    assert not any(test & set(shown(person.plan, "teach")) for person in people)
    for condition in PAPER:
        sets = Counter(shown(p.plan, "teach") for p in people if p.condition == condition)
        assert list(sets.values()) == ([1] * 6 if condition == "random" else [2, 2, 2])


def test_with_no_target_people_choose_among_all_the_names(trees):
    study = teaching_study(trees, "alta", target_class="", test_trials=6, names=["ash = Miller"])
    plan = Visitor(study).enrol().participation.plan
    assert plan.trials[0].choices == {"Miller": "ash", "birch": "birch", "cedar": "cedar"}
    assert set(Counter(trial.true_class for trial in plan.trials[4:]).values()) == {2}


def test_the_page_gets_no_answer_before_its_trial_and_none_on_the_test(trees):
    visitor = Visitor(teaching_study(trees, "alta+review")).enrol()
    opened = visitor.open_window()
    assert opened["progress"]["feedback"] == {}
    assert "ash" not in json.dumps(opened["plan"] | {"choices": []})
    visitor.send_all(before(visitor.script(), "showing", 2))
    assert list(visitor.get("progress").json()["feedback"]) == ["0", "1"]
    visitor.complete()
    assert visitor.get("progress").json()["feedback"] == {}


def test_the_pool_grows_with_answers_and_closes_as_the_test_begins(trees):
    visitor = Visitor(teaching_study(trees, "alta+review")).enrol()
    plan, records = visitor.participation.plan, visitor.script()
    examples = f"bundles/{plan.page['teaching']['bundle']}"
    for answered in (0, 2, 4):
        visitor.send_all(before(records, "showing", answered))
        pool = visitor.get("pool").json()["examples"]
        assert [(each["trial_index"], each["label"], each["image"]["offset"]) for each in pool] == [
            (index, plan.trials[index].true_label, index) for index in range(answered)
        ]
    assert visitor.get(examples).status_code == 200
    visitor.send_all(before(records, "trial", 4))
    assert [visitor.get(path).json()["code"] for path in ("pool", examples)] == ["pool_closed"] * 2
    assert visitor.get(f"bundles/{plan.page['test']['bundle']}").status_code == 200


@pytest.mark.parametrize(
    ("condition", "due", "status"), [("alta", 2, 404), ("alta+review", 1, 200)]
)
def test_only_an_earlier_example_in_a_pool_can_be_reviewed(trees, condition, due, status):
    visitor = Visitor(teaching_study(trees, condition)).enrol()
    review = {"kind": "review", "step": "r", "trial_index": 1, "before_trial_index": due}
    assert visitor.send([stamp(review)]).json()["code"] == "invalid_record"
    assert visitor.get("pool").status_code == status


def test_the_export_has_every_review_and_each_persons_measures(trees, tmp_path):
    study = teaching_study(trees, "alta+review")
    visitor = Visitor(study).enrol()
    plan, records = visitor.participation.plan, visitor.script()
    for record in records:
        if record["kind"] == "trial":
            record["response"] = "ash"
    second_stretch = next(each for each in records if each["kind"] == "review_time")
    visitor.send_all([*records, second_stretch | {"id": "another-stretch", "duration_ms": 500}])
    visitor.finish()

    tables = export(study, tmp_path / "out")
    reviews, [person] = tables["events"].query("event == 'review'"), tables["participants"].iloc
    sent = {kind: [r for r in records if r["kind"] == kind] for kind in ("review", "review_time")}
    assert list(reviews.trial_index) == [each["trial_index"] for each in sent["review"]]
    assert list(reviews.stimulus) == list(tables["trials"].stimulus[reviews.trial_index])
    assert list(reviews.before_trial_index) == [1, 1, 2, 2, 3, 3, 4, 4]
    durations_ms = [each["duration_ms"] for each in sent["review_time"]]
    assert list(reviews.duration_ms) == pytest.approx([durations_ms[0] + 500, *durations_ms[1:]])
    assert reviews.occurred_at.notna().all()
    assert list(tables["trials"].kind) == ["teach"] * 4 + ["test"] * 4
    assert list(tables["trials"].correct) == [each.true_class == "ash" for each in plan.trials]

    spent_ms = sum(each["duration_ms"] for each in records if each["kind"] == "teaching_time")
    assert person.teaching_time_s == pytest.approx(spent_ms / 1000, abs=0.01)
    assert person.review_time_s == pytest.approx(sum(durations_ms) / 1000, abs=0.01)
    assert (person.teacher, person.review, person.teaching_set, person.reviews) == ("alta", 1, 1, 8)
    # Always saying yes is chance, with no sensitivity and a strong lean.
    assert (person.test_accuracy, person.d_prime) == (0.5, 0)
    assert person.criterion == pytest.approx(-norm.ppf(2.5 / 3), abs=1e-3)


@pytest.mark.sqlite_only
def test_simulated_people_learn_from_teaching_and_review_only_where_they_may(trees, tmp_path):
    study = teaching_study(trees, teaching_trials=20, test_trials=8)
    call_command("simulate_participants", "trees", "--count", 16)
    people = export(study, tmp_path / "out", ["simulated"])["participants"]
    assert set(people.status) == {"finished"}
    assert people.test_accuracy.mean() > 0.7
    assert list(people.reviews) == [40 * (each == "alta+review") for each in people.condition]


def test_a_sister_study_refuses_only_those_who_began_the_other(trees):
    first, sister, other = (teaching_study(trees, slug=slug) for slug in ("a", "b", "c"))
    first.sister_studies.add(sister)
    sister.sister_studies.add(first)
    worker, anonymous = Visitor(first, **mturk()).enrol(), Visitor(sister).enrol()
    assert Visitor(sister, **mturk()).try_to_enrol().json()["code"] == "took_related_study"
    assert Visitor(first, **anonymous.link).arrive().json()["code"] == "took_related_study"
    assert Visitor(first, **mturk()).enrol().participation == worker.participation
    Visitor(other, **mturk()).enrol()
    Visitor(sister, **mturk("A2OTHER", "3OTHER")).enrol()
    assert sister.participations.count() == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"design": "paper"}, "explain+explanations shows explanations, but 48 images have none"),
        ({"test_trials": "20"}, "Too few images: the test needs"),
        ({"teaching_trials": "49"}, "only 48 are not held out"),
        ({"target_class": "oak"}, "no class oak"),
        ({"conditions": "alta+hints"}, "neither review nor explanations"),
        ({"features": "eyes"}, "no features named"),
    ],
)
def test_a_design_that_could_not_run_is_refused_before_launch(admin_client, trees, changes, cause):
    trees.stimuli.update(explanation_sha256="", explanation_entropy=None)
    study = teaching_study(trees, "alta", teaching_sets=1)
    response = save(admin_client, study, **{f"setting_{k}": v for k, v in changes.items()})
    assert cause in response.text
    assert study.current_design().version == 1


def test_nobody_begins_until_the_sets_are_chosen_and_wording_needs_no_new_ones(admin_client, trees):
    study = teaching_study(trees)
    save(admin_client, study, text_question="What is it?")
    assert (study.current_design().version, Preparation.objects.count()) == (2, 1)

    save(admin_client, study, setting_design="crossed")
    assert Visitor(study).try_to_enrol().json()["code"] == "not_open"
    Study.objects.update(state="draft")
    admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"})
    assert Study.objects.get().state == "draft"

    running.run(study.current_design().unfinished_job.pk)
    galleries = admin_client.get(f"{STUDIES}/{study.pk}/galleries/").context["galleries"]
    assert len(galleries) == 3 * 2 + 1
    admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"})
    people = [Visitor(study).enrol().participation for _ in range(6)]
    [plan] = [person.plan for person in people if person.condition == "alta+review"]
    [rows] = [gallery.rows for gallery in galleries if gallery.title == "alta+review"]
    assert shown(plan, "teach") == tuple(exhibit.image.id for exhibit in rows["Set 1"])
