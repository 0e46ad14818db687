import io

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image, ImageDraw

from stimuli.models import StimulusSet
from stimuli.readers import copies, pictures
from tests.support.material import PUBLIC_SETS, encoded, needs_public_sets, scene, write


def find_copies(contents, frame=(256, 256)):
    fitted = [pictures.resize_to_frame(each, frame) for each in contents]
    signatures = list(map(copies.compute_signature, fitted, map(pictures.read_header, contents)))
    return list(copies.find_pairs(signatures, fitted.__getitem__))


def grating(mean=128, amplitude=40, angle_deg=0, period_px=20):
    (y, x), angle = np.mgrid[:256, :256], np.radians(angle_deg)
    wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / period_px)
    return Image.fromarray((mean + amplitude * wave).round().astype(np.uint8))


def letter(text, colour="black"):
    image = Image.new("RGB", (256, 256), "grey")
    ImageDraw.Draw(image).text((120, 120), text, colour, font_size=24)
    return image


DIFFERENT = {
    "brightness": (grating(), grating(mean=131)),
    "contrast": (grating(), grating(amplitude=44)),
    "orientation": (grating(), grating(angle_deg=1)),
    "fine orientation": (grating(period_px=3), grating(period_px=3, angle_deg=90)),
    "faint orientation": (grating(amplitude=3), grating(amplitude=3, angle_deg=90)),
    "a stroke": (letter("E"), letter("F")),
    "a tail": (letter("O"), letter("Q")),
    "a small colour": (letter("O", (200, 90, 90)), letter("O", (60, 160, 90))),
}


@pytest.mark.parametrize("images", DIFFERENT.values(), ids=DIFFERENT)
def test_stimuli_that_differ_in_one_respect_are_not_copies(images):
    assert find_copies([encoded(each, "JPEG", quality=90) for each in images]) == []


def test_between_lossless_files_of_one_size_the_least_difference_is_meant():
    assert find_copies([encoded(grating()), encoded(grating(mean=129))]) == []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("size", "kind", "quality"),
    [
        ((240, 180), "JPEG", 40),
        ((240, 180), "AVIF", 60),
        ((101, 76), "PNG", 0),
        ((480, 360), "WEBP", 70),
    ],
)
def test_a_picture_saved_again_is_found(seed, size, kind, quality):
    originals = [encoded(scene(seed + n, (240, 180)), "JPEG", quality=92) for n in range(3)]
    copy = encoded(Image.open(io.BytesIO(originals[1])).resize(size), kind, quality=quality)
    assert find_copies([*originals, copy]) == [(1, 3)]


def test_comparisons_stay_linear_when_all_pictures_have_one_hash(monkeypatch):
    compared, header = [], pictures.Header((64, 64), is_lossless=False)
    monkeypatch.setattr(copies, "_look_alike", lambda *given: compared.append(given))
    list(copies.find_pairs([copies.compute_signature(scene(0), header)] * 1000, lambda place: None))
    assert 999 <= len(compared) <= 1000 * copies.MAX_COMPARISONS


@needs_public_sets
def test_no_two_woodpeckers_or_characters_are_joined():
    paths = sorted(PUBLIC_SETS.glob("*/images/*/*"))[::3]
    # As JPEG, or the characters would be spared for being lossless.
    contents = [encoded(Image.open(path).convert("RGB"), "JPEG") for path in paths]
    assert len(contents) > 250
    assert find_copies(contents, (144, 144)) == []


@pytest.mark.parametrize(("options", "instances"), [([], 2), (["--exact-copies-only"], 3)])
def test_an_import_joins_and_names_a_copy_in_another_class(tmp_path, db, options, instances):
    contents = {"a/1.png": encoded(scene(1)), "b/2.png": encoded(scene(2))}
    write(tmp_path, contents | {"b/3.jpg": encoded(scene(1), "JPEG")})
    call_command("import_stimuli", "trees", tmp_path, *options)
    stimulus_set = StimulusSet.objects.get()
    assert len({each.instance for each in stimulus_set.examples()}) == instances
    note = "b/3.jpg is the same picture as a/1.png, saved again, in another class."
    assert stimulus_set.notes == ("" if options else note)
