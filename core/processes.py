"""Starts functions in new processes, which load Django for themselves.

They are spawned, since a fork can crash on macOS once its parent has used the network or threads.
"""

import gc
import multiprocessing
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import django

CONTEXT = multiprocessing.get_context("spawn")


def after_setup(function: Callable[..., object], *arguments: Any) -> Callable[[], None]:
    """Make a process's target, which stays pickled until Django is ready as it may use models."""
    return partial(_set_up_and_call, pickle.dumps(partial(function, *arguments)))


def load_django() -> None:
    # Imported objects last as long as the process, so the garbage collector need not scan them.
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _set_up_and_call(pickled: bytes) -> None:
    load_django()
    pickle.loads(pickled)()
