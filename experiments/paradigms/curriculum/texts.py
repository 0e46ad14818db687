from typing import ClassVar, Self

from pydantic import Field, model_validator

from experiments.paradigms.common import comprehension
from experiments.paradigms.common.texts import CommonTexts, Label, Markdown, Questions

SOLIDS = ("cube", "ball", "cone", "ring")
FLASH_SHAPES = ("triangle", "square", "circle", "star")

INSTRUCTIONS = """\
# What you will do

You will learn to recognise {class_count} families of unfamiliar objects. Members of a family have \
similar **shapes**. Their colours mean nothing.

There are {task_count} rounds, each with two parts:

1. **Learn.** Watch a new family turn for {training_s} seconds, and remember its name.
2. **Test.** Look at a cross. An object then appears very briefly. Choose its family from all \
those you have met so far.

If you are not sure, make your best guess. Please do not take notes or pictures."""

QUESTIONS = """\
What tells you which family an object belongs to?
- [ ] Its colours
- [x] Its shape
- [ ] The way it faces

What should you do in a test if you are not sure?
- [ ] Reload the page
- [ ] Look at my notes
- [x] Make my best guess"""

DEBRIEF = """\
# What this study was about

Everyone learns the same families, but in different orders. We want to know whether some orders \
make them easier to remember, and whether the same orders also help computers to learn.

The test was meant to be hard, so please do not worry if you often had to guess."""

# A study on imported images starts from this wording instead.
PHOTOGRAPH_WORDING = {
    "page_title": "Learning from pictures",
    "instructions": """\
# What you will do

You will learn to recognise {class_count} kinds of thing from pictures.

There are {task_count} rounds, each with two parts:

1. **Learn.** Watch pictures of a new kind for {training_s} seconds, and remember its name.
2. **Test.** Look at a cross. A new picture then appears very briefly. Choose its kind from all \
those you have met so far.

If you are not sure, make your best guess. Please do not take notes or pictures.""",
    "comprehension_questions": QUESTIONS.split("\n\n")[1],
    "debrief": DEBRIEF.replace("families", "kinds"),
    "test_intro": "# Test {task} of {task_count}\n\nThere are {trials} pictures to name. You will "
    "not be told whether you are right.",
    "training_caption": "{name}",
    "test_question": "Which was it?",
}


class Texts(CommonTexts):
    sections: ClassVar[dict[str, str]] = {
        "page_title": CommonTexts.sections["page_title"],
        "practice_intro": "Texts: during the tasks",
        **CommonTexts.sections,
    }

    instructions: Markdown = INSTRUCTIONS
    comprehension_questions: Questions = Field(
        default=QUESTIONS, description=f"{comprehension.FORMAT} Leave it empty for no check."
    )
    debrief: Markdown = DEBRIEF

    practice_intro: Markdown = (
        "# Practice\n\nFirst, try the test with everyday shapes. Look at the cross, watch the "
        "object, then say what it was.\n\nClick or tap an answer, or press its number key."
    )
    training_intro: Markdown = "# Round {task} of {task_count}\n\nGet ready to meet {names}."
    flash_warning: Markdown = "A small white shape will flash once. We will ask you what it was."
    test_intro: Markdown = (
        "# Test {task} of {task_count}\n\nThere are {trials} objects to name. You will not be told "
        "whether you are right."
    )
    training_caption: Label = "The {name} family"
    flash_question: Label = "Which shape flashed?"
    test_question: Label = "Which family was it?"
    solid_question: Label = "Which shape was it?"
    start_button: Label = "Start"
    start_hint: Label = "Click, or press the space bar"
    interrupted: Label = "This one was interrupted, so you will see it again."
    feedback_right: Label = "Right: {answer}"
    feedback_wrong: Label = "The answer was: {answer}"
    practice_label: Label = "Practice"
    round_label: Label = "Round {task} of {task_count}"
    trial_label: Label = "{number} of {trials}"
    cube: Label = "Cube"
    ball: Label = "Ball"
    cone: Label = "Cone"
    ring: Label = "Ring"
    triangle: Label = "Triangle"
    square: Label = "Square"
    circle: Label = "Circle"
    star: Label = "Star"

    def labels(self, names: tuple[str, ...]) -> dict[str, str]:
        """Maps each button's label to its shape."""
        return {getattr(self, name): name for name in names}

    @model_validator(mode="after")
    def _buttons_differ(self) -> Self:
        for names in (SOLIDS, FLASH_SHAPES):
            if len(self.labels(names)) < len(names):
                raise ValueError(f"The texts for {', '.join(names)} must all be different.")
        return self
