"""Turns a lab's image into what participants see: upright, in sRGB, and without metadata."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pi_heif
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from core.errors import InputError

from . import depth

MAX_BYTES = 100 * 1024**2
MAX_PIXELS = 120_000_000
FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM"]
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm"),
}
# This is the page's own grey, so that padding cannot be seen.
BACKGROUND = (128, 128, 128)
SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

Size = tuple[int, int]

pi_heif.register_heif_opener()


class Header(NamedTuple):
    """This much must be known of every image before any is converted. The size is when upright."""

    size: Size
    is_lossless: bool
    # A cut-out is an object on a transparent background.
    is_cut_out: bool = False
    # Only an image of more than 8 bits has this.
    pixel_range: depth.PixelRange | None = None
    is_multi_frame: bool = False


def read_header(content: bytes) -> Header:
    with _opened(content) as image:
        # A PNG would be decoded whole to look for EXIF, which it seldom has after its pixels.
        exif = {} if image.format == "PNG" and "exif" not in image.info else image.getexif()
        # Pillow turns a TIFF upright by itself.
        is_sideways = exif.get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS
        is_turned = is_sideways and image.format != "TIFF"
        size = (image.height, image.width) if is_turned else image.size
        is_lossless = (
            image.format in ("PNG", "TIFF", "BMP", "PPM")
            and image.mode != "P"
            and "jpeg" not in str(image.info.get("compression"))
        )
        is_cut_out = image.has_transparency_data and _is_cut_out(image)
        # A phone's JPEG, whose format is MPO, has further frames that are only previews or maps.
        is_multi_frame = image.format != "MPO" and getattr(image, "is_animated", False)
    pixel_range = depth.measure_range(partial(_opened, content))
    return Header(size, is_lossless, is_cut_out, pixel_range, is_multi_frame)


def resize_to_frame(
    content: bytes, frame: Size, scale: depth.Scale | None = None, crops: bool = False
) -> Image.Image:
    """Make the image as large as fits the frame, or crop it about its centre to fill it."""
    with _opened(content) as opened:
        # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
        opened.draft(None, (2 * max(frame),) * 2)
        eight_bit = depth.to_8_bits(partial(_opened, content), opened, scale)
        image = _in_srgb(ImageOps.exif_transpose(eight_bit))
    if crops:
        return ImageOps.fit(image, frame, Image.Resampling.LANCZOS)
    zoom = min(frame[0] / image.width, frame[1] / image.height)
    size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def pad_to_frame(image: Image.Image, frame: Size) -> Image.Image:
    """Paste the image into a new one, so that no metadata comes along."""
    padded = Image.new("RGB", frame, BACKGROUND)
    padded.paste(image, box_within(frame, image.size))
    return padded


def box_within(frame: Size, size: Size) -> tuple[int, int, int, int]:
    left, top = (frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2
    return left, top, left + size[0], top + size[1]


def encode(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=90, method=2)
    return encoded.getvalue()


def unit_range(values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values, float)
    return np.asarray((array - array.min()) / (np.ptp(array) or 1))


def map_entropy(explanation: ArrayLike) -> float:
    """Return the mean of −e·log e over a map e scaled to [0, 1]. A diffuse map has more."""
    # scipy is slow to import, and every command loads this module.
    from scipy.special import entr

    return float(entr(unit_range(explanation)).mean())


def spotlight(content: bytes, explanation: ArrayLike) -> bytes:
    """Darken the image wherever the explanation's map is low."""
    with _opened(content) as opened:
        image = opened.convert("RGB")
    light = Image.fromarray(unit_range(explanation).astype(np.float32))
    strength = np.asarray(light.resize(image.size, Image.Resampling.BICUBIC)).clip(0, 1)
    lit = np.asarray(image) * (0.12 + 0.88 * strength[..., None] ** 1.5)
    return encode(Image.fromarray(lit.astype(np.uint8)))


@contextlib.contextmanager
def _opened(content: bytes) -> Iterator[ImageFile]:
    try:
        # Pillow warns of odd metadata, which is dropped, and of sizes that are checked here.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "PPM" and image.tile[0][::3] == ("ppm", ("RGB", 65535)):
                # Pillow would keep only 8 of the 16 bits, before the set's scale is known.
                image.tile = [image.tile[0]._replace(codec_name="raw", args="RGB;16B")]
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(
            f"it is past the limit of {MAX_PIXELS // 10**6} million pixels."
        ) from error
    except UnidentifiedImageError as error:
        if content.startswith(TIFF_STARTS):
            raise InputError(
                "it is a TIFF that is damaged, or of a kind that is not read, such as 64-bit or "
                "floating-point colour. Save it with 8 or 16 bits, or as 32-bit grey."
            ) from error
        raise InputError("it is not an image." if content else "it is empty.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"the image is damaged ({str(error).strip()}).") from error


def _is_cut_out(image: Image.Image) -> bool:
    """Tell whether much of the border is transparent. Rounded corners are not enough."""
    opacity = np.asarray(image.convert("RGBA").getchannel("A"))
    rim = np.concatenate([opacity[0], opacity[-1], opacity[:, 0], opacity[:, -1]])
    return bool((rim == 0).mean() > 0.3)


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    opacity = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = image.convert({"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB"))
    if profile:
        # Browsers ignore a broken profile too.
        with contextlib.suppress(ImageCms.PyCMSError):
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    flattened = Image.new("RGB", image.size, BACKGROUND)
    flattened.paste(image.convert("RGB"), mask=opacity)
    return flattened
