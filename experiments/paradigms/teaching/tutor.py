"""Decides each next teaching trial, and when teaching is over, from one person's answers."""

import numpy as np

from experiments.paradigms.common.material import Image, Material
from experiments.paradigms.common.plans import Extension, Plan, PlannedTrial
from experiments.paradigms.interface import Tutor
from experiments.teachers.adaptive import interface as adaptive

from .catalogue import by_answer, catalogue_of
from .details import Details
from .settings import Settings
from .trials import TrialMaker


class TeachingTutor(Tutor):
    def __init__(self, settings: Settings, plan: Plan, material: Material) -> None:
        self.settings, self.catalogue = settings, catalogue_of(material)
        self.details = details = Details(**plan.details)
        explanations = self.catalogue.prepared.explanations if plan.factors["explanations"] else {}
        has_review = bool(plan.factors["review"])
        self.maker = TrialMaker(settings, details, has_review, explanations)
        self.taught: list[Image] = []
        self.outcomes: list[bool] = []
        # Without an adaptive teacher, the tutor follows a fixed order.
        self.teacher = None
        if not details.sequence:
            groups = by_answer(self.catalogue.pool, settings.target_class, details.classes)
            self.labels = {name: label for label, name in enumerate(groups)}
            members = [[self.catalogue.place_of[e.id] for e in own] for own in groups.values()]
            teacher = adaptive.load(str(plan.factors["teacher"]))
            self.teacher = teacher(self.catalogue.space, members, details.seed)
            if details.allowed:
                self.teacher.keep_to([self.catalogue.place_of[each] for each in details.allowed])
        # Study trials ask nothing, so they count from when they were decided.
        for trial in plan.trials:
            if trial.kind == "study":
                self._note(self.catalogue.by_id[trial.image_id], None)

    def begin(self, plan: Plan) -> Extension:
        """Decides the study trials and the first question, for which no answer is needed."""
        for _ in range(self.settings.study_trials):
            self._note(self._choose(), None)
        return self._teach(plan, [*self.taught, self._choose()], [])

    def observe(self, trial: PlannedTrial, chosen_class: str) -> None:
        if trial.kind == "teach":
            self._note(self.catalogue.by_id[trial.image_id], chosen_class)
            self.outcomes.append(chosen_class == trial.true_class)

    def decide(self, plan: Plan) -> Extension:
        criterion = self.details.criterion
        has_learnt = criterion and criterion.is_met(self.outcomes)
        if not has_learnt and len(self.taught) < self.settings.teaching_trials:
            return self._teach(plan, [self._choose()], self.taught)
        new = self.catalogue.named(self.catalogue.prepared.test)
        return self.maker.test(new, self.taught, np.random.default_rng([self.details.seed, 0, 1]))

    def _teach(self, plan: Plan, images: list[Image], taught: list[Image]) -> Extension:
        settings, added = self.settings, self.maker.teaching(plan, images, taught)
        # The kind `teach` stays even at 0, since the last answer still has to end the teaching.
        added.undecided = {"teach": settings.teaching_trials - len(taught) - len(images)}
        tests = {"test": settings.test_trials, "old_test": settings.old_test_trials}
        added.undecided |= {kind: count for kind, count in tests.items() if count}
        return added

    def _choose(self) -> Image:
        if self.teacher:
            return self.catalogue.pool[self.teacher.choose()]
        return self.catalogue.by_id[self.details.sequence[len(self.taught)]]

    def _note(self, image: Image, chosen_class: str | None) -> None:
        self.taught.append(image)
        if self.teacher:
            answer = None if chosen_class is None else self.labels[chosen_class]
            self.teacher.observe(self.catalogue.place_of[image.id], answer)
