import io

import numpy as np
import pandas as pd

from analysis.models import TeachingSimulation
from analysis.teaching.options import Options
from core.storage import store_array
from stimuli import features
from tests.support.admin import finish_jobs, submit

SIMULATIONS = "/admin/analysis/teachingsimulation"


def test_the_page_sets_an_adaptive_teacher_against_its_controls(admin_client, trees):
    data = {"stimulus_set": trees.pk, "learners": 3, "teachers": "random\ntracking\ntracking+yoked"}
    submit(admin_client, f"{SIMULATIONS}/add/", **data)
    finish_jobs()
    address = f"{SIMULATIONS}/{TeachingSimulation.objects.get().pk}"
    page = admin_client.get(f"{address}/change/")
    table = pd.read_csv(io.StringIO(admin_client.get(f"{address}/curves.csv").text))
    errors = table.query("learner_model == 'exemplar' and size == 10").groupby("teacher").first()
    gain = errors.expected_error["tracking"] - errors.expected_error["tracking+yoked"]
    assert page.context["compared"]["rows"][1][3].startswith(f"{gain:+.3f} [")
    assert "Minus its yoked control" in page.text


def test_a_stored_simulation_without_the_exemplar_learner_opens(admin_client, trees):
    options = Options(teachers=["alta", "random"], learners=3, max_size=4)
    # The axes are learners, spaces, learner models, cases, teachers and sizes.
    errors = np.random.default_rng(0).random((3, 2, 2, 2, 2, 4))
    simulation = TeachingSimulation.objects.create(
        features=features.get_or_save(features.find(trees, "")),
        options=options.model_dump(exclude={"learner_models"}),
        errors_sha256=store_array(errors),
        is_finished=True,
    )
    address = f"{SIMULATIONS}/{simulation.pk}"
    assert "The exemplar learner" not in admin_client.get(f"{address}/change/").text
    table = pd.read_csv(io.StringIO(admin_client.get(f"{address}/curves.csv").text))
    assert len(table) == errors[0].size
    row = table.set_index(list(table)[:5]).loc["random", "active", "random", "known", 3]
    assert np.isclose(row.expected_error, errors[:, 0, 1, 0, 1, 2].mean())
