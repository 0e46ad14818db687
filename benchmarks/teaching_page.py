"""Times the results page of a long teaching study.

Run it through benchmarks.sites. A few simulated participants take the study, and are copied.
"""

import argparse
import json
import time
from statistics import median

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from experiments import models

from .scale import multiply

CONDITIONS = ["interleaved", "interleaved+review", "tracking", "tracking+yoked"]
ORIGINALS = 8


def fill_study(people: int, teaching_trials: int) -> models.Study:
    design: dict[str, object] = {"design": "listed", "conditions": CONDITIONS, "target_class": ""}
    design |= {"teaching_trials": teaching_trials, "criterion_trials": 50, "criterion_percent": 100}
    (config := settings.HOME / "long.json").write_text(json.dumps(design))
    stimuli = models.Study.objects.get(slug="nod").current_design().stimulus_set.name
    options = ["--stimuli", stimuli, "--paradigm", "teaching", "--config", config]
    call_command("create_study", "long", *options)
    call_command("simulate_participants", "long", "--count", ORIGINALS)
    multiply(people, ORIGINALS)
    return models.Study.objects.get(slug="long")


def time_page(study: models.Study) -> None:
    owner, _ = User.objects.get_or_create(username="owner", is_staff=True, is_superuser=True)
    client, times_s = Client(headers={"Host": "localhost"}), []
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    url = reverse("admin:analysis_teaching_results", args=[study.pk])
    for _ in range(3):
        started_s = time.process_time()
        response = client.get(url, {"mode": "simulated"})
        times_s.append(time.process_time() - started_s)
        assert response.status_code == 200
    print(
        f"{study.participations.count()} people, {models.Trial.objects.count():,} trials and "
        f"{models.Event.objects.count():,} events: {median(times_s):.1f} s of processor time, "
        f"{len(response.content) / 1000:,.0f} kB"
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=200)
    parser.add_argument("--teaching-trials", type=int, default=400)
    given = parser.parse_args(arguments)
    time_page(fill_study(given.participants, given.teaching_trials))
