"""Images travel in bundles: each image's length as four big-endian bytes, then the image."""

import logging
import threading

from cachetools import LRUCache, cached

from core.storage import DamagedFileError, images
from experiments.errors import ApiError
from experiments.paradigms.common.plans import Bundle
from stimuli.models import Stimulus

MAX_BYTES_KEPT = 64 * 1024**2

logger = logging.getLogger(__name__)


@cached(LRUCache(MAX_BYTES_KEPT, len), lock=threading.Lock())
def read_image(sha256: str) -> bytes:
    return images.read(sha256)


@cached(LRUCache(MAX_BYTES_KEPT, len), lambda name, bundle: name, threading.Lock())
def pack_shared(name: str, bundle: Bundle) -> bytes:
    """A bundle's name is a hash of its content."""
    return pack(bundle)


def pack(bundle: Bundle) -> bytes:
    hashes = dict(Stimulus.objects.filter(pk__in=bundle.image_ids).values_list("pk", "sha256"))
    try:
        wanted = [*(hashes[image_id] for image_id in bundle.image_ids), *bundle.explanations]
        contents = list(map(read_image, wanted))
    except DamagedFileError as error:
        logger.error("A participant is waiting for an image: %s", error)
        raise ApiError("image_unavailable", "An image cannot be read just now.", 503) from error
    return b"".join(len(content).to_bytes(4, "big") + content for content in contents)
