"""A yoked participant gets the sequence of an earlier finisher."""

from collections import Counter

from django.core.management import call_command

from experiments.monitoring import obstacles
from experiments.participation import arrivals
from experiments.privacy import erasure
from jobs import running
from tests.support.api import Visitor, refusal
from tests.support.studies import export, let_time_pass, redesign, teaching_study

PAIR = ("tracking", "tracking+yoked")


def taught(person):
    return [trial.image_id for trial in person.plan.trials if trial.kind == "teach"]


def test_newcomers_go_elsewhere_until_there_is_a_donor_and_each_donor_is_used_once(trees):
    study = teaching_study(trees, "interleaved", *PAIR, places=2)
    early = [Visitor(study).enrol() for _ in range(4)]
    donors = [each for each in early if each.participation.condition == "tracking"]
    assert len(donors) == 2
    assert obstacles.find(study)[0].cause.startswith("The places that are left are in tracking+")
    for donor in donors:
        assert refusal(Visitor(study).try_to_enrol()) == (409, "study_full")
        donor.complete()
        assert not obstacles.find(study)
        yoked = Visitor(study).enrol().participation
        assert (yoked.condition, yoked.donor) == ("tracking+yoked", donor.participation)
        assert taught(yoked) == taught(donor.participation)
    assert refusal(Visitor(study).try_to_enrol()) == (409, "study_full")
    assert not obstacles.find(study)


def test_a_donor_is_free_again_if_their_partner_leaves_and_useless_once_excluded(trees):
    study = teaching_study(trees, *PAIR, places=1)
    (donor := Visitor(study).enrol()).complete()
    leaver = Visitor(study).enrol().participation
    let_time_pass(study.participations.filter(pk=leaver.pk), hours=1)
    second = Visitor(study).enrol().participation
    assert second.donor == leaver.donor == donor.participation

    let_time_pass(study.participations.filter(pk=second.pk), hours=1)
    study.participations.filter(condition="tracking").update(exclusion_reason="A bot")
    assert Visitor(study).enrol().participation.condition == "tracking"


def test_a_donor_had_the_same_aids_and_the_same_teaching(trees):
    study = teaching_study(trees, *PAIR, "tracking+review", "tracking+yoked+review", places=1)
    for _ in range(4):
        Visitor(study).enrol().complete()
    pairs = study.participations.exclude(donor=None).values_list("donor__condition", "condition")
    assert set(pairs) == {PAIR, ("tracking+review", "tracking+yoked+review")}


def test_after_a_change_of_design_the_partner_makes_one_new_donor_who_is_then_shared(trees):
    study = teaching_study(trees, *PAIR, places=2)
    for each in [Visitor(study).enrol() for _ in range(2)]:
        each.complete()
    running.run(redesign(study, teaching_trials=6).unfinished_job.pk)
    extra = Visitor(study).enrol()
    assert refusal(Visitor(study).try_to_enrol()) == (409, "study_full")
    extra.complete()
    yoked = [Visitor(study).enrol().participation for _ in range(2)]
    assert [(each.donor, len(taught(each))) for each in yoked] == [(extra.participation, 6)] * 2


def test_the_yoked_get_as_many_trials_as_their_donor_and_keep_them_after_an_erasure(
    trees, tmp_path
):
    study = teaching_study(trees, *PAIR, teaching_trials=20, criterion_trials=3, places=1)
    donor = Visitor(study).enrol()
    for index in range(5):
        donor.answer(index, is_right=index >= 2)
    donor.complete()
    yoked = Visitor(study).enrol()
    erasure.erase(donor.participation, "someone")
    for index in range(5):
        yoked.answer(index)
    yoked.complete()

    tables = export(study, tmp_path / "out")
    [person] = tables["participants"].query("yoked == 1").iloc
    assert (person.yoked_to, person.teaching_trials_taken, person.usable) == ("P0001", 5, 1)
    assert tables["participants"].reached_criterion.isna().all()
    assert list(tables["trials"].kind) == ["teach"] * 5 + ["test"] * 4


def test_simulated_people_are_yoked_and_balanced_among_themselves(trees, tmp_path):
    study = teaching_study(trees, "random", *PAIR)
    Visitor(study).enrol().complete()
    call_command("simulate_participants", "trees", "--count", 9)
    tables = export(study, tmp_path / "out", ["simulated"])
    people = tables["participants"].query("mode == 'simulated'")
    assert set(Counter(people.condition).values()) == {3}
    assert set(people.yoked_to.dropna()) == set(people.query("condition == 'tracking'").participant)
    seen = tables["trials"].query("kind == 'teach'").groupby("participant").stimulus.apply(list)
    for person in people.query("yoked == 1").itertuples():
        assert seen[person.participant] == seen[person.yoked_to]


def test_a_yoked_condition_can_be_previewed_before_it_has_a_donor(trees):
    study = teaching_study(trees, *PAIR)
    key = arrivals.sign_key(study, "preview", None, "tracking+yoked")
    (visitor := Visitor(study, parameters={"key": key}).enrol()).complete()
    assert (visitor.participation.donor, len(taught(visitor.participation))) == (None, 4)
