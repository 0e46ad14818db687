"""Finds pictures that were saved again at another quality, size or format.

A perceptual hash only proposes pairs. It is blind to brightness, colour and fine detail, in which
stimuli often differ on purpose, so the pixels decide.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .pictures import Header

# Copies differ in a few of the hash's 64 bits, so they agree on at least one of these samples.
BIT_SAMPLES, BITS_PER_SAMPLE = 24, 16
# These two bound the work for each picture, however alike the pictures of a set are.
NEIGHBOURS, MAX_COMPARISONS = 6, 3
THUMBNAIL_PX, BLOCK_PX = 8, 4
MAX_ASPECT_DIFFERENCE = 0.04

# These limits are in grey levels out of 255, or in shares of the picture's own contrast. A triple
# is for brightness and the two colour axes, which JPEG keeps less well.
MAX_THUMBNAIL_DIFFERENCES = np.tile([14, 40, 40], THUMBNAIL_PX**2)
MAX_BRIGHTNESS_SHIFT, MAX_COLOUR_SHIFT = 1.5, 3.0
MAX_CONTRAST_CHANGE = 0.05
NOISE, NOISE_PER_CONTRAST = 1.0, 0.1
BLOCK_NOISE, BLOCK_NOISE_PER_CONTRAST = (8.0, 18.0, 18.0), 0.3
MIN_SHARE_ALLOWED, MAX_TIMES_USUAL = 0.3, 6


class Signature(NamedTuple):
    header: Header
    hash_bits: NDArray[np.bool_]
    thumbnail: NDArray[np.uint8]


def compute_signature(picture: Image.Image, header: Header) -> Signature:
    # imagehash is slow to import, and every command loads this module.
    import imagehash

    thumbnail = picture.resize((THUMBNAIL_PX, THUMBNAIL_PX), Image.Resampling.BOX).convert("YCbCr")
    return Signature(header, imagehash.phash(picture).hash.ravel(), np.asarray(thumbnail).ravel())


def find_pairs(
    signatures: Sequence[Signature], load: Callable[[int], Image.Image]
) -> Iterator[tuple[int, int]]:
    """Yield the indices of each pair of copies, earlier first. `load` gets a picture by index."""
    load = functools.lru_cache(32)(load)
    for first, second in _candidates(signatures):
        coarsest_px = min(max(signatures[index].header.size) for index in (first, second))
        if _look_alike(load(first), load(second), coarsest_px):
            yield first, second


def _candidates(signatures: Sequence[Signature]) -> list[tuple[int, int]]:
    bits = np.array([each.hash_bits for each in signatures])
    thumbnails = np.array([each.thumbnail for each in signatures], np.int16)
    sizes = np.array([each.header.size for each in signatures])
    is_lossless = np.array([each.header.is_lossless for each in signatures])
    aspects, rng = np.log(sizes[:, 0] / sizes[:, 1]), np.random.default_rng(0)
    found = []
    # The empty sample finds copies of regular patterns, whose hashes are mostly noise.
    for bit_count in [0, *[BITS_PER_SAMPLE] * BIT_SAMPLES]:
        keys = bits[:, rng.permutation(bits.shape[1])[:bit_count]] @ (1 << np.arange(bit_count))
        order = np.lexsort([thumbnails @ rng.normal(size=thumbnails.shape[1]), keys])
        for step in range(1, NEIGHBOURS + 1):
            pair = np.sort([order[:-step], order[step:]], axis=0)
            a, b = pair[:, keys[pair[0]] == keys[pair[1]]]
            differences = np.abs(thumbnails[a] - thumbnails[b])
            is_near = (differences <= MAX_THUMBNAIL_DIFFERENCES).all(axis=1)
            is_near &= np.abs(aspects[a] - aspects[b]) <= MAX_ASPECT_DIFFERENCE
            # Saving without loss at the same size changes nothing, so any difference is meant.
            is_near &= ~(is_lossless[a] & is_lossless[b] & (sizes[a] == sizes[b]).all(axis=1))
            found.append(np.column_stack([b, differences.sum(axis=1), a])[is_near])
    # Each picture's rows come together, with the nearest first.
    later, _, earlier = np.unique(np.concatenate(found), axis=0).T
    is_kept = np.arange(len(later)) - np.searchsorted(later, later) < MAX_COMPARISONS
    return list(zip(earlier[is_kept].tolist(), later[is_kept].tolist(), strict=True))


def _look_alike(first: Image.Image, second: Image.Image, coarsest_px: int) -> bool:
    """Compare at half the coarser file's resolution, where compression noise averages out."""
    longest_px = min(coarsest_px, max(first.size)) / 2
    columns, rows = (
        max(round(side * longest_px / max(first.size) / BLOCK_PX), 1) for side in first.size
    )
    size = columns * BLOCK_PX, rows * BLOCK_PX
    a, b = (
        np.asarray(each.resize(size, Image.Resampling.BILINEAR).convert("YCbCr"), np.float32)
        for each in (first, second)
    )
    brightness_shift, *colour_shifts = np.abs((a - b).mean(axis=(0, 1)))
    if brightness_shift > MAX_BRIGHTNESS_SHIFT or max(colour_shifts) > MAX_COLOUR_SHIFT:
        return False
    contrast, errors = a[..., 0].std(), a - b
    if (
        abs(contrast - b[..., 0].std()) > NOISE / 4 + MAX_CONTRAST_CHANGE * contrast
        or errors[..., 0].std() > NOISE + NOISE_PER_CONTRAST * contrast
    ):
        return False
    # A difference in one small spot, as between O and Q, is lost in the mean over the picture.
    block_errors = np.sqrt(np.square(_blocks(errors)).mean(axis=0))
    block_contrasts = np.minimum(_blocks(a).std(axis=0), _blocks(b).std(axis=0)).max(axis=-1)
    allowed = np.add(BLOCK_NOISE, BLOCK_NOISE_PER_CONTRAST * block_contrasts[..., None])
    shares = (block_errors / allowed).max(axis=-1)
    # Saving disturbs all of a picture's detail, so one changed spot in a clean pair is meant.
    usual_share = np.median(shares[block_contrasts >= min(NOISE, block_contrasts.max())])
    return bool(shares.max() <= min(1, MIN_SHARE_ALLOWED + MAX_TIMES_USUAL * usual_share))


def _blocks(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """The result's axes are pixel within a block, block row, block column and channel."""
    starts = itertools.product(range(BLOCK_PX), repeat=2)
    return np.stack([pixels[y::BLOCK_PX, x::BLOCK_PX] for y, x in starts])
