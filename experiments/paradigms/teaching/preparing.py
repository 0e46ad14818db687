"""Works out from the features what a design's teachers need before launch."""

from collections.abc import Sequence

import numpy as np

from experiments.paradigms.common.material import FeatureStore, Image, Material
from experiments.teachers import TEACHERS, hypotheses, pools, selection
from experiments.teachers.difficulty import estimate_difficulties
from experiments.teachers.pools import Examples, Floats, Problem
from stimuli.readers import pictures

from . import lab_tables
from .arms import LIST
from .catalogue import true_class
from .conditions import set_size
from .prepared import Prepared
from .settings import Settings
from .split import Split, listed_names, split_generator, split_images


def build_problem(settings: Settings, split: Split, store: FeatureStore) -> Problem:
    examples = examples_of(split.images, store.vectors[split.rows])
    target = settings.target_class or None
    return pools.build_problem(examples, target, split_generator(settings), settings.test_share)


def examples_of(images: Sequence[Image], vectors: Floats) -> Examples:
    classes, groups = [each.class_name for each in images], [each.instance for each in images]
    return Examples(vectors, classes, groups, [each.split for each in images])


def prepare(settings: Settings, material: Material, store: FeatureStore) -> Prepared:
    split, arms = split_images(settings, material), settings.arms
    # These teachers drop what a linear rule gets wrong, and then every condition shares their pool.
    has_hypotheses = not material.parts and any(arm.teacher in TEACHERS for arm in arms)
    problem = None
    if has_hypotheses or any(arm.explanations for arm in arms):
        problem = build_problem(settings, split, store)
    pool = split.teachable
    if problem and has_hypotheses:
        pool = [split.images[row] for row in problem.pool.rows]
    listed = listed_names(settings, material)
    teachable = {image.name for image in pool} | listed
    maps = _activation_maps(problem, teachable, material, store) if problem else {}

    steps, sets = settings.teaching_sets + 1, {}
    if problem and any(arm.chooses_sets for arm in arms):
        sets = _choose_sets(settings, material, problem, pool, _entropies(pool, maps), store)
    explained: set[str] = set()
    for arm in (arm for arm in arms if arm.explanations):
        if arm.chooses_sets:
            explained.update(*sets[arm.teacher])
        else:
            explained |= listed if arm.teacher == LIST else {image.name for image in pool}
    explanations = {}
    for image in (image for image in split.teachable if image.name in explained):
        store.report(steps - 1, steps)
        if maps:
            lit = pictures.spotlight(store.read_image(image.sha256), maps[image.name])
            explanations[image.name] = store.store_image(lit)
        elif image.explanation_sha256:
            explanations[image.name] = image.explanation_sha256
        else:
            raise ValueError(f"{image.name} has no explanation, and the features have no maps.")
    difficulties = _difficulties(settings, material, pool, store)
    store.report(steps, steps)
    return Prepared(
        test=[image.name for image in split.test],
        pretest=[image.name for image in split.pretest],
        pool=[image.name for image in pool],
        dropped_count=len(split.teachable) - len(pool),
        rule_accuracy=_rule_accuracy(problem) if problem and len(problem.test) else None,
        sets=sets,
        explanations=explanations,
        explanation_source="activation map" if maps else "supplied",
        difficulties=difficulties,
    )


def map_entropies(
    problem: Problem, images: Sequence[Image], material: Material, store: FeatureStore
) -> Floats:
    """Gives the entropies of the pool's explanations, for a problem that was built on `images`."""
    pool = [images[row] for row in problem.pool.rows]
    return _entropies(pool, _activation_maps(problem, {e.name for e in pool}, material, store))


def _activation_maps(
    problem: Problem, names: set[str], material: Material, store: FeatureStore
) -> dict[str, Floats]:
    """Maps where the target rule finds evidence for the true label of each named image.

    There are none if the lab gave explanations for all, since the two kinds are never mixed.
    """
    examples, taught = material.examples, problem.taught_classes
    lacking = (each.explanation_entropy is None for each in examples if each.name in names)
    if not (material.has_maps and any(lacking)):
        return {}
    weights = dict(zip(taught, problem.targets[:, :-1] / problem.feature_scales, strict=True))
    # Any class without a rule of its own is the rest, beside the one target.
    against = -weights[taught[0]]
    return {
        image.name: np.tensordot(weights.get(image.class_name, against), features.astype(float), 1)
        for image, features in zip(examples, store.maps(), strict=True)
        if image.name in names
    }


def _entropies(pool: Sequence[Image], maps: dict[str, Floats]) -> Floats:
    """Gives the entropy of each image's explanation, or NaN where it has none."""
    return np.array(
        [pictures.map_entropy(maps[e.name]) if maps else e.explanation_entropy for e in pool], float
    )


def _choose_sets(
    settings: Settings,
    material: Material,
    problem: Problem,
    pool: list[Image],
    entropies: Floats,
    store: FeatureStore,
) -> dict[str, list[list[str]]]:
    sets: dict[str, list[list[str]]] = {a.teacher: [] for a in settings.arms if a.chooses_sets}
    size = set_size(settings, material)
    for number in range(1, settings.teaching_sets + 1):
        store.report(number - 1, settings.teaching_sets + 1)
        rng = np.random.default_rng([settings.seed, number])
        drawn = hypotheses.draw(problem, settings.hypothesis_space, rng)
        lesson = selection.Lesson(drawn, settings, entropies)
        for teacher, own in sets.items():
            rng = np.random.default_rng([settings.seed, number, 1])
            chosen, _ = selection.select(teacher, lesson, size, rng)
            own.append([pool[place].name for place in chosen])
    return sets


def _difficulties(
    settings: Settings, material: Material, pool: list[Image], store: FeatureStore
) -> list[float]:
    if not any(arm.teacher == "easy-first" for arm in settings.arms):
        return []
    if settings.difficulties:
        given = lab_tables.read_difficulties(settings.difficulties, material.examples)
        return [given[image.name] for image in pool]
    row_of = {image.id: row for row, image in enumerate(material.examples)}
    estimated = estimate_difficulties(
        store.vectors[[row_of[image.id] for image in pool]],
        [true_class(image, settings.target_class) for image in pool],
        [image.instance for image in pool],
        np.random.default_rng([settings.seed, 0, 2]),
    )
    return [round(float(each), 6) for each in estimated]


def _rule_accuracy(problem: Problem) -> float:
    scores, signs = problem.targets @ problem.test.points.T, problem.test.signs
    if len(problem.taught_classes) == 1:
        return float(np.mean(scores[0] * signs[0] > 0))
    return float(np.mean(scores.argmax(axis=0) == signs.argmax(axis=0)))
