"""Makes synthetic images, tables and meshes. Each class has a colour and a feature cluster."""

import functools
import io

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image, ImageDraw

from core.storage import images
from experiments.teachers.pools import Examples
from stimuli import features, importing

from .processes import ROOT

COLOURS = {"ash": (200, 60, 60), "birch": (60, 200, 60), "cedar": (60, 60, 200)}
PUBLIC_SETS = ROOT.parent / "shared/data/teaching"
needs_public_sets = pytest.mark.skipif(
    not PUBLIC_SETS.is_dir(), reason=f"The public image sets are not in {PUBLIC_SETS}."
)


def clusters(per_class=20, seed=0, width=4):
    classes = np.repeat(list(COLOURS), per_class)
    centres = np.repeat(3 * np.eye(len(COLOURS), width), per_class, axis=0)
    return Examples(np.random.default_rng(seed).normal(centres), classes.tolist())


def feature_table(per_class=20):
    examples = clusters(per_class)
    table = pd.DataFrame(examples.features).add_prefix("f").round(6)
    table.insert(0, "label", examples.classes)
    table.insert(0, "file", [f"{c}/{i % per_class}.png" for i, c in enumerate(examples.classes)])
    return table


def encoded(image, kind="PNG", **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


@functools.cache
def picture(colour, seed):
    noise = np.random.default_rng(seed).integers(-50, 50, (4, 4, 3))
    return encoded(Image.fromarray((noise + colour).astype(np.uint8)).resize((128, 128)))


def scene(seed, size=(96, 96)):
    """Draw a stand-in for a photograph, with soft colours and some sharp edges."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(60, 200, (4, 4, 3), np.uint8)).resize(size)
    for x, y in (rng.random((8, 2)) * size).tolist():
        colour = tuple(rng.integers(60, 256, 3).tolist())
        ImageDraw.Draw(image).ellipse((x, y, x + size[0] / 5, y + size[1] / 5), colour)
    return image


def stored_pixels(stimulus):
    return np.asarray(Image.open(io.BytesIO(images.read(stimulus.sha256))))


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def lab_files(per_class=20, *, features=True, explanations=False):
    table = feature_table(per_class)
    contents = {row.file: picture(COLOURS[row.label], row.Index) for row in table.itertuples()}
    if explanations:
        contents |= {f"explanations/{f}": picture((128,) * 3, i) for i, f in enumerate(table.file)}
    if features:
        contents["features.csv"] = table.to_csv(index=False).encode()
    return contents


def boxes(folder, classes="ab"):
    """Write meshes for a short render, which has 84 views of each class and 36 of the solids."""
    folder.mkdir(exist_ok=True)
    for height, name in enumerate(classes, start=1):
        for width in (1, 2):
            trimesh.creation.box([width, height, 1]).export(folder / f"{name}_{width}.obj")
    return folder


def import_folder(folder, name="trees", **options):
    return importing.import_set(name, importing.InputFile(folder, folder.name), **options)


def add_class_features(nod):
    """Give the set features that need no backbone, and return form data that uses them."""
    rng, examples = np.random.default_rng(0), nod.examples()
    centres = {name: rng.normal(size=6) for name in sorted(nod.class_counts())}
    features.store_table(nod, rng.normal([centres[each.class_name] for each in examples]))
    return {"stimulus_set": nod.pk, "preset": "nod", "learning_rate": 0.02}
