import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import Image, ImageOps

from core.storage import images
from experiments.participation.simulation import Simulator
from experiments.study_files import reading, writing
from stimuli import giveaways, rendering
from stimuli.blender import process
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import StimulusSet
from tests.support.admin import finish_jobs
from tests.support.material import add_class_features, encoded
from tests.support.studies import create_study

ADD = "/admin/stimuli/stimulusset/add/"
FORM = {"name": "ours", "preset": "nod", "seed": 0, "height_px": 480, "width_px": 640}


@pytest.fixture
def made(transactional_db, monkeypatch):
    """The function makes a set without Blender. Its images are all plain grey."""

    def made(**options):
        def render(batches, *size):
            for _ in (view for _, views in batches for view in views):
                yield encoded(Image.new("L", (8, 6), 100), "WEBP", lossless=True)

        monkeypatch.setattr(process, "render", render)
        rendering.start(rendering.create_set("ours", Recipe(**options), None))
        finish_jobs()
        return StimulusSet.objects.get()

    return made


def test_a_shepard_set_s_parts_survive_a_study_file(made):
    stimulus_set = made(structure="shepard-2")
    parts = stimulus_set.exchangeable_parts()
    assert len(set(parts.values())) == stimulus_set.stimuli.count() == 8
    for each in stimulus_set.examples():
        first, second, _ = parts[each.instance]
        assert each.class_name == "AB"[first ^ second]

    add_class_features(stimulus_set)
    settings = {"design": "listed", "conditions": ["random"], "test_share": 0, "test_trials": 0}
    writing.write(
        create_study(stimulus_set, settings, paradigm_name="teaching"), file := io.BytesIO(), ""
    )
    assert reading.read(file).current_design().stimulus_set.exchangeable_parts() == parts


def test_a_set_to_order_runs_in_a_curriculum_study(made):
    stimulus_set = made(structure="resemblance", families=3, instances=4)
    assert stimulus_set.exchangeable_parts() == {}
    study = create_study(stimulus_set, {"task_sizes": [2, 1]})
    assert Simulator(study, seed=0).take_part()
    assert study.participations.get().trials.filter(kind="test").count() == 50


@pytest.mark.parametrize(("gap", "is_given_away"), [(1, False), (3, True)])
def test_only_a_clear_difference_is_a_give_away(made, gap, is_given_away):
    stimulus_set = made(structure="one-appendage", instances=6)
    brighter = images.store(encoded(Image.new("L", (8, 6), 100 + gap), "WEBP", lossless=True))
    stimulus_set.stimuli.filter(class_name="B").update(sha256=brighter)
    result = giveaways.check(stimulus_set)
    assert result.scores["brightness"].accuracy > 0.8
    assert bool(result.warnings) == is_given_away
    assert ("leave a trace in brightness" in result.summary) != is_given_away


@pytest.mark.slow
def test_blender_changes_one_part_at_a_time_and_a_real_give_away_is_found(transactional_db, capsys):
    call_command("render_stimuli", "one", structure="shepard-1", width_px=160, height_px=120)
    assert "None of these cues was found" in capsys.readouterr().out
    stimulus_set = StimulusSet.objects.get()
    drawn = {
        e.instance: Image.open(io.BytesIO(images.read(e.sha256))) for e in stimulus_set.examples()
    }
    # The three parts are on the left, at the top and on the right.
    for name, centre in {"shj_211": (42, 60), "shj_121": (80, 24), "shj_112": (118, 60)}.items():
        change = np.abs(np.asarray(drawn[name], int) - np.asarray(drawn["shj_111"], int))
        changed = np.argwhere(change.max(axis=2) > 40)[:, ::-1]
        assert len(changed) > 80
        assert np.abs(changed - centre).max() < 28

    for each in stimulus_set.stimuli.filter(class_name="B"):
        smaller = ImageOps.expand(drawn[each.instance], (12, 9), "grey").resize((160, 120))
        each.sha256 = images.store(encoded(smaller, "WEBP"))
        each.save()
    stimulus_set.cue_check = None
    assert "Outline alone gives away A, B" in giveaways.check(stimulus_set).summary


def test_the_form_orders_a_set_whose_page_says_what_decides(admin_client):
    options = FORM | {"structure": "one-appendage", "families": 3, "instances": "", "likeness": ""}
    estimate = admin_client.get("/admin/stimuli/stimulusset/estimate/", options).json()
    assert "3 families of 9 instances make 684 images" in estimate["text"]
    assert "appendage decides: A has the" in admin_client.post(ADD, options, follow=True).text
    assert StimulusSet.objects.get().recipe["instances"] == 9


def test_the_untouched_form_orders_nod(admin_client):
    admin_client.post(ADD, FORM | {"structure": "nod", "families": "", "likeness": ""})
    assert StimulusSet.objects.get().recipe == Recipe().model_dump()


def test_the_form_and_its_estimate_name_the_cause_of_a_refusal(admin_client):
    options = FORM | {"structure": "resemblance", "instances": 5}
    estimate = admin_client.get("/admin/stimuli/stimulusset/estimate/", options).json()
    assert estimate["is_refused"]
    assert "multiple of 4" in estimate["text"]
    assert estimate["text"] in admin_client.post(ADD, options).text
    assert not StimulusSet.objects.exists()


def test_meshes_take_no_structure(db, tmp_path):
    with pytest.raises(CommandError, match="are for Fribbles"):
        call_command("render_stimuli", "own", meshes=tmp_path, families=3)
