"""After an upgrade no old number is served as new, and what was stored keeps what made it."""

import importlib
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from django.apps import apps
from PIL import Image

from analysis.continual import orders, sources
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.engine import Engine
from analysis.continual.learners import Terms
from analysis.continual.learners.vanilla import Vanilla
from analysis.continual.options import SimulationOptions
from analysis.models import TeachingSimulation
from analysis.reports import machines
from analysis.sweeps import class_features, designer_runs, example_sets, simulations
from analysis.teaching import curves, simulation_job
from analysis.teaching.options import Options
from core import code_versions
from experiments.study_files import reading, writing
from experiments.teachers import selection
from jobs import lifecycle, running
from jobs.models import Job
from stimuli import features, rendering
from stimuli.blender import process
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import FeatureSet
from tests.support.admin import finish_jobs
from tests.support.material import boxes
from tests.support.studies import redesign, teaching_study
from tests.support.vectors import overlapping

pytestmark = pytest.mark.django_db(transaction=True)
DATA = overlapping()
NETWORK, VANILLA = "stimuli/backbones/network.py", "analysis/continual/learners/vanilla.py"


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    ignored = shutil.ignore_patterns("__pycache__", "static", "templates")
    for package in code_versions.PACKAGES:
        shutil.copytree(code_versions.ROOT / package, root / package, ignore=ignored)
    return root


@pytest.fixture
def upgrade(source_copy, monkeypatch):
    """The function edits a copy of the source. A test then patches in what the new code does."""
    monkeypatch.setattr(code_versions, "ROOT", source_copy)
    originals = {}

    def upgrade(name, text="CORRECTED = True"):
        path = source_copy / name
        originals.setdefault(path, before := path.read_bytes())
        path.write_bytes(before + f"\n{text}\n".encode())
        code_versions.version_of.cache_clear()

    yield upgrade
    for path, content in originals.items():
        path.write_bytes(content)
    code_versions.version_of.cache_clear()


@pytest.fixture
def network(monkeypatch):
    """This stands in for a backbone. Its features are noise around its `level`."""

    class Network:
        level, image_count = 0, 0

        def extract_features(self, images):
            self.image_count += len(images)
            rng = np.random.default_rng(self.image_count)
            return rng.normal(self.level, 1, (len(images), 80)).astype(np.float32), None

    made = Network()
    monkeypatch.setattr(features, "load_network", lambda *arguments, **options: made)
    return made


def uploaded():
    sides = (dict(zip(DATA.classes, side, strict=True)) for side in (DATA.train, DATA.test))
    return example_sets.FeatureFile("ours.npz", *sides)


def simulate(**options):
    return simulations.plan(uploaded(), SimulationOptions(seeds=1, **options)).start(None)


def table_of(run, module=simulations):
    finish_jobs()
    run.refresh_from_db()
    return pd.read_csv(io.StringIO("".join(module.table(run))))


def test_the_features_source_is_pinned():
    for modules, (pinned, _) in code_versions.PINNED.items():
        digest = code_versions.digest(*modules)
        assert digest == pinned, (
            f"The source of {modules[0]} has changed, so users would compute its results again. "
            f"Put 0x{digest:012X} in code_versions.PINNED, and raise its version if values could "
            "differ."
        )


def test_a_version_follows_the_code_that_is_used_and_not_its_comments(upgrade):
    first = simulations.engine_version()
    upgrade(VANILLA, '# A remark.\n"""Another,\non two lines."""')
    upgrade(NETWORK)
    assert simulations.engine_version() == first
    seen = {first}
    for path in ("learners/ewc.py", "draws.py"):
        upgrade(f"analysis/continual/{path}")
        seen.add(simulations.engine_version())
    assert len(seen) == 3


def test_a_corrected_learner_is_simulated_again_even_in_a_sweep_under_way(upgrade, monkeypatch):
    monkeypatch.setattr(orders, "MIN_CHUNK_CURRICULA", 6)
    finished, under_way = simulate(head="linear"), simulate(head="linear", seed=1)
    running.run(under_way.job_id)
    running.run(under_way.job.parts.first().pk)
    lifecycle.cancel(under_way.job)
    old = table_of(finished)
    assert old.groupby("curriculum").accuracy_first.nunique().max() > 1

    upgrade(VANILLA)
    # This learner learns nothing, so its accuracy on the first task never moves.
    monkeypatch.setattr(Vanilla, "terms", lambda self, count: Terms(new_weight=0))
    lifecycle.retry(under_way.job)
    for run in (simulate(head="linear"), under_way):
        assert set(table_of(run).groupby("curriculum").accuracy_first.nunique()) == {1}
    assert table_of(finished).equals(old)


def test_a_data_sets_features_are_extracted_again_only_when_their_own_code_changes(
    upgrade, network
):
    def extract():
        pictures = [np.zeros((3, 8, 8), np.uint8)]
        return class_features.extract_features(
            class_features.Backbone("eyes"), pictures, lambda *_: None
        )

    first = extract()
    upgrade(VANILLA)
    assert (extract(), network.image_count) == (first, 3)
    upgrade(NETWORK)
    assert extract() != first


def test_a_study_keeps_its_teaching_sets_and_a_new_one_gets_the_corrected_teacher(
    upgrade, trees, monkeypatch
):
    def sets_of(design):
        return design.preparation.content["sets"]["strict"]

    study = teaching_study(trees, "strict", teaching_sets=1)
    first = study.current_design()
    writing.write(study, file := io.BytesIO(), "")
    upgrade("experiments/teachers/strict.py")
    monkeypatch.setattr(selection, "select", lambda *arguments: ([3, 2, 1, 0], None))

    assert redesign(study) == first
    assert redesign(study, texts={"question": "Which?"}).preparation == first.preparation
    new = teaching_study(trees, "strict", slug="new", teaching_sets=1).current_design()
    assert sets_of(new) != sets_of(first)

    imported = reading.read(file)
    assert sets_of(redesign(imported, texts={"question": "Which?"})) == sets_of(first)
    beside = teaching_study(
        imported.current_design().stimulus_set, "strict", slug="beside", teaching_sets=1
    )
    assert sets_of(beside.current_design()) == sets_of(new)


def test_a_sets_features_are_extracted_again_for_new_work_and_never_mixed(upgrade, network, trees):
    def levels(feature_set):
        return set(features.vectors(feature_set).mean(axis=1).round(-2))

    trees.feature_sets.all().delete()
    study = teaching_study(trees, "strict", teaching_sets=1)
    old = features.find(trees, "")
    half_done = features.get_or_create(trees, "eyes")
    FeatureSet.objects.filter(pk=half_done.pk).update(chunks=old.chunks)
    features.start(half_done)
    upgrade(NETWORK)
    network.level = 100

    finish_jobs()
    assert levels(FeatureSet.objects.get(pk=half_done.pk)) == {100}
    new = teaching_study(trees, "strict", slug="new", teaching_sets=1)
    assert levels(new.current_design().preparation.features) == {100}
    assert redesign(study, texts={"question": "Which?"}).preparation.features == old
    writing.write(study, file := io.BytesIO(), "")
    imported = reading.read(file).current_design()
    assert (imported.is_ready, levels(imported.preparation.features)) == (True, {0})


def test_a_teaching_simulation_does_not_resume_from_another_versions_learners(
    upgrade, trees, monkeypatch
):
    def stopping_after_one(examples, options, number, entropies):
        if number:
            raise running.JobStoppedError
        return np.zeros(1)

    simulation = simulation_job.start(features.find(trees, ""), Options(learners=2), None)
    monkeypatch.setattr(simulation_job, "SAVE_EVERY_S", -1)
    monkeypatch.setattr(curves, "simulate_learner", stopping_after_one)
    running.run(simulation.job_id)
    assert TeachingSimulation.objects.get().errors_sha256

    upgrade("experiments/teachers/learners.py")
    monkeypatch.setattr(curves, "simulate_learner", lambda *arguments: np.ones(1))
    running.run(simulation.job_id)
    errors = simulation_job.load_array(TeachingSimulation.objects.get().errors_sha256)
    assert errors.tolist() == [[1], [1]]


def test_a_render_does_not_resume_from_another_versions_images(upgrade, tmp_path, monkeypatch):
    def draws(colour):
        Image.new("RGB", (8, 6), colour).save(packed := io.BytesIO(), "WEBP")
        monkeypatch.setattr(process, "render", lambda *_: (packed.getvalue() for _ in range(999)))

    monkeypatch.setattr(rendering, "MIN_VIEWS_PER_CHUNK", 40)
    made = rendering.create_set("boxes", Recipe(), None, rendering.store_meshes(boxes(tmp_path)))
    job = rendering.start(made)
    draws("red")
    running.run(job.pk)
    running.run(job.parts.first().pk)
    assert made.stimuli.exists()

    upgrade("stimuli/blender/scene.py")
    draws("blue")
    finish_jobs()
    made.refresh_from_db()
    assert made.is_ready
    assert made.stimuli.values("sha256").distinct().count() == 1


def test_what_was_stored_when_centred_was_the_default_stays_centred():
    simulation = simulate(head="centred", learners=["ewc", "ewc:head=paper"])
    options = DesignerOptions(head="centred", designers=["designer", "search"], search_budget=8)
    design = designer_runs.plan(uploaded(), options).start(None)
    finish_jobs()
    for run in (simulation, design):
        run.refresh_from_db()
        for result in run.results:
            result.pop("head", None)
            result["name"] = result["name"].removesuffix(":head=centred").removesuffix(":vanilla")
        run.save()
    migration = importlib.import_module("analysis.migrations.0005_heads_and_code_versions")
    migration.name_heads(apps, None)

    for run, module, heads in (
        (simulation, simulations, {"ewc": "centred", "ewc:head=paper": "paper"}),
        (design, designer_runs, {"designer": "", "search": "centred"}),
    ):
        for table in (table_of(run, module).fillna(""), machines.read(run).table):
            assert dict(zip(table.source, table["head"], strict=True)) == heads
    rows = table_of(simulation).query("source == 'ewc' and curriculum == 'c>a>d>b'")
    reference = Engine(DATA, sources.parse("ewc:head=centred:strength=400"), uses_autograd=True)
    [alone] = reference.sweep(orders.Orders.from_curricula([[(2,), (0,), (3,), (1,)]]))
    assert rows.iloc[:, 4:6].to_numpy() == pytest.approx(alone, abs=0.002)
    assert not Job.objects.exclude(state="done").exists()
