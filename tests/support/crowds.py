"""Simulated participants over HTTP, and what the database must hold of them."""

from benchmarks.crowd import Participant
from experiments.models import Trial

from .processes import wait_until


def start_crowd(url, study, count, speed):
    crowd = [Participant(url, study.slug, number / 20, 10 * speed) for number in range(count)]
    for person in crowd:
        person.may_finish.clear()
        person.start()
    wait_until(lambda: all(person.acknowledged for person in crowd))
    for person in crowd:
        person.speed = speed
    return crowd


def acknowledged(crowd):
    return sorted(each for person in crowd for each in list(person.acknowledged.values()))


def wait_for_more(crowd):
    """Waits until the server has acknowledged another record from everyone."""
    counts = [len(person.acknowledged) for person in crowd]
    wait_until(lambda: all(len(p.acknowledged) > n for p, n in zip(crowd, counts, strict=True)), 60)


def finish(crowd):
    for person in crowd:
        person.speed = float("inf")
        person.may_finish.set()
    wait_until(lambda: not any(person.is_alive() for person in crowd), 120)
    assert {person.status for person in crowd} == {"finished"}
    tokens = [person.browser.token for person in crowd]
    stored = Trial.objects.filter(participation__token__in=tokens)
    assert sorted(stored.values_list("record_id", flat=True)) == acknowledged(crowd)
