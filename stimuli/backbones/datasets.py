"""Reads public image data sets with torchvision. Describing them needs no torch."""

import contextlib
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import BackboneError

# Debian's dataset packages put their files here.
SYSTEM_FOLDER = Path("/usr/share/datasets")

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Dataset:
    name: str
    loader: str
    classes: tuple[str, ...]
    # These counts are approximate, and serve only to estimate time.
    train_per_class: int
    test_per_class: int = 1000


GARMENTS = "top trouser pullover dress coat sandal shirt sneaker bag boot"
CIFAR_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck"
DATASETS = {
    "mnist": Dataset("mnist", "MNIST", tuple("0123456789"), 6000),
    "fashion-mnist": Dataset("fashion-mnist", "FashionMNIST", tuple(GARMENTS.split()), 6000),
    "cifar-10": Dataset("cifar-10", "CIFAR10", tuple(CIFAR_CLASSES.split()), 5000),
}


def find(typed: str) -> Dataset:
    """Accept our spelling of a name or torchvision's. Raises ValueError."""
    letters = "".join(filter(str.isalnum, typed)).lower()
    for dataset in DATASETS.values():
        if letters == dataset.loader.lower():
            return dataset
    raise ValueError(f"There is no data set {typed!r}. Use {', '.join(DATASETS)}.")


def load(
    dataset: Dataset, folder: Path | None, downloads: Path
) -> tuple[dict[str, Pixels], dict[str, Pixels]]:
    """Return each class's training and test images. With a `folder`, nothing is downloaded."""
    from torchvision import datasets

    loader = getattr(datasets, dataset.loader)
    if folder is None and (SYSTEM_FOLDER / dataset.name).is_dir():
        folder = SYSTEM_FOLDER
    try:
        # torchvision draws a progress bar of its own.
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
            if folder:
                _arrange_files(dataset, loader, folder, Path(scratch))
            root = scratch if folder else downloads
            splits = [loader(root, train=each, download=not folder) for each in (True, False)]
        arrays = [(np.asarray(split.data), np.asarray(split.targets)) for split in splits]
        classes = list(enumerate(dataset.classes))
        train, test = ({name: x[y == label] for label, name in classes} for x, y in arrays)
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


def _arrange_files(dataset: Dataset, loader: Any, folder: Path, root: Path) -> None:
    """Lay the files out in `root` as the loader expects, leaving the user's folder alone."""
    from torchvision.datasets import utils

    folders = [folder / dataset.loader / "raw", folder / dataset.name, folder / "raw", folder]

    def find(*names: str) -> Path:
        for path in (each / name for each in folders for name in names):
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
