"""Simulated crowds who take whatever places a growing listing offers."""

from experiments.models import Listing, Study

from .paying import STORED_PAY, complete, run_jobs, visitor_at
from .studies import THREE_CONDITIONS, create_study


def staged_study(stimulus_set, stage_size=3, slug="staged"):
    """It has four stages of this size, and then a confirmation of four people."""
    sizes = {"participants": 4 * stage_size + 4, "confirmation_participants": 4}
    settings = THREE_CONDITIONS | {"allocation": "staged", **sizes}
    return paid(create_study(stimulus_set, settings, slug=slug))


def paid(study):
    Study.objects.filter(pk=study.pk).update(**STORED_PAY | {"budget_cents": 20_000})
    study.refresh_from_db()
    return study


class Person:
    def __init__(self, researcher, submission, url):
        self.fake, self.submission = researcher.fake, submission
        self.visitor = visitor_at(researcher.study, url)

    def finish(self):
        self.fake.hand_in(self.submission, complete(self.visitor)["code"])


def listing_of(researcher, name=None):
    named = {"recruitment__study": researcher.study, "recruitment__name": name or researcher.name}
    return Listing.objects.get(**named)


def offer(researcher, name=None):
    """Return the places that the recruiter has in all, and those that are free to take now."""
    remote_id = listing_of(researcher, name).remote_id
    return researcher.fake.places(remote_id), researcher.fake.on_offer(remote_id)


def accept_all(researcher, name=None):
    taken = researcher.fake.rush(listing_of(researcher, name).remote_id)
    return [Person(researcher, *each) for each in taken]


def begin_all(researcher, name=None):
    """Everyone who takes a place begins. The test fails if the study turns one of them away."""
    for person in (crowd := accept_all(researcher, name)):
        person.visitor.enrol()
    run_jobs()
    return crowd


def finish_all(crowd):
    for person in crowd:
        person.finish()
    run_jobs()
    return crowd
