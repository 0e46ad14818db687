"""Password guessing is slowed down, and the account's owner can still log in."""

from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from psychlab import logins

pytestmark = pytest.mark.usefixtures("admin_user")


def log_in(password, address="192.0.2.1", client=None, username="admin"):
    client = client or Client()
    form = {"username": username, "password": password}
    return client.post("/admin/login/", form, REMOTE_ADDR=address)


def wait(seconds):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(seconds=seconds))


def guess_until_the_longest_wait():
    """Return each wait, in seconds, that the guesser is told of."""
    waits = []
    while logins.LONGEST_WAIT_S not in waits:
        wait(waits[-1] if waits else 0)
        if (response := log_in("wrong")).status_code == 429:
            waits.append(int(response["Retry-After"]))
    return waits


def test_a_guesser_waits_ever_longer_and_learns_nothing_meanwhile():
    assert guess_until_the_longest_wait() == [2, 4, 8, 16, 32, 64, 128, 256, 512, 900]
    for username in ("admin", " \N{FULLWIDTH LATIN SMALL LETTER A}dmin"):
        assert "Wait 15 minutes" in log_in("password", username=username).text
    [attempt] = AccessAttempt.objects.all()
    assert attempt.failures_since_start == 14
    assert ("192.0.2.1" in str(vars(attempt)), "wrong" in attempt.post_data) == (False, False)
    wait(900)
    assert log_in("password").status_code == 302


def test_the_owner_gets_in_from_another_address_or_a_browser_that_has_been_here():
    known = Client()
    log_in("password", client=known)
    known.post("/admin/logout/")
    guess_until_the_longest_wait()
    assert log_in("password", "198.51.100.7").status_code == 302
    assert log_in("password", client=known).status_code == 302
    assert log_in("password").status_code == 429


def test_one_account_s_browser_is_a_stranger_to_another_account(django_user_model):
    django_user_model.objects.create_user("insider", password="password", is_staff=True)
    log_in("password", client=(insider := Client()), username="insider")
    insider.post("/admin/logout/")
    guess_until_the_longest_wait()
    assert log_in("password", client=insider).status_code == 429


def test_guesses_from_many_addresses_get_one_try_each(monkeypatch):
    monkeypatch.setattr(logins, "WIDESPREAD_FAILURES", 3)
    for number in range(3):
        log_in("wrong", f"2001:db8:{number}::1")
    assert log_in("password", "2001:db8:2::2").status_code == 429
    assert log_in("password", "198.51.100.7").status_code == 302
