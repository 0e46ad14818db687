"""The folder that holds a site's state: its database, images and secret key."""

import os
import secrets
from pathlib import Path

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def open_home() -> Path:
    checkout = Path(__file__).resolve().parent.parent
    in_checkout = (checkout / "manage.py").exists()
    default = checkout / "var" if in_checkout else platformdirs.user_data_path("psychlab")
    home = Path(os.environ.get("PSYCHLAB_HOME") or default).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"PSYCHLAB_HOME is not a usable folder: {error}") from error
    return home


def stored_secret(path: Path, random_bytes: int) -> str:
    """Read the secret in `path`. On first use, generate it in a file that only we can read."""
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(random_bytes))
        return path.read_text().strip()
