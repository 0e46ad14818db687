"""Turns any photograph into what participants get: upright sRGB pixels in one frame, no more."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pi_heif
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from .faults import BadInput

MAX_BYTES = 100 * 1024**2
MAX_PIXELS = 120_000_000
FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM"]
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm"),
}
LONGEST_SIDE_PX = 640
# The page's own grey, so that padding cannot be seen.
BACKGROUND = (128, 128, 128)
SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}

Size = tuple[int, int]

pi_heif.register_heif_opener()


def upright_size(content: bytes) -> Size:
    with _opened(content) as image:
        # A PNG would be decoded whole to look for EXIF, and only the set's median size matters.
        exif = {} if image.format == "PNG" and "exif" not in image.info else image.getexif()
        is_sideways = exif.get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS
        return (image.height, image.width) if is_sideways else image.size


def frame_for(sizes: Sequence[Size]) -> Size:
    """The typical image's shape, between 3:4 and 16:9, and no larger than a page shows."""
    aspect = np.clip(np.median([width / height for width, height in sizes]), 3 / 4, 16 / 9)
    longest = np.clip(np.median([max(size) for size in sizes]), 128, LONGEST_SIDE_PX)
    return round(longest * min(aspect, 1)), round(longest / max(aspect, 1))


def fitted(content: bytes, frame: Size) -> Image.Image:
    """As large as fits the frame, and never cropped."""
    with _opened(content) as opened:
        # A JPEG can be decoded at a fraction of its size, in a fraction of the time.
        opened.draft(None, (2 * max(frame),) * 2)
        image = _in_srgb(ImageOps.exif_transpose(opened))
    scale = min(frame[0] / image.width, frame[1] / image.height)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def framed(image: Image.Image, frame: Size) -> Image.Image:
    """A new image, so that no metadata comes along."""
    ground = Image.new("RGB", frame, BACKGROUND)
    ground.paste(image, ((frame[0] - image.width) // 2, (frame[1] - image.height) // 2))
    return ground


def encode(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=90, method=2)
    return encoded.getvalue()


def unit_range(values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values, float)
    return np.asarray((array - array.min()) / (np.ptp(array) or 1))


def map_entropy(explanation: ArrayLike) -> float:
    """The mean of −e·log e over a map e scaled to [0, 1]. A diffuse map has more."""
    # It is slow to import, and every command loads this module.
    from scipy.special import entr

    return float(entr(unit_range(explanation)).mean())


def spotlight(content: bytes, explanation: ArrayLike) -> bytes:
    """The image, darkened wherever the map finds little."""
    with _opened(content) as opened:
        image = opened.convert("RGB")
    light = Image.fromarray(unit_range(explanation).astype(np.float32))
    strength = np.asarray(light.resize(image.size, Image.Resampling.BICUBIC)).clip(0, 1)
    lit = np.asarray(image) * (0.12 + 0.88 * strength[..., None] ** 1.5)
    return encode(Image.fromarray(lit.astype(np.uint8)))


@contextlib.contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    too_large = f"it is past the limit of {MAX_PIXELS // 10**6} million pixels."
    try:
        # Pillow warns of odd metadata, which is dropped, and of sizes that are checked here.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise BadInput(too_large) from error
    except UnidentifiedImageError as error:
        raise BadInput("it is not an image." if content else "it is empty.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise BadInput(f"the image is damaged ({str(error).strip()}).") from error


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        # Converting would clip these to white. Scientific cameras seldom fill their range.
        values = np.asarray(image, float).clip(0)
        image = Image.fromarray((values * 255 / (values.max() or 1)).round().astype(np.uint8))
    opacity = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = image.convert({"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB"))
    if profile:
        # Browsers ignore a broken profile too.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    flattened = Image.new("RGB", image.size, BACKGROUND)
    flattened.paste(image.convert("RGB"), mask=opacity)
    return flattened
