"""Public image data sets, read by torchvision's loaders. Their descriptions need no torch."""

import contextlib
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import BackboneError

# Where Debian's dataset packages put their files.
SYSTEM_FOLDER = Path("/usr/share/datasets")

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Dataset:
    name: str
    loader: str
    classes: tuple[str, ...]
    # Near enough for an estimate of time.
    train_per_class: int
    test_per_class: int = 1000


DATASETS = {
    name: Dataset(name, loader, tuple(classes.split()), train_per_class)
    for name, loader, classes, train_per_class in [
        ("mnist", "MNIST", "0 1 2 3 4 5 6 7 8 9", 6000),
        (
            "fashion-mnist",
            "FashionMNIST",
            "top trouser pullover dress coat sandal shirt sneaker bag boot",
            6000,
        ),
        (
            "cifar-10",
            "CIFAR10",
            "airplane automobile bird cat deer dog frog horse ship truck",
            5000,
        ),
    ]
}


def find(typed: str) -> Dataset:
    """Also as torchvision spells it. Raises ValueError."""
    letters = "".join(filter(str.isalnum, typed)).lower()
    for dataset in DATASETS.values():
        if letters == dataset.loader.lower():
            return dataset
    raise ValueError(f"There is no data set {typed!r}. Use {', '.join(DATASETS)}.")


def load(
    dataset: Dataset, folder: Path | None, downloads: Path
) -> tuple[dict[str, Pixels], dict[str, Pixels]]:
    """Each class's training and test images. With a `folder`, nothing is downloaded."""
    from torchvision import datasets

    loader = getattr(datasets, dataset.loader)
    if folder is None and (SYSTEM_FOLDER / dataset.name).is_dir():
        folder = SYSTEM_FOLDER
    try:
        # torchvision draws a progress bar of its own.
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
            if folder:
                _lay_out(dataset, loader, folder, Path(scratch))
            root = scratch if folder else downloads
            sides = [loader(root, train=each, download=not folder) for each in (True, False)]
        train, test = (
            {
                name: np.asarray(side.data)[np.asarray(side.targets) == number]
                for number, name in enumerate(dataset.classes)
            }
            for side in sides
        )
    # A damaged file raises whatever its reader happens to trip over.
    except Exception as error:
        reason = " ".join(str(error).split(". You can use download")[0].split())[:300]
        if folder:
            raise BackboneError(f"Cannot read {dataset.name} from {folder}: {reason}") from error
        raise BackboneError(
            f"{dataset.name} could not be downloaded ({reason}). Without a connection, give a "
            "folder that has its files, with --folder or PSYCHLAB_DATASETS."
        ) from error
    return train, test


def _lay_out(dataset: Dataset, loader: Any, folder: Path, root: Path) -> None:
    """As the loader wants it, without writing in the user's folder."""
    from torchvision.datasets import utils

    places = [folder / dataset.loader / "raw", folder / dataset.name, folder / "raw", folder]

    def find(*names: str) -> Path:
        for path in (place / name for place in places for name in names):
            if path.exists():
                return path.resolve()
        raise FileNotFoundError(f"it has no {' or '.join(names)}.")

    if dataset.loader == "CIFAR10":
        found = find(loader.base_folder, loader.filename, "batches.meta")
        if found.name != loader.filename:
            (root / loader.base_folder).symlink_to(found if found.is_dir() else found.parent)
        elif utils.check_md5(found, loader.tgz_md5):
            utils.extract_archive(found, root)
        else:
            raise ValueError(f"{found.name} is damaged.")
        return
    (raw := root / dataset.loader / "raw").mkdir(parents=True)
    for packed, _ in loader.resources:
        plain = packed.removesuffix(".gz")
        found = find(plain, plain.replace("-idx", ".idx"), packed)
        if found.suffix == ".gz":
            utils.extract_archive(found, raw)
        else:
            (raw / plain).symlink_to(found)
