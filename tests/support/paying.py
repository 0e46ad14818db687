"""Helpers that recruit and pay through the admin, and send simulated participants."""

import csv
import dataclasses
import io
from datetime import timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from bs4 import BeautifulSoup
from django.db.models import F
from django.utils import timezone

from experiments.models import Listing, Payment, Recruitment, Study
from experiments.payments import decisions, listings, overview
from jobs.models import Job

from .admin import STUDIES, finish_jobs
from .api import Visitor

SITE = "https://lab.example.org"
PAY = {
    "currency": "usd",
    "base_pay_cents": "3.00",
    "max_bonus_cents": "1.50",
    "bonus_from_percent": 50,
    "bonus_full_percent": 100,
    "budget_cents": "100",
}
STORED_PAY = PAY | {
    "currency": "USD",
    "base_pay_cents": 300,
    "max_bonus_cents": 150,
    "budget_cents": 10_000,
}
OFFER = {"title": "Shapes", "description": "Look at shapes.", "minutes": 10, "places": 4}


def soup(response):
    return BeautifulSoup(getattr(response, "text", response), "html.parser")


def words(response):
    return " ".join(soup(response).get_text(" ").split())


def visitor_at(study, url, **link):
    url = urlsplit(url)
    parameters = dict(parse_qsl(url.query))
    return Visitor(study, recruitment=url.path.split("/")[3], parameters=parameters, **link)


def confirm(client, response):
    """If the response asks for confirmation, give it."""
    if not (button := soup(response).select_one("[name=confirmed]")):
        return response
    fields = {each["name"]: each["value"] for each in button.parent.select("input, button")}
    return client.post(response.request["PATH_INFO"], fields, follow=True)


def complete(visitor, wrong=0):
    """Finish the study, answering the first `wrong` test trials wrongly."""
    trials, records = visitor.participation.plan.trials, visitor.script()
    for record in records:
        if record["kind"] == "trial" and (trial := trials[record["trial_index"]]).kind == "test":
            others = [label for label in trial.choices if label != trial.true_label]
            record["response"] = others[0] if wrong > 0 else trial.true_label
            wrong -= 1
    visitor.send_all(records)
    return visitor.finish()


def run_jobs(minutes_later=0):
    """Run one round of every job, as if this many minutes had passed."""
    Payment.objects.update(changed_at=F("changed_at") - timedelta(minutes=minutes_later))
    Job.objects.filter(state="queued").update(due_at=timezone.now())
    finish_jobs()
    assert list(Job.objects.filter(state="failed").values_list("traceback", flat=True)) == []


class Researcher:
    def __init__(self, client, study, fake=None):
        self.client, self.study, self.fake = client, study, fake
        self.name = type(fake).__name__.lower()

    def get(self, path, **query):
        return self.client.get(f"{STUDIES}/{self.study.pk}/{path}/", query, follow=True)

    def post(self, path, follow=True, confirms=True, **data):
        response = self.client.post(f"{STUDIES}/{self.study.pk}/{path}/", data, follow=follow)
        return confirm(self.client, response) if confirms else response

    def set_pay(self, **changes):
        response = self.post("pay", **PAY | changes)
        self.study.refresh_from_db()
        return response

    def add(self, recruiter, name=None, follow=True, **settings):
        form = self.get(f"add-recruitment/{recruiter}").context["form"]
        data = {field.name: field.value() for field in form if field.value()}
        data |= {f"setting_{key}": value for key, value in settings.items()}
        return self.post(
            f"add-recruitment/{recruiter}", follow, **data | {"name": name or recruiter}
        )

    def quote(self, name=None, **changes):
        return self.post(f"recruitments/{name or self.name}/publish", **OFFER | changes)

    def publish(self, name=None, settings=None, places=OFFER["places"]):
        """Publish without the admin's pages, which take longer than most tests do."""
        name = name or self.name
        if settings:
            self.add(self.name, name, follow=False, **self.fake.settings | settings)
        defaults = {"recruiter": self.name, "settings": self.fake.settings}
        study = Study.objects.get(pk=self.study.pk)
        recruitment, _ = Recruitment.objects.get_or_create(defaults, study=study, name=name)
        terms, quote = listings.quote(recruitment, places)
        listing = Listing(
            **{field: OFFER[field] for field in ("title", "description", "minutes")},
            recruitment=recruitment,
            wanted_places=places,
            stored_terms=dataclasses.asdict(terms),
            is_sandbox=quote.is_sandbox,
        )
        listings.publish(listing, study.currency, "admin")
        run_jobs()

    def publish_in_admin(self, name=None, **changes):
        name = name or self.name
        if not self.study.recruitments.filter(name=name).exists():
            self.add(self.name, name, follow=False, **self.fake.settings)
        signed = self.quote(name, **changes).context["signed"]
        response = self.post(f"recruitments/{name}/publish", offer=signed)
        run_jobs()
        return response

    def act(self, action):
        response = self.post(f"recruitments/{self.name}", action=action)
        run_jobs()
        return response

    def take_part(self, wrong=0, person=None, minutes=10):
        submission, url = self.fake.accept(person)
        outcome = complete(visitor_at(self.study, url).enrol(), wrong)
        self.fake.hand_in(submission, outcome["code"], minutes)
        return submission

    def sections(self):
        found = self.get("payments").context["sections"]
        return {each["name"]: [str(row.claim) for row in each["rows"]] for each in found}

    def review(self, section="owed"):
        boxes = soup(self.get("payments")).select(f"#{section} [name=payments]")
        return self.post("payments", payments=[box["value"] for box in boxes])

    def pay(self):
        """Confirm the section "owed" without the admin's pages, to save time."""
        claim_ids = overview.by_section(self.study)["owed"].claim_ids
        rows = overview.rows(self.study, {"owed": claim_ids})["owed"]
        owed = [each for row in rows for each in row.payments]
        seen = [(each.pk, each.revision, decisions.route_for(each)) for each in owed]
        assert seen
        decisions.confirm(self.study, seen, "admin")

    def pay_in_admin(self, section="owed"):
        return self.post("payments", seen=self.review(section).context["seen"])

    def decide(self, payment, action):
        named = {"payment": payment.pk, "revision": payment.revision}
        return self.post(f"payments/{payment.claim_id}", action=action, **named)

    def ledger(self):
        return list(csv.DictReader(io.StringIO(self.get("payments/ledger").text)))

    def spent(self):
        return str(sum(Decimal(row["spent"]) for row in self.ledger()))
