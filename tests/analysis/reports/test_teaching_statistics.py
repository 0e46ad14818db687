"""The teaching results' statistics, on made-up people."""

import numpy as np
import pytest
from scipy import stats

from analysis.reports.teaching import answer, distortions, figures, learning, results, yoking
from analysis.reports.teaching.findings import Findings
from analysis.reports.teaching.people import Lesson, Person, Review, Sample
from benchmarks import teaching_calibration
from experiments.paradigms.teaching.arms import Arm, parse
from experiments.paradigms.teaching.settings import Settings
from experiments.teachers import schedules

TRACKING, YOKED, RANDOM = map(parse, ["tracking", "tracking+yoked", "random"])


def person(arm, accuracy=None, **others):
    return Person(arm, None, {"accuracy": accuracy}, **others)


def findings(people, **settings):
    conditions = list(dict.fromkeys(str(each.arm) for each in people))
    return Findings(Sample(people), [Settings(design="listed", conditions=conditions, **settings)])


def test_a_donor_used_twice_is_one_pair_and_a_lost_donor_is_counted():
    people = [person(TRACKING, score, id=key) for key, score in enumerate([80, 70, 90, 20])]
    controls = [(0, 70), (0, 60), (1, 72), (2, 81), (7, 5), (8, 5), (None, 5)]
    people += [person(YOKED, score, donor_id=key) for key, score in controls]
    [compared] = yoking.comparisons(Sample(people, ids_in_other_versions={8}), [TRACKING, YOKED])
    assert (len(compared.pairs), compared.donor_unusable, compared.donor_in_other_version) == (
        3,
        2,
        1,
    )
    lead = yoking.differences([compared], "accuracy")["tracking"]
    paired = stats.ttest_rel([80, 70, 90], [65, 72, 81])
    assert (lead.p_value, lead.low, lead.high) == pytest.approx(
        (paired.pvalue, *paired.confidence_interval())
    )


def test_people_yoked_to_one_donor_give_no_interval():
    people = [person(YOKED, score, donor_id=1) for score in (60, 70, 80)]
    outcome = results.outcome(people, [YOKED], "accuracy")
    assert (outcome.mean(YOKED).low, outcome.groups[YOKED].has_one_set) == (None, False)


def test_a_yoked_control_is_not_taken_for_its_teacher():
    levels = {RANDOM: 50, TRACKING: 70, YOKED: 62}
    arms = [arm._replace(review=review) for arm in levels for review in (False, True)]
    people = [
        person(arm, levels[arm.without("review")] + arm.review * (9 if arm.yoked else 3))
        for arm in arms
    ]
    outcome = results.outcome(people, arms, "accuracy")
    assert {name: each.value for name, each in outcome.effects.items()} == pytest.approx(
        {
            "Review: on − off": 5,
            "Teacher: tracking − random": 20,
            "Teacher: tracking+yoked − random": 15,
            "Gain from review: tracking − random": 0,
            "Gain from review: tracking+yoked − random": 6,
            "Gain from review: tracking+yoked − tracking": 6,
        }
    )
    assert len(outcome.pairs) == 13
    assert "tracking+yoked − tracking" not in outcome.pairs


def test_people_who_reach_the_criterion_stay_in_the_curve_and_study_trials_do_not():
    quick = Lesson([None, False, True, True], spared_trials=2, criterion_trials=2)
    slow = Lesson([None, False, False, True, False, False])
    people = [person(RANDOM, lesson=each) for each in (quick, slow)]
    points = learning.curves(people, [RANDOM])[RANDOM]
    assert [(p.first_trial, p.percent_right.value, p.answering) for p in points] == [
        *[(2, 0, 2), (3, 50, 2), (4, 100, 2), (5, 50, 1), (6, 50, 1)]
    ]
    assert quick.measures == {"errors": 1, "error_percent": 20}


def test_a_curve_of_pooled_versions_has_only_the_trials_that_they_share():
    lessons = Lesson([None, True, True]), Lesson([False] * 6)
    points = learning.curves([person(RANDOM, lesson=each) for each in lessons], [RANDOM])[RANDOM]
    assert [(p.first_trial, p.percent_right.value) for p in points] == [(2, 50), (3, 50)]


@pytest.mark.parametrize(
    ("trials", "block", "width"),
    [(10, None, 1), (60, None, 5), (2000, None, 100), (400, 16, 16), (2000, 8, 80), (40, 20, 5)],
)
def test_a_curve_follows_the_blocks_where_they_are_readable(trials, block, width):
    assert learning.bin_width(trials, block) == width


@pytest.mark.parametrize(
    ("teacher", "class_count", "words"),
    [
        ("blocked", 4, "repeated it, and never looked at an image, would get 94% right"),
        ("runs-4", 4, "repeated it, and never looked at an image, would get 77% right"),
        ("interleaved", 2, "avoided it"),
        ("interleaved", 6, None),
    ],
)
def test_a_give_away_is_measured_from_the_sequences(teacher, class_count, words):
    rng, piles = np.random.default_rng(0), np.arange(48).reshape(class_count, -1)
    order = np.array(schedules.arrange(teacher, piles.tolist(), 0, rng)) // piles.shape[1]
    lesson = Lesson([True] * 48, list(map(str, order)), class_count)
    found = distortions.find([person(Arm(teacher), lesson=lesson)], [Arm(teacher)])
    assert [words in each.sentence for each in found] == ([True] if words else [])


def test_the_answer_names_the_better_condition_and_claims_nothing_from_noise():
    noise = np.random.default_rng(0).normal(0, 5, (3, 12))
    people = [person(RANDOM, 80 + each) for each in noise[0]]
    people += [person(TRACKING, 60 + each, id=key) for key, each in enumerate(noise[1])]
    people += [person(YOKED, 60 + each, donor_id=key) for key, each in enumerate(noise[2])]
    main, yoked = map(" ".join, answer.paragraphs(findings(people)))
    gap = 20 + noise[0].mean() - noise[1].mean()
    assert f"clear difference in accuracy: random is {gap:.1f} points above tracking (95%" in main
    assert yoked.startswith("In 12 pairs")
    assert "cannot tell whether adapting" in yoked


@pytest.mark.parametrize(
    ("levels", "opening"),
    [
        ((51, 48.5), "Accuracy is at floor, within 2 points of guessing, which would hide any"),
        ((99, 98.5), "Accuracy is at ceiling, within 2 points of 100%, which would hide any"),
        ((70, 51), "Accuracy in random+review is at floor"),
        ((53, 97), "There is a clear difference"),
    ],
)
def test_floor_and_ceiling_are_said_first(levels, opening):
    arms = RANDOM, parse("random+review")
    people = [person(arm, e + n) for arm, e in zip(arms, levels, strict=True) for n in (-1, 0, 1)]
    assert answer.paragraphs(findings(people))[0][0].startswith(opening)


def test_without_a_test_an_adaptive_teacher_is_not_judged_by_its_errors():
    people = [
        Person(arm, None, {"error_percent": level + n}, lesson=Lesson([True], ["a"]))
        for arm, level in {RANDOM: 10, parse("random+review"): 20, TRACKING: 40}.items()
        for n in range(5)
    ]
    found = findings(people, test_trials=0)
    assert list(found.pairs[found.main]) == ["random+review − random"]
    main = " ".join(answer.paragraphs(found)[0])
    assert "The errors of tracking depend on what was shown" in main


def test_the_reviews_of_long_teaching_are_binned_among_those_who_got_that_far():
    arm, reviews = parse("random+review"), [Review(1, after) for after in range(1, 2001)]
    people = [
        person(arm, 50, lesson=Lesson([True] * count), reviews=reviews[:count])
        for count in (2000, 2000, 150)
    ]
    when, which, _ = figures.review_behaviour(findings(people, teaching_trials=2000)).axes
    assert list(when.lines[0].get_ydata()) == [1] * 20
    assert list(which.lines[0].get_ydata()) == pytest.approx([(20 + 20 + 1.5) / 3] + [0] * 19)


@pytest.mark.parametrize(
    ("world", "study_count"), [("yoked", 300), ("criterion with sets", 150), ("learning", 80)]
)
def test_intervals_cover_and_tests_keep_their_size_where_simpler_ones_fail(world, study_count):
    limits = {"covers": (87, 100), "rejects": (1, 8), "bias": (-3, 3)}
    limits |= {"control rejects": (9, 100), "control bias": (-100, -7)}
    # People who are stopped early by a lenient criterion would have gone on improving.
    limits["bias: people held, 8 of 10"] = (-11, 0)
    for name, percent in teaching_calibration.percents(world, study_count).items():
        least, most = limits.get(name) or limits[name.split(":")[0]]
        assert least <= percent <= most, name
