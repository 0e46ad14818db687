"""The designs from which a new teaching study starts.

Each keeps the settings that the researcher has already `chosen`, and fits the others to the images.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from experiments.paradigms.common.material import Material
from experiments.paradigms.interface import StartingDesign, Template

from . import arms, lab_tables, template_texts
from .conditions import list_conditions
from .settings import MAX_CLASSES, Settings
from .split import split_images

TEST_SHARES = (0.2, 0.35, 0.5)
CLASSIC_CRITERION_TRIALS = 32
# Each of these settings is read by one design only.
DESIGN_OF_SETTING = {"conditions": "listed", "teachers": "crossed", "explanations": "crossed"}
NOTHING_HELD_OUT = {"test_share": 0, "test_trials": 0}
# Codes such as fa1 are hard to tell apart, and say which families are alike.
FRIBBLE_CODE = re.compile(r"f[a-z]\d+")
FAMILY_NAMES = (
    *("Miller", "Jones", "Davis", "Wilson", "Brown", "Taylor", "Clark", "Evans", "Foster"),
    *("Garcia", "Harris", "King", "Lewis", "Nelson", "Owens", "Parker", "Reed", "Smith"),
    *("Adams", "Young"),
)


class Length(NamedTuple):
    """These are the trials for each class."""

    teaching: int
    test: int


def start(material: Material, chosen: Mapping[str, Any] = {}) -> StartingDesign:
    """Starts from the paper's design with the first class as target, as the images allow."""
    chosen = _with_implied(material, chosen)
    if material.parts:
        return _classic(material, chosen)
    fitted: dict[str, Any] = {"target_class": _classes(material, chosen)[0]}
    notes = []
    has_explanations = all(image.explanation_sha256 for image in material.examples)
    if not (material.has_maps or has_explanations or "design" in chosen):
        fitted |= _listed(*(str(arm.without("explanations")) for arm in arms.PAPER))
        notes.append(
            "These images have no explanations, so unlike the paper's, EXPLAIN shows none."
        )
    settings = _settings(fitted, chosen)
    # A small set still gets a draft, in which the researcher can weigh the choices.
    for share, count in [*((share, 20) for share in TEST_SHARES), (0.5, 10), (0.5, 4)]:
        trial = _settings(fitted | {"test_share": share, "test_trials": count}, chosen)
        try:
            list_conditions(trial, material)
        except ValueError:
            continue
        if trial != settings:
            source = _test_source(trial, material)
            notes.append(
                f"The test draws on {source}."
                if "test_trials" in chosen
                else f"There are too few images for the paper's test, so this one has {count} "
                f"trials, from {source}."
            )
        settings = trial
        break
    return _design(settings, notes)


def start_schedules(material: Material, chosen: Mapping[str, Any] = {}) -> StartingDesign:
    """Compares blocked with interleaved study trials, each shown for the same time."""
    chosen = _with_implied(material, chosen)
    fitted = _listed("blocked", "interleaved")
    if material.parts:
        fitted |= NOTHING_HELD_OUT | {"teaching_trials": 48}
        notes = ["This set has only eight objects, so they repeat, and the test has no new ones."]
    else:
        lengths, notes = _fit_all_classes(material, chosen, least_per_class=6, spare=1)
        fitted |= lengths
    settings = _settings(fitted, chosen)
    trials, groups = settings.teaching_trials, _group_count(settings, material)
    # An equal number of taught images from each class joins the test.
    old_per_class = min(max(12 // groups, 2), trials // groups, settings.images_per_class or trials)
    fitted["old_test_trials"] = min(8, trials) if material.parts else old_per_class * groups
    # With feedback, a blocked learner could answer from the last label without looking.
    if not chosen.get("criterion_trials") and chosen.get("study_trials") != 0:
        fitted |= {"study_trials": trials, "teaching_image_ms": 3000}
    return _design(_settings(fitted, chosen), notes)


def start_adaptive(material: Material, chosen: Mapping[str, Any] = {}) -> StartingDesign:
    """Compares an adaptive teacher with its yoked control, and with a fixed schedule."""
    if material.parts:
        raise ValueError(
            "An adaptive teacher is judged by a test of new images, and a Shepard, Hovland and "
            "Jenkins set has only the eight that are taught. Use the teaching experiment's own "
            "template, or another stimulus set."
        )
    chosen = _with_implied(material, chosen)
    # A teacher that had to show every image could choose only their order.
    lengths, notes = _fit_all_classes(material, chosen, least_per_class=8, spare=2)
    fitted = _listed("interleaved", "tracking", "tracking+yoked") | lengths
    if _settings(fitted, chosen).teaching_trials > 80:
        fitted["block_trials"] = 40
    return _design(_settings(fitted, chosen), notes)


def _classic(material: Material, chosen: Mapping[str, Any]) -> StartingDesign:
    """People learn all eight objects, until they are right on two blocks' worth in a row."""
    fitted = _listed("random") | NOTHING_HELD_OUT | {"teaching_trials": 400}
    settings = _settings(fitted, chosen)
    if settings.teaching_trials > 16:
        fitted["block_trials"] = 16
    has_room = settings.teaching_trials - settings.study_trials >= CLASSIC_CRITERION_TRIALS
    is_blocked = any(arm.teacher == "blocked" for arm in settings.arms)
    if has_room and not is_blocked and "criterion_trials" not in chosen:
        fitted |= {"criterion_trials": CLASSIC_CRITERION_TRIALS, "criterion_percent": 100}
    note = (
        "This is a Shepard, Hovland and Jenkins set, so the study starts from their design: all "
        "eight objects are taught over and over, and none is kept for a test."
    )
    return _design(_settings(fitted, chosen), [note])


def _fit_all_classes(
    material: Material, chosen: Mapping[str, Any], least_per_class: int, spare: int
) -> tuple[dict[str, Any], list[str]]:
    """Sizes the teaching and the test, so that there are `spare` images to each teaching trial."""
    classes, notes = _classes(material, chosen), []
    fitted: dict[str, Any] = {}
    if len(classes) > MAX_CLASSES and not ("classes" in chosen or chosen.get("target_class")):
        notes.append(f"The study uses the first {MAX_CLASSES} of the {len(classes)} classes.")
        fitted["classes"] = classes = classes[:MAX_CLASSES]
    if not material.is_imported and all(map(FRIBBLE_CODE.fullmatch, classes)):
        pairs = zip(classes, FAMILY_NAMES, strict=False)
        fitted["names"] = [f"{code} = {name}" for code, name in pairs]
    given = _settings(fitted, chosen)
    groups = _group_count(given, material)
    # Few classes get more trials each, so that a person's accuracy rests on enough of them.
    wanted = Length(min(max(48 // groups, least_per_class), 16), min(max(30 // groups, 4), 10))
    if "teaching_trials" in chosen:
        wanted = wanted._replace(teaching=math.ceil(given.teaching_trials / groups))
    if "test_trials" in chosen:
        wanted = wanted._replace(test=math.ceil(given.test_trials / groups))

    def fit(share: float) -> Length:
        untested = {"test_share": share, "test_trials": 0, "pretest_trials": 0}
        split = split_images(given.model_copy(update=untested), material)
        taught, held = (
            Counter(image.class_name for image in images)
            for images in (split.teachable, split.held_out)
        )
        testable = min(held[name] for name in classes) - math.ceil(given.pretest_trials / groups)
        teachable = min(taught[name] for name in classes) // spare
        return Length(min(wanted.teaching, teachable), min(wanted.test, testable))

    def merit(length: Length) -> tuple[bool, float]:
        """A test of a chosen length must fit. Otherwise, neither part should fall far short."""
        reached = min(got / goal for got, goal in zip(length, wanted, strict=True) if goal)
        return "test_trials" in chosen and length.test == wanted.test, reached

    shares = [given.test_share] if "test_share" in chosen else TEST_SHARES
    share, length = max(((each, fit(each)) for each in shares), key=lambda pair: merit(pair[1]))
    fitted |= {
        "test_share": share,
        "teaching_trials": max(length.teaching, 1) * groups,
        "test_trials": max(length.test, 1) * groups,
    }
    for kind, got, goal in zip(Length._fields, length, wanted, strict=True):
        if got < goal and f"{kind}_trials" not in chosen:
            notes.append(
                f"The images allow only {fitted[f'{kind}_trials']} {kind} trials, and not "
                f"{goal * groups}."
            )
    if share != given.test_share:
        notes.append(f"The test draws on {_test_source(_settings(fitted, chosen), material)}.")
    return fitted, notes


def _with_implied(material: Material, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the settings without which the chosen ones would have no effect."""
    values = dict(chosen)
    if isinstance(names := values.get("names"), dict):
        values["names"] = [f"{class_name} = {name}" for class_name, name in names.items()]
    if values.get("teaching_list") and not {"design", "conditions", "teachers"} & set(values):
        values["conditions"] = [arms.LIST]
    for name, design in DESIGN_OF_SETTING.items():
        if values.get(name, "off") in ([], "off"):
            continue
        is_unused = values.setdefault("design", design) != design
        if is_unused and values[name] != Settings.model_fields[name].default:
            raise ValueError(
                f"Only the {design} design uses “{name}”, and this one is {values['design']}. "
                "Leave out one of the two."
            )
    if values.get("teaching_list") and "teaching_trials" not in values:
        given = Settings(**values)
        if any(arm.teacher == arms.LIST for arm in given.arms):
            lists = lab_tables.read_lists(given.teaching_list, material.examples)
            values["teaching_trials"] = len(lists[0])
    return values


def _classes(material: Material, chosen: Mapping[str, Any]) -> list[str]:
    return material.classes(Settings(classes=chosen.get("classes", [])).classes)


def _group_count(settings: Settings, material: Material) -> int:
    """With a target class, the rest count as one."""
    return 2 if settings.target_class else len(material.classes(settings.classes))


def _listed(*conditions: str) -> dict[str, Any]:
    return {"design": "listed", "conditions": list(conditions)}


def _settings(fitted: Mapping[str, Any], chosen: Mapping[str, Any]) -> Settings:
    return Settings(**{**fitted, **chosen})


def _test_source(settings: Settings, material: Material) -> str:
    if all(image.split for image in material.examples):
        return "the set's own test images"
    return f"{settings.test_share:.0%} of the images"


def _design(settings: Settings, notes: list[str]) -> StartingDesign:
    for name, teacher in [("teaching_list", arms.LIST), ("difficulties", "easy-first")]:
        if getattr(settings, name) and all(arm.teacher != teacher for arm in settings.arms):
            notes.append(f"The table in {name} has no effect, since no condition is {teacher}.")
    if "primary_outcome" not in settings.model_fields_set:
        outcome = template_texts.primary_outcome(settings)
        settings = settings.model_copy(update={"primary_outcome": outcome})
    return StartingDesign(settings, template_texts.texts(settings), " ".join(notes))


TEMPLATES = {
    "blocked-or-interleaved": Template(
        "Blocked or interleaved? People study the same examples, either one class at a time or "
        "mixed, and are tested on new and taught images.",
        start_schedules,
        "experiments/pictures/schedules.svg",
    ),
    "adaptive-teaching": Template(
        "Adaptive teaching. A teacher picks each example from the person's answers, and is "
        "compared with its yoked control and with a fixed order.",
        start_adaptive,
        "experiments/pictures/adapting.svg",
    ),
}
