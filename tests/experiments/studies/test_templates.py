import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.models import Study
from experiments.paradigms.common.material import Image, Material
from experiments.paradigms.teaching.conditions import list_conditions
from experiments.paradigms.teaching.split import split_images
from experiments.studies import study_templates
from tests.support.admin import STUDIES, finish_jobs
from tests.support.api import Visitor

NEW_TEMPLATES = ["blocked-or-interleaved", "adaptive-teaching"]


def photographs(*sizes):
    names = [(f"c{label:02}", n) for label, size in enumerate(sizes) for n in range(size)]
    return Material([Image(f"{c}/{n}", 0, c, f"{c}/{n}", "either", "") for c, n in names])


def shepard():
    parts = {str(values): values for values in itertools.product([0, 1], repeat=3)}
    images = [Image(name, 0, "AB"[each[0]], name, "training", "") for name, each in parts.items()]
    return Material(images, parts=parts)


def start(name, material, **chosen):
    return study_templates.find(name).template.start(material, chosen)


@pytest.mark.parametrize("name", NEW_TEMPLATES)
def test_a_template_in_the_admin_gives_a_study_that_can_be_taken(trees, admin_client, name):
    form = {"title": "New", "slug": "new", "paradigm_name": name, "stimulus_set": trees.pk}
    assert "The images allow only" in admin_client.post(f"{STUDIES}/add/", form, follow=True).text
    finish_jobs()
    study = Study.objects.get()
    admin_client.post(f"{STUDIES}/{study.pk}/state/", {"state": "open"})
    Visitor(study).enrol().complete()
    assert (study.paradigm_name, study.live.get().status) == ("teaching", "finished")


@pytest.mark.parametrize("text", ["Blocked or interleaved?", "BLOCKED_OR_INTERLEAVED", "blocked"])
def test_a_template_is_found_by_its_name_or_title(text):
    assert study_templates.find(text) == study_templates.by_name()["blocked-or-interleaved"]


def test_twelve_large_classes_get_the_whole_design():
    settings, texts, note = start("blocked", photographs(*[40] * 12))
    assert (settings.teaching_trials, settings.study_trials) == (72, 72)
    assert (settings.test_trials, settings.old_test_trials, note) == (48, 24, "")
    assert "between blocked and interleaved" in settings.primary_outcome
    assert "one category at a time" in texts.debrief
    settings, texts, _ = start("adaptive", photographs(*[40] * 12))
    assert settings.conditions == ["interleaved", "tracking", "tracking+yoked"]
    assert "within yoked pairs" in settings.primary_outcome
    assert "adapts to you" in texts.debrief


def test_a_template_follows_what_was_chosen():
    settings = start("blocked", photographs(40, 40), teaching_trials=20, test_trials=36).settings
    assert (settings.study_trials, settings.test_share) == (20, 0.5)
    assert start("blocked", photographs(40, 40), study_trials=0).settings.teaching_image_ms is None


@given(st.sampled_from(NEW_TEMPLATES), st.lists(st.integers(4, 50), min_size=2, max_size=24))
def test_any_set_gets_a_balanced_design_that_runs_without_repeats(name, sizes):
    material = photographs(*sizes)
    settings, count = start(name, material).settings, min(len(sizes), 20)
    assert list_conditions(settings, material) == settings.conditions
    assert settings.teaching_trials % count == settings.test_trials % count == 0
    taught = [image.class_name for image in split_images(settings, material).teachable]
    assert min(map(taught.count, taught)) >= settings.teaching_trials // count


def test_a_shepard_set_starts_from_the_classic_design():
    settings = start("teaching", shepard()).settings
    assert list_conditions(settings, shepard()) == ["random"]
    assert (settings.target_class, settings.test_share, settings.test_trials) == ("", 0, 0)
    assert (settings.teaching_trials, settings.block_trials) == (400, 16)
    assert settings.criterion == (32, 32)
    assert settings.primary_outcome.startswith("Trials to criterion")


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        ("blocked", {}),
        ("teaching", {"teaching_trials": 16}),
        ("teaching", {"conditions": ["blocked", "interleaved"]}),
    ],
)
def test_a_shepard_set_gets_no_criterion_where_none_could_work(name, chosen):
    settings = start(name, shepard(), **chosen).settings
    assert list_conditions(settings, shepard())
    assert settings.criterion is None


@pytest.mark.parametrize("name", ["curriculum", "adaptive"])
def test_a_template_that_needs_new_images_refuses_a_shepard_set(name):
    with pytest.raises(ValueError, match="only the eight that are taught"):
        start(name, shepard())
