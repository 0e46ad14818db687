"""Images travel in bundles: each image's length as four big-endian bytes, then the image."""

import logging
import threading

from cachetools import LRUCache, cached
from django.db import connection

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
    hashes = _hashes(bundle.image_ids)
    try:
        wanted = [*(hashes[image_id] for image_id in bundle.image_ids), *bundle.explanations]
        contents = list(map(read_image, wanted))
    except DamagedFileError as error:
        logger.error("A participant is waiting for an image: %s", error)
        raise ApiError("image_unavailable", "An image cannot be read just now.", 503) from error
    return b"".join(len(content).to_bytes(4, "big") + content for content in contents)


def _hashes(image_ids: list[int]) -> dict[int, str]:
    """This runs for each adaptive trial, and the ORM would take longer than the query."""
    if not image_ids:
        return {}
    places = ", ".join(["%s"] * len(image_ids))
    with connection.cursor() as cursor:
        query = f"SELECT id, sha256 FROM {Stimulus._meta.db_table} WHERE id IN ({places})"
        cursor.execute(query, image_ids)
        return dict(cursor.fetchall())
