"""The product's settings, in a throwaway home."""

import atexit
import os
import shutil
import tempfile

os.environ["PSYCHLAB_HOME"] = tempfile.mkdtemp(prefix="psychlab-tests-")
atexit.register(shutil.rmtree, os.environ["PSYCHLAB_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "REDIS_URL", "PSYCHLAB_URL"):
    os.environ.pop(name, None)
# No test may reach a real recruiter with a developer's own credentials.
for name in list(os.environ):
    if name.startswith(("PROLIFIC_", "AWS_", "MTURK_", "SONA_")):
        del os.environ[name]
# Playwright runs an event loop, which Django would otherwise take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

from psychlab.settings import *  # noqa: E402, F403
from psychlab.settings import DATABASES, JOB_KINDS  # noqa: E402

# The home's own file, so that a server or command started by a test shares it.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
JOB_KINDS |= {
    "count": ("tests.support.job_kinds.count", "default"),
    "repeat": ("tests.support.job_kinds.repeat", "default"),
    "count_in_parts": ("tests.support.job_kinds.count_in_parts", "default"),
}
PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
