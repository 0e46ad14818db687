"""The designs from which a new teaching study starts."""

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import StartingDesign

from . import arms
from .conditions import list_conditions
from .settings import Settings
from .texts import Texts


def start(material: Material) -> StartingDesign:
    """Starts from the paper's design with the first class as target, as the images allow."""
    settings, notes = Settings(target_class=material.classes()[0]), []
    if not (material.has_maps or all(image.explanation_sha256 for image in material.examples)):
        listed = [str(arm.without("explanations")) for arm in arms.PAPER]
        settings = settings.model_copy(update={"design": "listed", "conditions": listed})
        notes.append(
            "These images have no explanations, so unlike the paper's, EXPLAIN shows none."
        )
    # A small set still gets a draft, in which the researcher can weigh the choices.
    for share, test_trials in [(0.2, 20), (0.35, 20), (0.5, 20), (0.5, 10), (0.5, 4)]:
        trial = settings.model_copy(update={"test_share": share, "test_trials": test_trials})
        try:
            list_conditions(trial, material)
        except ValueError:
            continue
        if trial != settings:
            is_fixed = all(image.split for image in material.examples)
            source = "the set's own test images" if is_fixed else f"{share:.0%} of the images"
            notes.append(
                f"There are too few images for the paper's test, so this one has {test_trials} "
                f"trials, from {source}."
            )
        settings = trial
        break
    return StartingDesign(settings, Texts(), " ".join(notes))
