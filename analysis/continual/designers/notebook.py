"""This runs designers in the calling process, with no site, database or cache."""

import warnings
from typing import Any

import pandas as pd

from analysis.continual import distance_files, feature_files
from analysis.continual.data import Data
from analysis.continual.features import Features
from core.options import from_keywords
from core.tables import frames

from . import SCORE_DECIMALS, designing, planning
from .distances import sample
from .options import DesignerOptions


def design_curricula(
    features: Any = None, *, distances: frames.PathOrFrame | None = None, **options: Any
) -> pd.DataFrame:
    """Score curricula without training on them all, and return each designer's best first.

    `features` is an npz file's path, a dictionary with `X`, `y`, `X_test` and `y_test`, or a table
    of teaching features as a path or a data frame. Or give `distances`, a square table between
    the classes. The options are those of the command, as in `designer="search", learner="replay"`.
    Only `search` needs torch.

    Bad input raises ValueError. What you must know to read the scores comes as a warning.
    """
    chosen = from_keywords(DesignerOptions, options)
    material = _read(features, distances)
    plan = planning.plan(material, chosen, has_images=False, has_gpu=lambda: _has_gpu(chosen))
    classes = plan.selection.classes
    for note in material.notes:
        warnings.warn(note, stacklevel=2)

    def load_data() -> Data:
        assert isinstance(material, Features)
        return material.data(classes)

    rankings = designing.rank(
        plan, lambda _: [e[sample(len(e), chosen.seed)] for e in load_data().train], load_data
    )
    pieces = []
    for name, ranking in rankings.items():
        for caution in designing.cautions(name, ranking):
            warnings.warn(caution, stacklevel=2)
        columns = {
            "source": name,
            "curriculum": ranking.orders.texts(classes),
            "score": ranking.scores.round(SCORE_DECIMALS),
        }
        pieces.append(pd.DataFrame(columns | ({"head": ranking.head} if ranking.head else {})))
    return pd.concat(pieces, ignore_index=True)


def _read(
    features: Any, distances: frames.PathOrFrame | None
) -> Features | distance_files.DistanceTable:
    if (features is None) == (distances is None):
        raise ValueError("Give features or distances, but not both.")
    if distances is None:
        return feature_files.load(features)
    name, content = frames.name_and_content(distances, "the table of distances")
    return distance_files.DistanceTable(name, *distance_files.read(name, content))


def _has_gpu(options: DesignerOptions) -> bool:
    try:
        from analysis.continual.engine import choose_device
    except ModuleNotFoundError as error:
        raise ValueError("search needs psychlab's `ml` extra. Install it.") from error
    return choose_device(options.device).type == "cuda"
