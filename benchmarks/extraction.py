"""Times `simulate_curricula` from Fashion-MNIST's files to its table, beside a plain extraction.

The plain way is timm's model as it comes, on batches of 32 that all cores share. Each way runs in
a new process, whose start counts, and a new home, whose making does not.

Run with: python -m benchmarks.extraction
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

BATCH_SIZE = 32


def plain_extraction(
    backbone: Any, classes: Sequence[Any], on_progress: Callable[[int, int], None]
) -> list[str]:
    """This takes the place of `class_features.extract_features`."""
    import timm
    import torch

    from core import storage

    model: Any = timm.create_model(backbone.name, pretrained=True, num_classes=0)
    model = model.eval().to(memory_format=torch.channels_last)
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))

    @torch.inference_mode()
    def vectors(batch: Any) -> Any:
        size, resample = (backbone.image_px,) * 2, Image.Resampling.BICUBIC
        resized = [Image.fromarray(each).convert("RGB").resize(size, resample) for each in batch]
        pixels = torch.from_numpy(np.array(resized)) / 255
        return model(((pixels - mean) / std).permute(0, 3, 1, 2)).numpy()

    split = (np.split(each, range(BATCH_SIZE, len(each), BATCH_SIZE)) for each in classes)
    return [storage.store_array(np.concatenate(list(map(vectors, each)))) for each in split]


def run_command(way: str, folder: Path, options: list[str]) -> None:
    """Run the command in this process, and save its features and their time beside its table."""
    import django
    from django.core.management import call_command

    django.setup()
    from analysis.sweeps import class_features
    from core import storage

    extract = plain_extraction if way == "plain" else class_features.extract_features
    hashes, times_s = [], []

    def timed(*arguments: Any) -> list[str]:
        started = time.perf_counter()
        hashes.extend(found := extract(*arguments))
        times_s.append(time.perf_counter() - started)
        return found

    started = time.perf_counter()
    call_command("migrate", verbosity=0)
    new_home_s = time.perf_counter() - started
    with mock.patch.object(class_features, "extract_features", timed):
        common = ["--dataset", "fashion-mnist", "--device", "cpu", "--output", folder / "table.csv"]
        call_command("simulate_curricula", *common, *options)
    features = np.concatenate(list(map(storage.load_array, hashes)))
    np.savez(
        folder / "extracted.npz", features=features, time_s=sum(times_s), new_home_s=new_home_s
    )


def measure(way: str, options: list[str]) -> tuple[float, Any, pd.Series]:
    """Return the whole time in seconds, the features, and each order's α."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"PSYCHLAB_HOME": scratch, "DJANGO_SETTINGS_MODULE": "psychlab.settings"}
        unset = dict.fromkeys(
            ["DATABASE_URL", "REDIS_URL", "PSYCHLAB_S3_BUCKET", "CUDA_VISIBLE_DEVICES"], ""
        )
        command = [sys.executable, "-m", "benchmarks.extraction", "--child", way, scratch, *options]
        started = time.perf_counter()
        subprocess.run(
            command, env=os.environ | settings | unset, check=True, stdout=subprocess.DEVNULL
        )
        whole_s = time.perf_counter() - started
        table = pd.read_csv(Path(scratch, "table.csv"))
        with np.load(Path(scratch, "extracted.npz")) as saved:
            features, extraction_s = saved["features"], float(saved["time_s"])
            whole_s -= float(saved["new_home_s"])
    print(
        f"{way:9} {whole_s:6.1f} s in all; {len(features):,} images in {extraction_s:.1f} s, which "
        f"is {len(features) / extraction_s:.0f} a second"
    )
    last = table[table.task == table.task.max()]
    return whole_s, features, last.groupby("curriculum").accuracy_seen.mean()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Any other option goes to simulate_curricula."
    )
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given, options = parser.parse_known_args()
    if given.child:
        run_command(given.child[0], Path(given.child[1]), options)
        return
    plain_s, plain, plain_alphas = measure("plain", options)
    ours_s, ours, alphas = measure("psychlab", options)
    print(f"From the files to the table, the ratio is {plain_s / ours_s:.2f}.")
    print(
        f"The features differ by at most {np.abs(ours - plain).max():.1e}, and α by "
        f"{(alphas - plain_alphas).abs().max():.1e}; between the rankings, ρ = "
        f"{alphas.corr(plain_alphas, 'spearman'):.4f}."
    )


if __name__ == "__main__":
    main()
