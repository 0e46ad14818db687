"""Visual question answering, from Blender to a report."""

import io

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from analysis.models import CurriculumSimulation
from analysis.reports import machines
from stimuli.backbones.network import Network
from stimuli.models import QuestionSet
from stimuli.questions import inputs, scenes
from tests.support.admin import finish_jobs, submit

SIMULATIONS = "/admin/analysis/curriculumsimulation"


@pytest.mark.slow
def test_a_learner_uses_the_scenes_and_the_admin_gives_what_the_command_gives(
    transactional_db, admin_client, tmp_path, monkeypatch
):
    call_command("render_questions", "solids", "--scenes", scenes.MIN_SCENES)
    solids, learners = QuestionSet.objects.get(), "vanilla joint:epochs=5"
    options = {"sample": 2, "seeds": 1, "learners": [learners], "stdout": (said := io.StringIO())}
    call_command("simulate_curricula", questions="solids", output=tmp_path / "out.csv", **options)
    table = pd.read_csv(tmp_path / "out.csv")
    assert set(table.curriculum[0].split(">")) == {"exists", "count", "colour", "larger", "left"}
    assert set(table["head"]) == {"mlp"}
    assert "Final accuracy by kind" in said.getvalue()
    joint = table.query("task == 5 and source != 'vanilla'").iloc[0]
    assert joint.chance == pytest.approx((1 / 2 + 1 / 4 + 1 / 4 + 1 / 2 + 0.29) / 5, abs=0.01)
    assert joint.accuracy_seen > joint.chance + 0.15

    monkeypatch.delattr(Network, "extract_earlier_features")
    form = {"question_set": solids.pk, "sample": 2, "seeds": 1, "learners": learners}
    run = submit(admin_client, f"{SIMULATIONS}/add/", **form).context["object"]
    solids.delete()
    finish_jobs()
    page = f"{SIMULATIONS}/{run.pk}"
    assert "question set solids" in admin_client.get(f"{page}/change/").text
    assert pd.read_csv(io.BytesIO(admin_client.get(f"{page}/table/").getvalue())).equals(table)
    assert "question set solids" in machines.read(CurriculumSimulation.objects.last()).method


def test_an_unfinished_set_and_someone_elses_are_not_offered(colleague, client, tmp_path):
    QuestionSet.objects.create(name="begun", owner=colleague)
    QuestionSet.objects.create(name="theirs", questions_sha256="0" * 64)
    assert not client.get(f"{SIMULATIONS}/add/").context["form"].fields["question_set"].queryset
    with pytest.raises(CommandError, match=r"no finished question set 'begun'.* are: theirs"):
        call_command("simulate_curricula", questions="begun", output=tmp_path / "out.csv")


def test_the_tests_scenes_have_no_part_in_the_principal_components():
    features = np.random.default_rng(0).normal(size=(200, scenes.PLACES * 40))
    is_test = scenes.is_test(np.arange(200))
    reduced = inputs.reduce_cells(features)
    features[is_test] *= 9
    assert inputs.reduce_cells(features)[~is_test] == pytest.approx(reduced[~is_test], abs=1e-6)
    assert reduced[~is_test].std() == pytest.approx(1, abs=0.01)
