"""Turns one person's images into planned trials, with the bundles in which the images travel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from numpy.random import Generator

from experiments.paradigms.common.material import Image, shuffled
from experiments.paradigms.common.plans import Extension, Plan, PlannedTrial
from experiments.teachers import schedules

from .catalogue import by_answer, true_class
from .details import TEACHING_KINDS, Details
from .settings import Settings

# A long list comes in several bundles, so that nobody waits for all of it before they begin.
TRIALS_PER_BUNDLE = 50


@dataclass
class TrialMaker:
    settings: Settings
    details: Details
    has_review: bool = False
    # Each image's name maps to its explanation's hash, if the condition shows explanations.
    explanations: Mapping[str, str] = field(default_factory=dict)

    def pretest(self, images: Sequence[Image], rng: Generator) -> Extension:
        return self._without_feedback([("pretest", image) for image in images], rng)

    def teaching(self, plan: Plan, images: Sequence[Image], taught: Sequence[Image]) -> Extension:
        """Plans the examples that follow those already `taught`."""
        settings, added, first_index = self.settings, Extension(), len(plan.trials)
        seen = {image.id for image in taught} if self.has_review else set()
        for offset, image in enumerate(images):
            number = len(taught) + offset
            kind = "study" if number < settings.study_trials else "teach"
            added.trials.append(self._trial(kind, image, self._block(number)))
            if self.has_review and image.id not in seen:
                added.pool.append(first_index + offset)
                seen.add(image.id)
        for start in range(0, len(images), TRIALS_PER_BUNDLE):
            shown = images[start : start + TRIALS_PER_BUNDLE]
            explanations = [self.explanations[each.name] for each in shown if self.explanations]
            # The salt keeps a repeated image from having the address that it had before.
            salt = str(first_index + start)
            added.add_bundle(shown, explanations=explanations, closes_at_test=True, salt=salt)
        return added

    def test(self, new: Sequence[Image], taught: Sequence[Image], rng: Generator) -> Extension:
        """Mixes the new images with taught ones, which are spread evenly over the answers."""
        shown = [("test", image) for image in new]
        if count := self.settings.old_test_trials:
            distinct = {image.id: image for image in taught}
            groups = by_answer(distinct.values(), self.settings.target_class, self.details.classes)
            members = [[image.id for image in own] for own in groups.values()]
            drawn = schedules.draw_examples(members, count, rng)
            shown += [("old_test", distinct[image_id]) for own in drawn for image_id in own]
        return self._without_feedback(shown, rng)

    def _without_feedback(self, shown: list[tuple[str, Image]], rng: Generator) -> Extension:
        shown = shuffled(shown, rng)
        added = Extension(trials=[self._trial(kind, image) for kind, image in shown])
        if shown:
            added.add_bundle([image for _, image in shown])
        return added

    def _block(self, number: int) -> int | None:
        if self.details.blocks:
            return self.details.blocks[number]
        return number // self.settings.block_trials + 1 if self.settings.block_trials else None

    def _trial(self, kind: str, image: Image, block: int | None = None) -> PlannedTrial:
        settings, choices = self.settings, self.details.choices
        answer = true_class(image, settings.target_class, self.details.classes)
        if kind == "study":
            choices = {label: name for label, name in choices.items() if name == answer}
        is_teaching = kind in TEACHING_KINDS
        return PlannedTrial(
            task=1,
            kind=kind,
            image_id=image.id,
            true_class=answer,
            choices=choices,
            requested_ms=settings.teaching_image_ms if is_teaching else settings.test_image_ms,
            gives_feedback=kind == "teach",
            block=block,
        )
