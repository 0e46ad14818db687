from typing import ClassVar

from pydantic import Field

from experiments.paradigms.common import comprehension
from experiments.paradigms.common.texts import CONSENT, CommonTexts, Label, Markdown, Questions

INSTRUCTIONS = """\
# What you will do

You will learn to tell similar pictures apart. There are two parts:

1. **Learn.** You will see {teaching_trials} examples. Say what you think each one is, and we will \
tell you the right answer. At first you will have to guess.
2. **Test.** You will see {test_trials} new pictures, and will not be told whether you are right.

Take as long as you need over each. If you are not sure, make your best guess. Please do not take \
notes or pictures, or look anything up."""

QUESTIONS = """\
When will you be told the right answers?
- [x] While I learn
- [ ] During the test
- [ ] Never

What should you do in the test if you are not sure?
- [ ] Reload the page
- [ ] Look it up
- [x] Make my best guess"""

DEBRIEF = """\
# What this study was about

Different people were taught with different examples, some of them chosen by a computer. Some \
could also look back at earlier examples, or were shown where to look. We want to know what helps \
people to learn.

The test was meant to be hard, so please do not worry if you often had to guess."""


class Texts(CommonTexts):
    sections: ClassVar[dict[str, str]] = {
        "page_title": CommonTexts.sections["page_title"],
        "teaching_intro": "Texts: during the task",
        **CommonTexts.sections,
    }

    page_title: Label = "Learning from examples"
    consent: Markdown = Field(
        default=CONSENT.replace(", some of them very briefly,", ""),
        description=CommonTexts.model_fields["consent"].description,
    )
    instructions: Markdown = INSTRUCTIONS
    comprehension_questions: Questions = Field(
        default=QUESTIONS, description=f"{comprehension.FORMAT} Leave it empty for no check."
    )
    debrief: Markdown = DEBRIEF

    teaching_intro: Markdown = (
        "# Learn\n\nEach picture is one of these: {names}.\n\nClick or tap an answer, or press "
        "its number key."
    )
    review_intro: Markdown = (
        "Between examples, you can look back at any that you have seen, as often as you like. You "
        "cannot do that during the test."
    )
    explanation_intro: Markdown = (
        "Each time we tell you the answer, a second picture shows where to look. Its brighter "
        "parts matter most."
    )
    study_intro: Markdown = (
        "# Learn\n\nEach picture is one of these: {names}.\n\nYou will see {study_trials} "
        "examples, each with its name. Look at them carefully."
    )
    criterion_intro: Markdown = (
        "This part ends early once you get {criterion_right} of the last {criterion_trials} right."
    )
    timed_intro: Markdown = "Each picture is shown only briefly. Look at the cross before it."
    pretest_intro: Markdown = (
        "# Before you learn\n\nEach of these {pretest_trials} pictures is one of: {names}. Say "
        "what you think, or guess. You will not be told whether you are right.\n\nClick or tap an "
        "answer, or press its number key."
    )
    test_intro: Markdown = (
        "# Test\n\nThere are {test_trials} new pictures. You will not be told whether you are "
        "right."
    )
    old_test_intro: Markdown = Field(
        default="# Test\n\nThere are {trials} pictures. You have seen some or all of them before. "
        "You will not be told whether you are right.",
        description="It replaces the test's introduction if the test has taught images.",
    )
    rest: Markdown = "# Time for a rest\n\nYou have finished block {block}."
    question: Label = "Which is this?"
    other_label: Label = Field(default="Not {name}", description="For all that is not the target.")
    feedback_right: Label = "Right: {answer}"
    feedback_wrong: Label = "Wrong. The answer is: {answer}"
    study_heading: Label = "This is: {answer}"
    start_button: Label = "Start"
    start_hint: Label = "Click, or press the space bar"
    interrupted: Label = "This one was interrupted, so you will see it again."
    explanation_caption: Label = "Where to look"
    pool_heading: Label = "Your examples so far"
    last_pool_heading: Label = "A last look before the test"
    pool_hint: Label = (
        "Click or tap an example, or press its number, to enlarge it. Choose a second to compare "
        "the two."
    )
    close_hint: Label = "Choose it again, or press Esc, to close it."
    earlier_button: Label = "Earlier"
    later_button: Label = "Later"
    pool_filter: Label = "Show"
    all_examples: Label = "All"
    pool_range: Label = "{first}–{last} of {count}"
    next_example_button: Label = "Next example"
    to_test_button: Label = "Go on to the test"
    teaching_label: Label = "Example {number} of {teaching_trials}"
    criterion_label: Label = "Example {number} of at most {teaching_trials}"
    pretest_label: Label = "Before you learn · {number} of {pretest_trials}"
    test_label: Label = "Test · {number} of {test_trials}"
    old_test_label: Label = "Test · {number} of {trials}"


# `Paradigm.later_fields` says why these are listed.
LATER_TEXTS = frozenset(
    {
        *("study_intro", "criterion_intro", "timed_intro", "pretest_intro", "old_test_intro"),
        *("rest", "study_heading", "start_button", "start_hint", "interrupted", "earlier_button"),
        *("later_button", "all_examples", "pool_range", "criterion_label", "pretest_label"),
        *("old_test_label", "pool_filter"),
    }
)
