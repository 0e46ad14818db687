"""Turns a folder of images into a table of features, with no database. Notebooks use this."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from pydantic import BaseModel

from core.options import from_keywords

from . import backbones
from .backbones import batches, weight_files
from .readers import frames, intake


class Options(BaseModel):
    """These are the options of the commands `extract_features` and `import_stimuli`."""

    backbone: str = backbones.DEFAULT_BACKBONE
    weights: Path | None = None
    labels: Path | None = None
    skip_unusable: bool = False
    fit: frames.Fit = "auto"
    exact_copies_only: bool = False


def extract_features(folder: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Return the features of a folder or zip that has a folder of images for each class.

    They are what `import_stimuli` and then `extract_features` would store. The columns are `file`,
    `label`, then `group` if any images are grouped or are copies, then `f0`, `f1` and so on. The
    options are `backbone`, `weights`, `labels`, `skip_unusable`, `fit` and `exact_copies_only`.

    Remarks on the whole set come as warnings, and those on single files are in `attrs["notes"]`.
    """
    chosen = from_keywords(Options, options)
    backbones.check_name(chosen.backbone)
    backbones.require_torch()
    from .backbones.network import Network

    weights = weight_files.read_weights(chosen.weights and chosen.weights.expanduser())
    with weight_files.temporary_file(weights) as path:
        network = Network(chosen.backbone, path)
    with intake.read(
        _input_file(folder),
        labels=_input_file(chosen.labels) if chosen.labels else None,
        skips_unusable=chosen.skip_unusable,
        fit=chosen.fit,
        joins_near_copies=not chosen.exact_copies_only,
    ) as found:
        vectors = batches.extract_all(
            lambda images: network.extract_features(images)[0],
            Image.open,
            [found.staging.folder / each.sha256 for each in found.images],
        )
    for text in found.warnings():
        warnings.warn(text, stacklevel=2)
    features = pd.DataFrame(np.concatenate(vectors)).add_prefix("f")
    table = pd.concat([_listing(found), features], axis=1).sort_values("file", ignore_index=True)
    table.attrs["notes"] = found.layout.notes
    return table


def _input_file(path: str | os.PathLike[str]) -> intake.InputFile:
    return intake.InputFile(Path(path).expanduser(), str(path))


def _listing(found: intake.Intake) -> pd.DataFrame:
    items = [each.item for each in found.images]
    columns = {"file": [i.name for i in items], "label": [i.class_name for i in items]}
    if any(item.group for item in items) or len(set(found.instances)) < len(items):
        columns["group"] = found.instances
    return pd.DataFrame(columns)
