"""This trainer runs `nearest-mean`, which has no weights to train."""

import numpy as np

from .data import Data
from .learners.nearest_mean import NearestMean
from .scenarios import TEST, TRAIN, Scenario
from .sources import Source
from .traversal import Nodes, Place, Tested, Trainer


class MeansTrainer(Trainer):
    thread_count = 1

    def __init__(self, data: Data, source: Source, scenario: Scenario) -> None:
        super().__init__(data, source, scenario)
        self._test = np.concatenate(data.test, dtype=np.float32).reshape(-1, data.width)
        # Examples with the same class and answer always have the same output, so they are summed.
        self._firsts, sums, start = [], [], 0
        for number, vectors in enumerate(data.train):
            answers = data.answers.train[number] if data.answers else np.zeros(len(vectors))
            for answer, first in zip(*np.unique(answers, return_index=True), strict=True):
                self._firsts.append(start + first)
                sums.append(vectors[answers == answer].sum(axis=0, dtype=float).ravel())
            start += len(vectors)
        self._sums = np.array(sums)

    def root(self) -> None:
        return None

    def train(
        self, nodes: Nodes, part_count: int, parents: Place, children: Place | None
    ) -> Tested:
        learner, scenario, tasks = self.source.learner, self.scenario, nodes.tasks_of(0)
        assert isinstance(learner, NearestMean)
        is_seen = np.isin(self._firsts, scenario.examples(tasks, TRAIN))
        # A sum has the direction of its mean, which is all that a cosine needs.
        sums = np.zeros((scenario.output_count, self.data.width))
        np.add.at(sums, scenario.labels(tasks, TRAIN)[self._firsts][is_seen], self._sums[is_seen])
        outputs = learner.similarities(sums.astype(np.float32), self._test)
        is_ignored = scenario.ignored_outputs(tasks) | ~scenario.taught_outputs(tasks)
        outputs[is_ignored[scenario.classes[TEST]]] = -np.inf
        examples = scenario.examples(tasks, TEST)
        right_counts, confusions = scenario.count_answers(tasks, examples, outputs[examples])
        if not nodes.needs_outputs:
            return Tested(right_counts[None], confusions)
        # It has no doubts, so a softmax of these outputs puts everything on its answer.
        is_answer = np.arange(scenario.output_count) == outputs.argmax(axis=1)[:, None]
        certain = np.where(is_answer, 0, -np.inf).astype(np.float32)
        return Tested(right_counts[None], confusions, certain[None])
