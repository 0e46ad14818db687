"""Runs the teachers for a design."""

from collections.abc import Iterator, Sequence

import numpy as np

from experiments.paradigms.common.material import FeatureStore, Image, Material
from experiments.teachers import hypotheses, pools, selection
from experiments.teachers.pools import Examples, Floats, Problem
from stimuli.readers import pictures

from .prepared import Prepared
from .settings import Settings
from .split import Split, split_generator, split_images


def build_problem(settings: Settings, split: Split, store: FeatureStore) -> Problem:
    examples = examples_of(split.images, store.vectors[split.rows])
    target = settings.target_class or None
    return pools.build_problem(examples, target, split_generator(settings), settings.test_share)


def examples_of(images: Sequence[Image], vectors: Floats) -> Examples:
    classes, groups = [each.class_name for each in images], [each.instance for each in images]
    return Examples(vectors, classes, groups, [each.split for each in images])


def prepare(settings: Settings, material: Material, store: FeatureStore) -> Prepared:
    split = split_images(settings, material)
    problem = build_problem(settings, split, store)
    pool = [split.images[row] for row in problem.pool.rows]
    rows = [split.rows[row] for row in problem.pool.rows]
    maps, entropies = explain(problem, rows, material, store)

    teachers = list(dict.fromkeys(arm.teacher for arm in settings.arms))
    sets: dict[str, list[list[str]]] = {teacher: [] for teacher in teachers}
    for number in range(1, settings.teaching_sets + 1):
        store.report(number - 1, settings.teaching_sets + 1)
        rng = np.random.default_rng([settings.seed, number])
        drawn = hypotheses.draw(problem, settings.hypothesis_space, rng)
        lesson = selection.Lesson(drawn, settings, entropies)
        for teacher in teachers:
            rng = np.random.default_rng([settings.seed, number, 1])
            chosen, _ = selection.select(teacher, lesson, settings.teaching_trials, rng)
            sets[teacher].append([pool[place].name for place in chosen])
    # The random teacher ran only so that too small a pool is refused now, not at enrolment.
    sets.pop("random", None)

    explained = {arm.teacher for arm in settings.arms if arm.explanations}
    shown = {name for teacher in explained for each in sets.get(teacher, []) for name in each}
    explanations = {}
    for place, image in enumerate(pool):
        if image.name in shown or "random" in explained:
            store.report(settings.teaching_sets, settings.teaching_sets + 1)
            if maps:
                lit = pictures.spotlight(store.read_image(image.sha256), maps[place])
                explanations[image.name] = store.store_image(lit)
            elif image.explanation_sha256:
                explanations[image.name] = image.explanation_sha256
            else:
                raise ValueError(f"{image.name} has no explanation, and the features have no maps.")
    store.report(settings.teaching_sets + 1, settings.teaching_sets + 1)

    scores = problem.targets @ problem.test.points.T
    if settings.target_class:
        is_right = scores[0] * problem.test.signs[0] > 0
    else:
        is_right = scores.argmax(axis=0) == problem.test.signs.argmax(axis=0)
    return Prepared(
        test=[image.name for image in split.test],
        pool=[image.name for image in pool],
        dropped_count=problem.dropped_count,
        rule_accuracy=float(is_right.mean()),
        sets=sets,
        explanations=explanations,
        explanation_source="activation map" if maps else "supplied",
    )


def explain(
    problem: Problem, rows: Sequence[int], material: Material, store: FeatureStore
) -> tuple[list[Floats], Floats]:
    """Returns the pool's activation maps, if they are needed, and each explanation's entropy.

    The lab's own explanations come first, but the two kinds are never mixed.
    """
    examples = material.examples
    supplied = np.array([examples[row].explanation_entropy for row in rows], float)
    if not (material.has_maps and np.isnan(supplied).any()):
        return [], supplied
    maps = list(_activation_maps(problem, rows, store))
    return maps, np.array([pictures.map_entropy(each) for each in maps])


def _activation_maps(
    problem: Problem, rows: Sequence[int], store: FeatureStore
) -> Iterator[Floats]:
    """Maps where the target rule finds evidence for each true label. `rows` must ascend."""
    weights, signs = problem.targets[:, :-1] / problem.feature_scales, problem.pool.signs
    place_of = {row: place for place, row in enumerate(rows)}
    for row, features in enumerate(store.maps()):
        if (place := place_of.get(row)) is not None:
            space = signs[:, place].argmax()
            yield np.tensordot(signs[space, place] * weights[space], features.astype(float), 1)
