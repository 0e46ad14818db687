"""The product's settings, in a throwaway home."""

import atexit
import os
import shutil
import tempfile

from tests.support.processes import free_port

os.environ["PSYCHLAB_HOME"] = tempfile.mkdtemp(prefix="psychlab-tests-")
atexit.register(shutil.rmtree, os.environ["PSYCHLAB_HOME"], ignore_errors=True)
# No test may reach a real service with a developer's own credentials.
SERVICES = "DATABASE_ REDIS_ PSYCHLAB_URL PSYCHLAB_S3_ PROLIFIC_ AWS_ MTURK_ SONA_"
for name in list(os.environ):
    if name.startswith(tuple(SERVICES.split())):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
if os.environ.get("TEST_DATABASE") == "postgresql":
    # The `postgresql` fixture starts this server.
    os.environ["DATABASE_URL"] = f"postgres://test@127.0.0.1:{free_port()}/psychlab"
# The tests keep every core busy, and a library's threads would spin as they waited for one.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LP_NUM_THREADS"], "1")
# Playwright runs an event loop, which Django would otherwise take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

from psychlab.settings import *  # noqa: E402, F403
from psychlab.settings import DATABASES, JOB_KINDS  # noqa: E402

# Tests use the site's own database, so that a server or command that they start shares it.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
JOB_KINDS |= {
    "count": ("tests.support.job_kinds.count", "default"),
    "repeat": ("tests.support.job_kinds.repeat", "default"),
    "count_in_parts": ("tests.support.job_kinds.count_in_parts", "default"),
}
# Without this, each test client would list every static file.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
