"""This module writes the sections that compare the conditions. A design gets those it needs."""

from collections import Counter
from collections.abc import Iterator

from analysis.reports.page import Section, Table
from analysis.stats import formatting

from . import cautions, tables
from .findings import Findings

TALLIES = {
    "unfinished": "Did not finish, or returned",
    "excluded": "Excluded",
    "unusable": "Not usable",
    "flagged": "Test trials flagged",
}


def of_conditions(found: Findings) -> list[Section]:
    makers = _scores, _yoked, _learning, _criterion, _effects, _pairs, _time, _reviews
    return [section for make in makers if (section := make(found))]


def who_counts(found: Findings) -> Section:
    absent = ["unusable"] if found.versions else ["unfinished", "excluded"]
    counted = [key for key in TALLIES if key not in absent]
    has_sets = bool(found.versions)
    rows = []
    for arm in found.arms:
        tally = found.sample.tallies.get(arm, Counter())
        sets = {each.unit or id(each) for each in found.people if each.arm == arm}
        counts = [tally["people"], *[len(sets)] * has_sets, *(tally[key] for key in counted)]
        rows.append([str(arm), *(f"{each:,}" for each in counts)])
    header = ["Condition", "Usable finishers", *["Teaching sets or sequences"] * has_sets]
    header += [TALLIES[key] for key in counted]
    return Section("Who counts", tables=[Table("People", header, rows)])


def _means(found: Findings, columns: list[tables.Column]) -> list[Table]:
    counts = Counter(each.arm for each in found.people)
    outcomes = {column: found.outcomes[column] for column in columns}
    return tables.means(outcomes, {arm: counts[arm] for arm in found.arms})


def _scores(found: Findings) -> Section:
    title = "Test accuracy" if found.has_test else "Errors during teaching"
    return Section(title, list(cautions.on_scores(found)), tables=_means(found, found.scores))


def _yoked(found: Findings) -> Section | None:
    if not (found.yoked and found.has_test):
        return None
    opening = (
        "A yoked person got the very sequence that the teacher had made for an earlier person, "
        "their donor. A difference above 0 means that the sequence served the donor better."
    )
    return Section(
        "Adaptive against yoked",
        [opening, " ".join(cautions.on_yoking(found))],
        tables=tables.yoked(found.yoked, found.yoked_differences),
    )


def _learning(found: Findings) -> Section | None:
    if not found.curves:
        return None
    opening = "Compare conditions on the test, and not on these curves."
    warnings = [opening if found.has_test else "These curves measure more than learning."]
    warnings += [each.sentence for each in found.distortions]
    # A lab's table does not say how its examples were chosen.
    is_warned = bool(found.distortions) or (not found.versions and len(found.arms) > 1)
    caption = " ".join(_learning_caption(found))
    return Section(
        "Learning curves",
        figures={"learning-curves": caption},
        cautions=[" ".join(warnings)] * is_warned,
    )


def _learning_caption(found: Findings) -> Iterator[str]:
    points = [point for own in found.curves.values() for point in own]
    width = max(each.last_trial - each.first_trial for each in points) + 1
    trials = f"up to {width} trials" if width > 1 else "one trial"
    yield f"Each point is the mean over {trials} of every usable finisher."
    yield "The dotted line is guessing." * bool(found.chance_percent)
    yield "There is no band where too few people or sets differ."
    if any(each.study_trials for each in found.versions):
        yield "The curves start after the study trials, which have no answers."
    if any(person.lesson.spared_trials for person in found.people):
        yield (
            "People who stopped at the criterion stay in their curve, at the accuracy of the "
            "trials on which it was judged. Otherwise only slow learners would be left, and the "
            "curve would sink. That misses whatever more they would have learned, and keeps any "
            "luck that they had. So a line is pale, and has no band, once fewer than half of its "
            "people are still answering."
        )
    if len({(each.study_trials, each.teaching_trials) for each in found.versions}) > 1:
        yield "A curve has only the trials that its pooled versions share."
    if not found.versions and tables.TRIALS in found.scores:
        yield "A curve has only the trials that all its people had."


def _criterion(found: Findings) -> Section | None:
    if not (attained := found.attainments):
        return None
    rules = {(v.criterion_percent, v.criterion_trials) for v in found.versions if v.criterion}
    rule = ", or ".join(f"{share}% right over the last {n} trials" for share, n in sorted(rules))
    tests = {column: found.outcomes[column] for column in found.scores if column in tables.TESTS}
    sentences = [f"The criterion is {rule}."]
    if found.yoked:
        sentences.append("Yoked people have none of their own, and so are not here.")
    if tests:
        sentences.append(
            "Accuracy is that of all usable finishers, whether or not they reached it."
        )
    caption = (
        "These are Kaplan–Meier curves. Someone who did not reach the criterion counts for as long "
        "as they went on, and a tick marks where they stopped."
    )
    if any(each.stopped for each in attained.values()):
        caption += (
            " That assumes that those who gave up would have learned like those who stayed. If "
            "they left because they were struggling, the curves are too hopeful."
        )
    rows = [[f"{a} and {b}", formatting.p_value(p)] for (a, b), p in found.criterion_tests.items()]
    log_ranks = Table(
        "Log-rank tests", ["Conditions", "Corrected p"], rows, is_secondary=len(rows) > 6
    )
    distorted = (
        "Whatever raises or lowers a learning curve above also makes the criterion easier or "
        "harder. Reaching it sooner need not mean learning more."
    )
    return Section(
        "Trials to criterion",
        [" ".join(sentences)],
        {"trials-to-criterion": caption},
        [tables.to_criterion(attained, tests), log_ranks],
        cautions=[distorted] * bool(rows and not attained.keys() <= set(found.undistorted)),
    )


def _effects(found: Findings) -> Section | None:
    if not (shown := tables.differences(found.effects)):
        return None
    meaning = "Each is the mean difference between conditions that differ in nothing else."
    return Section("Separate effects", [meaning], tables=shown)


def _pairs(found: Findings) -> Section | None:
    if not (shown := tables.differences(found.pairs)):
        return None
    aside = "A teacher and its own yoked control are compared above, within pairs."
    paragraphs = [aside] * bool(found.yoked and found.has_test)
    return Section("Each pair of conditions", paragraphs, tables=shown)


def _time(found: Findings) -> Section | None:
    if not found.versions:
        return None
    reviewing = tables.REVIEWING if any(arm.review for arm in found.arms) else []
    return Section("Teaching time", tables=_means(found, [tables.TIME, *reviewing]))


def _reviews(found: Findings) -> Section | None:
    if not any(person.reviews for person in found.people):
        return None
    caption = (
        "Reviews by when they were made and by example, and each person's against their score."
    )
    caption += " Each point is for the people who got that far." * bool(found.attainments)
    caption += " People chose how much to review, so this does not show what reviewing causes."
    return Section("Review behaviour", figures={"reviews": caption})
