"""Gives a new study the primary outcome, debrief and comprehension check that fit its design."""

from .settings import Settings
from .texts import DEBRIEF, Texts

ABOUT = "# What this study was about\n\n"
HARD = "\n\nThe task was meant to be hard, so please do not worry if you often had to guess."
SCHEDULES_DEBRIEF = (
    "Everyone saw examples of the same categories, but in different orders. Some people saw one "
    "category at a time, and others saw the categories mixed together. We want to know which order "
    "helps people to learn."
)
ADAPTIVE_DEBRIEF = (
    "For some people, a computer chose each example from their answers so far. Others got examples "
    "that did not depend on their own answers, such as those chosen for an earlier participant. We "
    "want to know whether teaching that adapts to you helps you to learn."
)
LEARNING_DEBRIEF = (
    "You learned to sort pictures into categories. We want to know how quickly people learn them, "
    "and which mistakes they make on the way."
)

STUDY_QUESTIONS = """\
When will each picture come with its name?
- [x] While I learn
- [ ] During the test
- [ ] Never

What should you do in the test if you are not sure?
- [ ] Reload the page
- [ ] Look it up
- [x] Make my best guess"""


def primary_outcome(settings: Settings) -> str:
    conditions = settings.arms
    if settings.test_trials:
        outcome = "Accuracy on new images in the test"
    elif settings.criterion_trials:
        outcome = "Trials to criterion, censored for those who do not reach it"
    elif settings.old_test_trials:
        outcome = "Accuracy on taught images in the test"
    else:
        outcome = "The share of errors during teaching"
    if yoked := [arm for arm in conditions if arm.yoked]:
        pairs = " and ".join(f"{arm.without('yoked')} and {arm}" for arm in yoked)
        return f"{outcome}, compared within yoked pairs between {pairs}."
    if len(conditions) == 1:
        return f"{outcome}."
    if len(conditions) == 2:
        return f"{outcome}, compared between {conditions[0]} and {conditions[1]}."
    return f"{outcome}, compared between conditions."


def texts(settings: Settings) -> Texts:
    wording = {"debrief": _debrief(settings)}
    if settings.study_trials >= settings.teaching_trials:
        wording["comprehension_questions"] = STUDY_QUESTIONS
    return Texts(**wording)


def _debrief(settings: Settings) -> str:
    teachers = {arm.teacher for arm in settings.arms}
    if any(arm.is_adaptive for arm in settings.arms):
        return ABOUT + ADAPTIVE_DEBRIEF + HARD
    if {"blocked", "interleaved"} <= teachers:
        return ABOUT + SCHEDULES_DEBRIEF + HARD
    if len(settings.arms) == 1:
        return ABOUT + LEARNING_DEBRIEF + HARD
    return DEBRIEF
