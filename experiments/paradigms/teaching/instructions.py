"""Words the default instructions so that they are true of a design. Edited ones are left alone."""

import itertools
from typing import NamedTuple

from .settings import Settings
from .texts import QUESTIONS, Texts

QUESTIONS_WITHOUT_TEST = QUESTIONS.replace("During the test", "Only at the end").replace(
    " in the test if", " if"
)


class Outline(NamedTuple):
    has_pretest: bool
    has_study_trials: bool
    has_questions: bool
    has_criterion: bool
    has_new_images: bool
    has_old_images: bool
    is_timed: bool


def fit_texts(settings: Settings, texts: Texts) -> Texts:
    outline = Outline(
        settings.pretest_trials > 0,
        settings.study_trials > 0,
        settings.study_trials < settings.teaching_trials,
        settings.criterion is not None,
        settings.test_trials > 0,
        settings.old_test_trials > 0,
        settings.is_timed,
    )
    outlines = map(Outline._make, itertools.product([False, True], repeat=len(outline)))
    fitted = {}
    if texts.instructions in map(for_first_part, outlines):
        fitted["instructions"] = for_first_part(outline)
    elif texts.instructions in map(for_follow_up, [False, True]):
        fitted["instructions"] = for_follow_up(outline.has_old_images)
    if texts.comprehension_questions in (QUESTIONS, QUESTIONS_WITHOUT_TEST):
        has_test = outline.has_new_images or outline.has_old_images
        fitted["comprehension_questions"] = QUESTIONS if has_test else QUESTIONS_WITHOUT_TEST
    return texts.model_copy(update=fitted)


def for_first_part(outline: Outline) -> str:
    learn = (
        f"**Learn.** You will see {'up to ' * outline.has_criterion}{{teaching_trials}} examples"
    )
    asking = "what you think each one is, and we will tell you the right answer."
    if not outline.has_study_trials:
        learn += f". Say {asking} At first you will have to guess."
    elif outline.has_questions:
        learn += f". The first {{study_trials}} come with their names. After that, say {asking}"
    else:
        learn += ", each with its name."
    parts = [learn]
    untold = "and will not be told whether you are right."
    if outline.has_pretest:
        parts.insert(0, f"**Guess.** You will name {{pretest_trials}} pictures, {untold}")
    if outline.has_new_images or outline.has_old_images:
        pictures = "more" if outline.has_old_images else "{test_trials} new"
        parts.append(f"**Test.** You will see {pictures} pictures, {untold}")
    steps = f"\n\n{learn}"
    if len(parts) > 1:
        listed = "\n".join(f"{number}. {part}" for number, part in enumerate(parts, start=1))
        steps = f" There are {'two' if len(parts) == 2 else 'three'} parts:\n\n{listed}"
    pace = "Take as long as you need over each."
    if outline.is_timed:
        pace = "Some pictures are shown only briefly, but you can take your time to answer."
    return (
        f"# What you will do\n\nYou will learn to tell similar pictures apart.{steps}\n\n{pace} If "
        "you are not sure, make your best guess. Please do not take notes or pictures, or look "
        "anything up."
    )


def for_follow_up(has_old_images: bool) -> str:
    pictures = "some" if has_old_images else "{test_trials} new"
    return (
        "# What you will do\n\nThis is a test of what you remember from the first part. You will "
        f"see {pictures} pictures. Say what you think each one is.\n\nIf you are not sure, make "
        "your best guess. Please do not use notes, or look anything up."
    )
