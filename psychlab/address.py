"""Checks PSYCHLAB_URL, and spells it as browsers do in their Origin header."""

import re

from django.core.exceptions import ImproperlyConfigured

DEFAULT_PORTS = {"http": 80, "https": 443}
ADDRESS = re.compile(r"(https?)://([a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::(\d+))?/*")


def normalise_url(given: str) -> str:
    """Remove any capitals, final slash and default port. An empty address stays empty."""
    if not given.strip():
        return ""
    found = ADDRESS.fullmatch(given.strip().lower())
    if not found or not 0 < (port := int(found[3] or DEFAULT_PORTS[found[1]])) < 2**16:
        raise ImproperlyConfigured(
            f"PSYCHLAB_URL is {given!r}. It must be like https://lab.example.org, with nothing "
            "after the name but a port. Write a name that is not ASCII in its xn-- form."
        )
    return f"{found[1]}://{found[2]}" + ("" if port == DEFAULT_PORTS[found[1]] else f":{port}")
