"""Lists a design's conditions, and refuses a design that could not run."""

from core.words import counted
from experiments.paradigms.common.material import Material
from experiments.teachers import schedules

from . import lab_tables
from .arms import LIST
from .catalogue import by_answer
from .settings import MAX_CLASSES, Settings
from .split import Split, split_images

# These repeat each teacher's `max_size`, which cannot be read here without loading scikit-learn.
MAX_SET_SIZE = 200
SMALLER_SET_SIZES = {"alta-printed": 50}


def list_conditions(settings: Settings, material: Material) -> list[str]:
    _check_classes(settings, material)
    _check_trials(settings, material)
    if material.parts:
        _check_exchangeable_parts(settings)
    split = split_images(settings, material)
    _check_teachers(settings, material, split)
    if any(arm.teacher == LIST for arm in settings.arms):
        _check_lists(settings, material, split)
    explained = [arm for arm in settings.arms if arm.explanations]
    lacking = [image for image in split.teachable if not image.explanation_sha256]
    if explained and lacking and not material.has_maps:
        raise ValueError(
            f"The condition {explained[0]} shows explanations, but {len(lacking)} images have none "
            f"(such as {lacking[0].name}) and the features have no maps to draw them from. Import "
            "explanations, or use the features of a convolutional backbone."
        )
    return list(map(str, settings.arms))


def answer_count(settings: Settings, material: Material) -> int:
    return 2 if settings.target_class else len(set(material.classes(settings.classes)))


def set_size(settings: Settings, material: Material) -> int:
    """Counts the examples in a set that is chosen before launch. A smaller set is repeated."""
    most = (settings.images_per_class or settings.teaching_trials) * answer_count(
        settings, material
    )
    return min(settings.teaching_trials, most)


def _check_classes(settings: Settings, material: Material) -> None:
    classes = set(material.classes(settings.classes))
    material.classes([*settings.renamed, *filter(None, [settings.target_class])])
    if settings.target_class and settings.target_class not in classes:
        raise ValueError(f"The target {settings.target_class} must be among the classes.")
    if len(classes) < 2:
        raise ValueError("Teaching needs two or more classes.")
    if not settings.target_class:
        tests = filter(None, [settings.test_trials, settings.pretest_trials])
        if len(classes) > min([MAX_CLASSES, *tests]):
            raise ValueError(
                f"To teach {len(classes)} classes at once there must be at most {MAX_CLASSES}, and "
                "a test trial for each in any test or pre-test."
            )
        if len({settings.name_of(name).casefold() for name in classes}) < len(classes):
            raise ValueError("Two classes would have the same name on their buttons.")


def _check_trials(settings: Settings, material: Material) -> None:
    questions = settings.teaching_trials - settings.study_trials
    if questions < 0:
        raise ValueError(
            f"The {settings.study_trials} study trials are among the teaching trials, of which "
            f"there are only {settings.teaching_trials}."
        )
    if not (questions or settings.test_trials or settings.old_test_trials):
        raise ValueError("With only study trials and no test, nobody would be asked anything.")
    if not (criterion := settings.criterion):
        return
    if criterion.trials > questions:
        raise ValueError(
            f"The criterion is over {criterion.trials} trials, which is longer than the teaching: "
            f"it has only {counted(questions, 'trial')} with an answer."
        )
    if criterion.right * answer_count(settings, material) <= criterion.trials:
        raise ValueError(
            f"A criterion of {criterion.right} right in {criterion.trials} is no better than "
            "guessing."
        )
    if any(arm.teacher == "blocked" for arm in settings.arms):
        raise ValueError(
            "A criterion cannot be used with blocked. Each label gives away the next, so people "
            "would reach it before they had seen the other classes."
        )


def _check_exchangeable_parts(settings: Settings) -> None:
    if settings.test_trials or settings.pretest_trials:
        raise ValueError(
            "All the objects of this set are taught, so none is left for a test of new images or "
            "a pre-test. Set both to 0 trials. A test of taught images is possible."
        )
    for arm in settings.arms:
        if arm.chooses_sets or arm.teacher in (LIST, "easy-first") or arm.explanations:
            raise ValueError(
                f"The condition {arm} needs classes that are known before launch, but in this set "
                "the parts take their roles anew for each person."
            )


def _check_teachers(settings: Settings, material: Material, split: Split) -> None:
    arms, size, teachable = settings.arms, set_size(settings, material), split.teachable
    answers = answer_count(settings, material)
    if len(by_answer(teachable, settings.target_class)) < answers:
        raise ValueError("Too few images: some class has none that is not held out for the test.")
    for arm in arms:
        if arm.yoked and arm.without("yoked") not in arms:
            raise ValueError(
                f"The condition {arm} takes its examples from finishers of its partner, "
                f"{arm.without('yoked')}, which is not among the conditions."
            )
        if schedules.is_schedule(arm.teacher) and settings.teaching_trials < answers:
            raise ValueError(f"{arm.teacher} needs a teaching trial for each of {answers} classes.")
        if arm.is_adaptive and settings.study_trials == settings.teaching_trials:
            raise ValueError(
                f"{arm.teacher} chooses each example after an answer, so it needs some teaching "
                "trials that are not study trials."
            )
        if arm.chooses_sets and size > (most := SMALLER_SET_SIZES.get(arm.teacher, MAX_SET_SIZE)):
            raise ValueError(
                f"{arm.teacher} chooses at most {most} examples. For longer teaching, limit the "
                "images per class, so that its set is repeated."
            )
        if arm.chooses_sets and size > len(teachable):
            raise ValueError(
                f"Too few images: {arm.teacher} needs {size} for its set, and only "
                f"{len(teachable)} are not held out for the test."
            )
    if settings.difficulties and any(arm.teacher == "easy-first" for arm in arms):
        given = lab_tables.read_difficulties(settings.difficulties, material.examples)
        if lacking := [image.name for image in teachable if image.name not in given]:
            raise ValueError(
                f"Your own difficulties lack {len(lacking)} of the images, such as {lacking[0]}."
            )


def _check_lists(settings: Settings, material: Material, split: Split) -> None:
    if not settings.teaching_list:
        raise ValueError("The teacher list needs your own list, and none is given.")
    teachable, held_out = ({e.name for e in side} for side in (split.teachable, split.held_out))
    lists = lab_tables.read_lists(settings.teaching_list, material.examples)
    for number, rows in enumerate(lists, start=1):
        title = f"Your list number {number}" if len(lists) > 1 else "Your list"
        for name in (row.image_name for row in rows if row.image_name not in teachable):
            what = "a test image" if name in held_out else "not in one of the study's classes"
            raise ValueError(f"{title} names {name}, which is {what}.")
        if len(rows) != settings.teaching_trials:
            raise ValueError(
                f"{title} has {len(rows)} rows, but the design has {settings.teaching_trials} "
                "teaching trials. They must be equal."
            )
