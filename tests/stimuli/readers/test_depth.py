"""Tests how images of more than 8 bits are scaled."""

import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT

from core.errors import InputError
from stimuli.readers import depth, pictures
from tests.support.material import encoded, import_folder, stored_pixels, write

# This image's left half is 0 and its right half is 1.
STEP = np.repeat([[0, 1]], 32, axis=0).repeat(16, axis=1)


def tiff(values, dtype, **options):
    return encoded(Image.fromarray(np.asarray(values, dtype)), "TIFF", **options)


def retagged(content, tag, value):
    """Pillow cannot write these TIFFs, so one entry of the header is overwritten."""
    place = content.index(struct.pack("<HHI", tag, 3, 1)) + 8
    return content[:place] + struct.pack("<H", value) + content[place + 2 :]


def deep_png(values):
    """Write a PNG of 16-bit colour, or of 16-bit grey and opacity, which Pillow cannot do."""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    height, width, channels = values.shape
    size = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2}[channels], 0, 0, 0)
    chunks = [b"IHDR" + size, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )


def big_endian_tiff(values, samples_per_pixel=1, sample_format=1):
    """Write a compressed TIFF with any colours in separate planes, which Pillow cannot do."""
    packed = zlib.compress(values.astype(values.dtype.newbyteorder(">")).tobytes())
    tags = {256: 32, 257: 32, 258: 8 * values.itemsize, 259: 8, 262: min(samples_per_pixel, 2)}
    tags |= {273: 200, 277: samples_per_pixel, 279: len(packed), 284: 2, 339: sample_format}
    entries = b"".join(struct.pack(">HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    return (b"MM\0*" + struct.pack(">IH", 8, len(tags)) + entries).ljust(200, b"\0") + packed


def left_and_right_greys(content):
    pixel_range = pictures.read_header(content).pixel_range
    scale = depth.choose_scales({"only": pixel_range})[pixel_range.kind]
    pixels = np.asarray(pictures.resize_to_frame(content, (32, 32), scale).convert("L"))
    return int(pixels[16, 4]), int(pixels[16, 28])


SIGNED_BYTES = tiff((STEP * 200 - 100).astype(np.int8).view(np.uint8), "u1", tiffinfo={339: 2})
PPM = b"P6 32 32 65535\n"
CASES = {
    "12 bits in 16": (tiff(1000 + STEP * 2000, "u2"), (62, 187)),
    "big-endian": (tiff(20_000 + STEP * 20_000, ">u2"), (78, 156)),
    "compressed": (tiff(20_000 + STEP * 20_000, "u2", compression="tiff_lzw"), (78, 156)),
    "big-endian floats": (big_endian_tiff((0.2 + STEP * 0.4).astype("f4"), 1, 3), (51, 153)),
    "big-endian signed": (big_endian_tiff((STEP * 2000 - 1000).astype("i2"), 1, 2), (0, 255)),
    "12-bit colour": (deep_png(np.dstack([1000 + STEP * 2000] * 3)), (62, 187)),
    "12-bit grey with opacity": (deep_png(np.dstack([STEP + 3000, STEP * 65535])), (128, 187)),
    "12-bit colour in a PPM": (
        PPM + (1000 + STEP * 2000).repeat(3).astype(">u2").tobytes(),
        (62, 187),
    ),
    "floats from 0 to 1": (tiff(0.2 + STEP * 0.4, "f4"), (51, 153)),
    "floats from 0 to 255": (tiff(50 + STEP * 100, "f4"), (50, 150)),
    "tiny floats": (tiff(1e-6 + STEP * 3e-6, "f4"), (64, 255)),
    "all negative": (tiff(STEP * 500 - 900, "i4"), (0, 255)),
    "signed bytes": (SIGNED_BYTES, (0, 255)),
    "unsigned 32 bits": (retagged(tiff(2**30 - STEP * 2**31, "i4"), SAMPLEFORMAT, 1), (85, 255)),
    "min is white": (retagged(tiff(STEP * 65535, "u2"), PHOTOMETRIC_INTERPRETATION, 0), (255, 0)),
    "NaN": (tiff(np.where(STEP, 1, np.nan), "f4"), (128, 255)),
    "upside down": (tiff(STEP * 65535, "u2", tiffinfo={ExifTags.Base.Orientation: 3}), (255, 0)),
}


@pytest.mark.parametrize(("content", "expected"), CASES.values(), ids=CASES)
def test_each_kind_of_sample_gives_the_right_greys(content, expected):
    assert left_and_right_greys(content) == expected


def test_a_tiff_on_its_side_is_measured_as_it_is_shown():
    content = tiff(np.ones((20, 40)), "u2", tiffinfo={ExifTags.Base.Orientation: 6})
    assert (
        pictures.read_header(content).size
        == pictures.resize_to_frame(content, (40, 40)).size
        == (20, 40)
    )


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(0, 1e6)), min_size=1, max_size=4))
def test_a_scale_clips_no_image(ranges):
    by_name = {str(n): depth.PixelRange("f", a, a + b, 0) for n, (a, b) in enumerate(ranges)}
    [scale] = depth.choose_scales(by_name).values()
    assert scale.black < scale.white
    assert all(scale.black <= s.lowest and s.highest <= scale.white for s in by_name.values())


def test_luminance_and_contrast_survive_on_the_scale_that_the_page_names(tmp_path, admin_client):
    contents = {
        "dim/1.png": encoded(Image.fromarray((5_000 + STEP * 5_000).astype("u2"))),
        "bright/1.tif": tiff(25_000 + STEP * 25_000, "f4"),
    }
    stimulus_set = import_folder(write(tmp_path, contents))
    found = [stored_pixels(each)[64, [16, 112], 0] for each in stimulus_set.examples()]
    assert np.ravel(found) == pytest.approx([97, 195, 19, 39], abs=2)
    page = admin_client.get(f"/admin/stimuli/stimulusset/{stimulus_set.pk}/change/").text
    assert "one linear scale: 0 is black and 65,535 is white" in page


def test_kinds_in_other_units_each_get_a_scale_and_missing_pixels_are_named(tmp_path, db):
    holed = np.where(np.eye(32), np.inf, STEP)
    contents = {"a/1.tif": tiff(holed, "f4"), "b/1.tif": tiff(STEP * 65535, "u2")}
    stimulus_set = import_folder(write(tmp_path, contents))
    assert all(stored_pixels(each)[16, 112, 0] > 250 for each in stimulus_set.examples())
    assert "cannot be compared between the kinds" in stimulus_set.recipe["scale"]
    assert "a/1.tif has pixels that are NaN or infinite (32)" in stimulus_set.notes


def test_what_cannot_be_shown_is_refused_by_name(tmp_path, db):
    contents = {
        "a/faint.tif": tiff(STEP, "f4"),
        "a/hot pixel.tif": tiff(np.where(np.eye(32), 1e6, STEP), "f4"),
        "b/planes.tif": big_endian_tiff(np.stack([STEP] * 3).astype("u2"), 3),
        "b/void.tif": tiff(STEP * np.nan, "f4"),
        "b/complex.tif": retagged(tiff(STEP, "f4"), SAMPLEFORMAT, 6),
    }
    with pytest.raises(InputError) as raised:
        import_folder(write(tmp_path, contents))
    for cause in [
        "a/faint.tif: its values, from 0 to 1, would be blank",
        "extreme value is in a/hot pixel.tif",
        "b/planes.tif: its 16-bit colours are in separate planes",
        "b/void.tif: every pixel is NaN",
        "b/complex.tif: it is a TIFF that is damaged, or of a kind",
    ]:
        assert cause in str(raised.value)
