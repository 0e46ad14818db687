import hashlib
import pickle

import numpy as np
import pytest
from torchvision.datasets import CIFAR10

from stimuli.backbones import BackboneError, datasets
from tests.support.vectors import needs_fashion_mnist, write_mnist


def load(name, folder):
    return datasets.load(datasets.find(name), folder, downloads=None)


@pytest.mark.parametrize(
    ("place", "options"), [("", {}), ("MNIST/raw", {"pack": bytes, "suffix": ""}), ("mnist", {})]
)
def test_mnist_is_read_however_it_was_saved_and_the_folder_is_left_alone(tmp_path, place, options):
    write_mnist(tmp_path / "data" / place, **options)
    before = set(tmp_path.rglob("*"))
    train, test = load("mnist", tmp_path / "data")
    assert train["3"].shape == test["3"].shape == (12, 28, 28)
    assert (train["3"][:, 10] == 255).all()
    assert (train["3"] != test["3"]).any()
    assert set(tmp_path.rglob("*")) == before


def test_a_missing_or_cut_file_is_named(tmp_path):
    folder = write_mnist(tmp_path / "data")
    (folder / "t10k-images-idx3-ubyte.gz").write_bytes(b"cut")
    with pytest.raises(BackboneError, match="Cannot read mnist from"):
        load("mnist", folder)
    with pytest.raises(BackboneError, match="has no cifar-10-batches-py"):
        load("CIFAR10", folder)


def test_cifar_is_read_only_if_its_checksums_hold(tmp_path, monkeypatch):
    red = np.repeat(np.uint8([255, 0, 0]), 1024)
    batch = {"data": np.tile(red, (10, 1)), "labels": list(range(10)), "label_names": []}
    (folder := tmp_path / "cifar-10-batches-py").mkdir()
    for name, _ in [*CIFAR10.train_list, *CIFAR10.test_list, ("batches.meta", "")]:
        (folder / name).write_bytes(pickle.dumps(batch))
    with pytest.raises(BackboneError, match="corrupted"):
        load("cifar-10", tmp_path)

    md5 = hashlib.md5(pickle.dumps(batch)).hexdigest()
    for side in ("train_list", "test_list"):
        monkeypatch.setattr(CIFAR10, side, [[name, md5] for name, _ in getattr(CIFAR10, side)])
    monkeypatch.setitem(CIFAR10.meta, "md5", md5)
    train, test = load("cifar-10", tmp_path)
    assert (train["frog"].shape, len(test["frog"])) == ((5, 32, 32, 3), 1)
    assert (train["frog"] == [255, 0, 0]).all()


@needs_fashion_mnist
def test_the_real_fashion_mnist_has_its_published_sizes():
    train, test = load("Fashion-MNIST", None)
    assert {each.shape for each in train.values()} == {(6000, 28, 28)}
    assert {len(each) for each in test.values()} == {1000}
    # Trousers are narrow, and sneakers low.
    assert train["trouser"][:, :, :5].mean() < 2 < train["sneaker"][:, :, :5].mean()
