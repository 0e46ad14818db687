"""This module gives the machines the same lessons and the same tests as people had."""

from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import ridge_regression

from analysis.stats.effectiveness import Floats
from analysis.teaching.learner_models.sequences import Sequences
from core.errors import InputError
from experiments.paradigms.teaching.details import TEACHING_KINDS
from experiments.teachers.adaptive.interface import FeatureSpace
from experiments.teachers.pools import Indices
from stimuli.readers.paths import PathIndex

from .sources import Features

# The ridge penalty is this share of an image's squared length, which is the number of features.
PENALTY = 0.1
# Without these bounds, a machine that is always right would be certain of every image.
SHARPNESS = (0.5, 10)


class Classroom:
    """Matches the trials to the features. Each array has an entry for each trial."""

    def __init__(self, trials: pd.DataFrame, features: Features) -> None:
        self.trials = trials
        self.classes = sorted({*trials.true_class.unique(), *trials.response.unique()} - {""})
        self.person = pd.factorize(trials.participant)[0]
        self.is_example = trials.kind.isin(TEACHING_KINDS).to_numpy()
        self.true_class, self.response = (
            pd.Index(self.classes).get_indexer(trials[name]) for name in ("true_class", "response")
        )
        rows = self._find_rows(features)
        pool_classes = self._pool_classes(rows, features)
        # Rows that play no part must not change the scale of the features.
        used = np.union1d(rows[rows >= 0], np.flatnonzero(pool_classes >= 0))
        self.space, self.pool_classes = FeatureSpace(features.vectors[used]), pool_classes[used]
        self.image = np.where(rows >= 0, np.searchsorted(used, rows), -1)

    @cached_property
    def lacking_count(self) -> int:
        """Count the people who were taught an image that has no features."""
        return len(np.unique(self.person[self.is_example & (self.image < 0)]))

    def sequences(self) -> Sequences | None:
        """Leave out anyone whose examples are not all known. Return None if that is everyone."""
        is_kept = self.image >= 0
        is_kept &= ~np.isin(self.person, self.person[self.is_example & ~is_kept])
        if not (is_kept & self.is_example).any():
            return None
        _, firsts, person = np.unique(self.person[is_kept], True, True)
        is_flagged = self.trials.flagged.to_numpy() & ~self.is_example
        return Sequences(
            person,
            self.image[is_kept],
            self.true_class[is_kept],
            np.where(is_flagged, -1, self.response)[is_kept],
            self.is_example[is_kept],
            pd.factorize(self.trials.condition)[0][is_kept][firsts],
            len(self.classes),
            self.space,
            self.pool_classes,
        )

    def twin_probabilities(self, is_asked: "pd.Series[bool]") -> pd.DataFrame | None:
        """Train a classifier on each person's examples, and ask it what they were asked.

        If nobody has any examples, everyone gets one that was trained on the untested images.
        """
        is_first = ~self.trials[is_asked].duplicated(["participant", "file"]).to_numpy()
        asked = np.flatnonzero(is_asked)[is_first]
        asked = asked[self.image[asked] >= 0]
        scores = np.full((len(asked), len(self.classes)), np.nan)
        if self.is_example.any():
            examples = np.flatnonzero(self.is_example & (self.image >= 0))
            edges = np.arange(self.person.max() + 2)
            taught, tested = (np.searchsorted(self.person[e], edges) for e in (examples, asked))
            for number in np.flatnonzero(np.diff(taught) * np.diff(tested)):
                own, test = (
                    examples[slice(*taught[number : number + 2])],
                    slice(*tested[number : number + 2]),
                )
                lesson = self.image[own], self.true_class[own]
                scores[test] = self._classify(*lesson, self.image[asked[test]])
        elif np.isin(np.arange(len(self.classes)), self.pool_classes).all():
            pool = np.flatnonzero(self.pool_classes >= 0)
            scores = self._classify(pool, self.pool_classes[pool], slice(None))[self.image[asked]]
        if not (is_known := ~np.isnan(scores[:, 0])).any():
            return None
        asked, scores = asked[is_known], scores[is_known]
        keys = self.trials.iloc[asked][["participant", "file"]].rename(columns={"file": "image"})
        probabilities = _calibrated(scores, self.true_class[asked])
        return pd.DataFrame(probabilities, pd.MultiIndex.from_frame(keys), self.classes)

    def _classify(self, examples: Indices, classes: Indices, images: Indices | slice) -> Floats:
        points = self.space.points[examples].astype(float)
        targets = np.eye(len(self.classes))[classes]
        centre, shares = points.mean(axis=0), targets.mean(axis=0)
        penalty = PENALTY * points.shape[1]
        weights = ridge_regression(points - centre, targets - shares, penalty, solver="cholesky")
        return np.asarray((self.space.points[images] - centre) @ weights.T + shares)

    def _find_rows(self, features: Features) -> Indices:
        index = PathIndex([PurePosixPath(each.replace("\\", "/")) for each in features.files])
        codes, files = pd.factorize(self.trials.file)
        matches = {file: index.find(file) if file else [] for file in files}
        for file, own in matches.items():
            if len(own) > 1:
                first, second = (features.files[row] for row in own[:2])
                raise InputError(
                    f"The trials' {file} could be {first} or {second} of the features."
                )
        if not any(matches.values()):
            raise InputError(
                f"None of the trials' files, such as {max(matches)!r}, is in {features.name}, "
                f"whose files are like {features.files[0]!r}."
            )
        return np.array([own[0] if own else -1 for own in matches.values()])[codes]

    def _pool_classes(self, rows: Indices, features: Features) -> Indices:
        """Give a class to each image that was taught, or that could have been and was not tested.

        The trials say which class a label stands for, since beside a target many are the rest.
        """
        seen = pd.DataFrame({"row": rows, "of": self.true_class, "is_example": self.is_example})
        seen = seen[rows >= 0].drop_duplicates()
        labels = pd.Series(features.labels)

        def only_class(keys: object) -> "pd.Series[int]":
            groups = seen["of"].groupby(keys)  # type: ignore[call-overload]
            return groups.first().where(groups.nunique() == 1, -1)  # type: ignore[no-any-return]

        classes = (
            labels.map(only_class(labels.to_numpy()[seen.row])).fillna(-1).to_numpy(int).copy()
        )
        classes[seen.row] = -1
        taught = seen.row[seen.is_example]
        classes[taught] = only_class(seen.row)[taught]
        return np.asarray(classes)


def _calibrated(scores: Floats, true_class: Indices) -> Floats:
    """One number turns all the scores into probabilities. People's answers play no part in it."""

    def log_loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * scores, axis=1)
        return float(-logs[np.arange(len(scores)), true_class].mean())

    sharpness = minimize_scalar(log_loss, bounds=SHARPNESS, options={"xatol": 0.01}).x
    return np.asarray(softmax(sharpness * scores, axis=1))
