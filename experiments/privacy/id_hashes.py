"""Keyed hashes of recruiters' ids, which recognise a person after the id itself is deleted."""

from django.utils.crypto import salted_hmac

from experiments import recruiters


def hash_person(recruiter: str, person_id: str) -> str:
    return hash_as_spelt(recruiter, recruiters.load(recruiter).normalise_id(person_id))


def hash_as_spelt(recruiter: str, person_id: str) -> str:
    person = f"{recruiter} {person_id}"
    # Stored hashes depend on this salt, so it must never change.
    return salted_hmac("experiments.arrivals.person", person, algorithm="sha256").hexdigest()
