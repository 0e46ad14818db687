"""Words the default texts so that they are true of a design. Edited ones are left alone."""

from .settings import Settings
from .texts import PHOTOGRAPH_WORDING, Texts

# Each passage maps to what it becomes if the first round may have one class, and so no test.
WITHOUT_FIRST_TEST = {
    "rounds, each with two parts:": "rounds. The tests begin once you have learnt two names, and "
    "from then on each round has two parts:",
    "# Test {task} of {task_count}": "# Round {task} of {task_count}: the test",
}


def fit_texts(settings: Settings, texts: Texts) -> Texts:
    fitted = {}
    for name in ("instructions", "test_intro"):
        for usual in (Texts.model_fields[name].default, PHOTOGRAPH_WORDING[name]):
            reworded = usual
            for passage, replacement in WITHOUT_FIRST_TEST.items():
                reworded = reworded.replace(passage, replacement)
            if getattr(texts, name) in (usual, reworded):
                fitted[name] = reworded if settings.may_open_with_one_class else usual
    return texts.model_copy(update=fitted)
