"""Brings images of more than 8 bits down to 8, on a scale that the whole set shares.

Scaling each by its own range would wipe out their differences in luminance and contrast.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    PHOTOMETRIC_INTERPRETATION,
    PLANAR_CONFIGURATION,
    SAMPLEFORMAT,
)

from core.errors import InputError

# These are white in floating-point images, and in cameras with 8, 10, 12, 14 and 16 bits.
USUAL_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# A usual white is taken if the set's highest value is more than this share of it.
MIN_SHARE_OF_WHITE = 0.24
# Kinds of numbers whose ranges differ more than this cannot be in the same units.
MAX_RANGE_RATIO = 16
MIN_GREY_LEVELS = 2
KINDS = {"u": "unsigned integer", "i": "signed integer", "f": "floating-point"}
TIFF_SIGNED, TIFF_MIN_IS_WHITE, TIFF_PLANAR = 2, 0, 2
# libtiff unpacks into this computer's byte order, and Pillow would swap these bytes again.
NATIVE_MODES = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16[BLN]")

Opener = Callable[[], AbstractContextManager[ImageFile]]


class PixelRange(NamedTuple):
    kind: str
    lowest: float
    highest: float
    # This counts the values that are NaN or infinite.
    missing_count: int


class Scale(NamedTuple):
    black: float
    white: float

    def __str__(self) -> str:
        return f"{self.black:,.6g} is black and {self.white:,.6g} is white"


def measure_range(reopen: Opener) -> PixelRange | None:
    """Return the range of an image's raw values, or None if it has only 8 bits."""
    return None if (values := _values(reopen)) is None else _range(values)


def _range(values: NDArray[Any]) -> PixelRange:
    colours = values[..., :3]
    known = colours[np.isfinite(colours)] if values.dtype.kind == "f" else colours
    if not known.size:
        raise InputError("every pixel is NaN or infinite.")
    extremes = float(known.min()), float(known.max())
    return PixelRange(KINDS[values.dtype.kind], *extremes, colours.size - known.size)


def choose_scales(ranges: Mapping[str, PixelRange]) -> dict[str, Scale]:
    """Return a scale for each kind of number. They differ only if the kinds' units seem to."""
    if not ranges:
        return {}
    shared, kinds = _scale(list(ranges.values())), sorted({each.kind for each in ranges.values()})
    own = {kind: _scale([each for each in ranges.values() if each.kind == kind]) for kind in kinds}
    narrowest = min(scale.white - scale.black for scale in own.values())
    are_alike = narrowest * MAX_RANGE_RATIO >= shared.white - shared.black
    return dict.fromkeys(own, shared) if are_alike else own


def format_scales(scales: Mapping[str, Scale]) -> str:
    if len(distinct := set(scales.values())) == 1:
        return f"Images of more than 8 bits share one linear scale: {distinct.pop()}."
    listed = "; ".join(f"in {kind} images {scale}" for kind, scale in scales.items())
    return (
        "Images of more than 8 bits have a linear scale for each kind of number, since their "
        f"ranges are far apart: {listed}. Brightness cannot be compared between the kinds."
    )


def require_visible(pixels: PixelRange, scale: Scale, ranges: Mapping[str, PixelRange]) -> None:
    """Refuse an image that an extreme value in another would leave without grey levels."""
    if 0 < (pixels.highest - pixels.lowest) * 255 < MIN_GREY_LEVELS * (scale.white - scale.black):
        same_kind = [name for name, each in ranges.items() if each.kind == pixels.kind]
        widest = max(same_kind, key=lambda name: max(ranges[name].highest, -ranges[name].lowest))
        raise InputError(
            f"its values, from {pixels.lowest:g} to {pixels.highest:g}, would be blank on the "
            f"set's scale, where {scale}. The most extreme value is in {widest}."
        )


def to_8_bits(reopen: Opener, image: Image.Image, scale: Scale | None) -> Image.Image:
    """Without a scale, the image's own range is used. Missing pixels become transparent."""
    if not _is_deep(image) or (values := _values(reopen)) is None:
        return image
    if scale is None:
        pixels = _range(values)
        scale = Scale(min(pixels.lowest, 0), pixels.highest)
    is_known = np.isfinite(values[..., :1])
    levels = (values[..., :3] - scale.black) * (255 / (scale.white - scale.black or 1))
    if _tag(image, PHOTOMETRIC_INTERPRETATION) == TIFF_MIN_IS_WHITE:
        levels = 255 - levels
    opacity = values[..., 3:] >> 8 if values.shape[2] == 4 else is_known * np.uint8(255)
    channels = [np.nan_to_num(levels).clip(0, 255).round(), opacity]
    converted = Image.fromarray(np.concatenate([c.astype(np.uint8) for c in channels], axis=2))
    converted.info = {k: v for k, v in image.info.items() if k in ("exif", "icc_profile")}
    return converted


def _scale(ranges: list[PixelRange]) -> Scale:
    lowest, highest = min(s.lowest for s in ranges), max(s.highest for s in ranges)
    if lowest < 0:
        return Scale(lowest, highest if highest > lowest else 0)
    usual = (each for each in USUAL_WHITES if each * MIN_SHARE_OF_WHITE < highest <= each)
    return Scale(0, next(usual, highest or 1))


def _is_deep(image: Image.Image) -> bool:
    """Call this before the pixels are loaded, since loading clears `image.tile`."""
    is_signed = _tag(image, SAMPLEFORMAT) == TIFF_SIGNED
    return image.mode.startswith(("I", "F")) or is_signed or _is_deep_colour(image)


def _is_deep_colour(image: Any) -> bool:
    return bool(image.tile) and all(DEEP_COLOUR.fullmatch(_raw_mode(each)) for each in image.tile)


def _values(reopen: Opener) -> NDArray[Any] | None:
    """Read the raw values as (rows, columns, channels), or None for an image of 8 bits."""
    with reopen() as image:
        is_planar = _tag(image, PLANAR_CONFIGURATION) == TIFF_PLANAR and len(image.getbands()) > 1
        if is_planar and _tag(image, BITSPERSAMPLE) == 16:
            raise InputError("its 16-bit colours are in separate planes. Save it interleaved.")
        if not _is_deep(image):
            return None
        _change_raw_modes(image, lambda mode: NATIVE_MODES.get(mode, mode), only_codec="libtiff")
        if (is_colour := _is_deep_colour(image)) and _raw_mode(image.tile[0]) == "LA;16B":
            # Read as 8-bit RGBA, the four channels are the two bytes each of grey and opacity.
            _change_raw_modes(image, lambda mode: "RGBA")
            return np.asarray(image).view(">u2")[..., [0, 0, 0, 1]]
        values: NDArray[Any] = np.atleast_3d(np.asarray(image))
        # Pillow takes all 8-bit samples for unsigned, and all 32-bit ones for signed.
        if _tag(image, SAMPLEFORMAT) == TIFF_SIGNED and _tag(image, BITSPERSAMPLE) == 8:
            return values.view(np.int8)
        if values.dtype.kind == "i" and _tag(image, SAMPLEFORMAT) != TIFF_SIGNED:
            return values.view(np.uint32)
    if not is_colour:
        return values
    # Pillow keeps the high byte of a 16-bit colour, which leaves a 12-bit camera 16 levels.
    # Reading again in the opposite byte order gives the low byte.
    with reopen() as image:
        _change_raw_modes(image, lambda mode: mode[:-1] + ("L" if mode.endswith("B") else "B"))
        return np.asarray(values.astype(np.uint16) << 8 | np.asarray(image))


def _change_raw_modes(image: Any, change: Callable[[str], str], only_codec: str = "") -> None:
    """A raw mode tells Pillow how the bytes of a file's pixels are laid out."""
    for place, tile in enumerate(image.tile):
        if only_codec in ("", tile.codec_name):
            mode = change(_raw_mode(tile))
            args = mode if isinstance(tile.args, str) else (mode, *tile.args[1:])
            image.tile[place] = tile._replace(args=args)


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _tag(image: Image.Image, number: int) -> int | None:
    value = getattr(image, "tag_v2", {}).get(number)
    return value[0] if isinstance(value, tuple) else value
