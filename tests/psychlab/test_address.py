import pytest
from django.core.exceptions import ImproperlyConfigured

from psychlab.address import normalise_url


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("HTTPS://Lab.Example.org/ ", "https://lab.example.org"),
        ("https://lab.example.org:443/", "https://lab.example.org"),
        ("https://lab.example.org:8443", "https://lab.example.org:8443"),
        ("http://[::1]:443", "http://[::1]:443"),
        ("", ""),
    ],
)
def test_an_address_is_spelled_as_a_browser_sends_it(given, expected):
    assert normalise_url(given) == expected


@pytest.mark.parametrize(
    "given",
    ["lab.example.org", "https://example.org/lab", "https://example.org:99999", "https://ü.org"],
)
def test_an_address_that_cannot_be_served_is_refused(given):
    with pytest.raises(ImproperlyConfigured, match="must be like https://"):
        normalise_url(given)
