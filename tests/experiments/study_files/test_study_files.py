"""A study's file, its copy and its protocol each hold its design and nobody's data."""

import hashlib
import io
import json
import random
import re
import zipfile

import pytest
from django.core.management import CommandError, call_command

from experiments.errors import ActionRefusedError
from experiments.launch import protocol
from experiments.models import Study
from experiments.participation.simulation import Simulator
from experiments.study_files import reading, writing
from stimuli.models import StimulusSet
from tests.support.admin import STUDIES
from tests.support.api import Visitor, mturk, stamp
from tests.support.paying import words
from tests.support.processes import manage
from tests.support.studies import (
    SURVEY,
    TINY,
    add_follow_up,
    create_study,
    export,
    read_dataset,
    redesign,
    teaching_study,
)


@pytest.fixture
def taught(trees):
    study = teaching_study(trees, test_share=0.5, teaching_sets=2)
    redesign(study, SURVEY, {"consent": "Einverständnis"})
    add_follow_up(study)
    return study


def packed(study):
    writing.write(study, file := io.BytesIO(), "")
    return file.getvalue()


def repacked(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(parts.pop("study.json"))
    change(manifest, parts)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, part in {"study.json": json.dumps(manifest), **parts}.items():
            archive.writestr(name, part)
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_another_site_runs_the_same_study_at_once_and_gets_nobodys_data(taught, tmp_path):
    visitor = Visitor(taught, **mturk()).enrol()
    visitor.send([stamp({"kind": "comment", "response": "Quillhaven"})])
    call_command("export_study", "trees", output=tmp_path / "trees.zip")
    manifest = zipfile.ZipFile(tmp_path / "trees.zip").read("study.json").decode()
    assert not re.search("Quillhaven|A1WORKER|mturk", manifest)

    elsewhere = {"PSYCHLAB_HOME": tmp_path / "home"}
    assert (
        "study trees, as a draft"
        in manage("import_study", tmp_path / "trees.zip", **elsewhere).stdout
    )
    manage("simulate_participants", "trees", "--count", 6, **elsewhere)
    manage(
        "export_results",
        "trees",
        "--output",
        tmp_path / "there",
        "--include",
        "simulated",
        **elsewhere,
    )
    call_command("simulate_participants", "trees", count=6)
    here = export(taught, tmp_path / "here", ["simulated"])["trials"]
    there = read_dataset(tmp_path / "there")["trials"]
    columns = ["condition", "teaching_set", "stimulus", "response_label", "rt_ms"]
    assert len(there) == 48
    assert there[columns].equals(here[columns])


@pytest.mark.parametrize("kind", ["rendered", "slideshow", "teaching"])
def test_the_admin_imports_under_a_free_name_with_the_same_fingerprint(
    kind, nod, taught, trees, client, colleague
):
    study = taught
    if kind == "rendered":
        nod.mark_complete()
        study = create_study(nod, TINY)
    elif kind == "slideshow":
        study = create_study(
            trees, {"task_sizes": [2, 1], "test_trials_per_class": 2, "split_seed": 7}
        )
    (file := io.BytesIO(packed(study))).name = "study.zip"
    page = client.post(f"{STUDIES}/import/", {"file": file}, follow=True)
    new = Study.objects.get(owner=colleague, follows=None)
    assert (new.slug, new.state, page.status_code) == (f"{study.slug}-2", "draft", 200)
    assert protocol.fingerprint(new) == protocol.fingerprint(study)
    assert client.get(f"{STUDIES}/{new.pk}/preview/", follow=True).status_code == 200
    redesign(new, blank_ms=7)
    assert protocol.fingerprint(new) != protocol.fingerprint(study)


def first(parts, suffix):
    return next(name for name in parts if name.endswith(suffix))


FAULTS = {
    "in format 3": lambda manifest, _: manifest.update(format=3, more="later"),
    "It lacks images/": lambda _, parts: parts.pop(first(parts, "webp")),
    "npy is damaged": lambda _, parts: parts.update({first(parts, "npy"): b"x"}),
    "does not match its hash": lambda manifest, _: manifest["images"][0].update(class_name="oak"),
    "do not fit the images": lambda manifest, _: manifest["features"][0]["chunks"].extend(
        manifest["features"][0]["chunks"]
    ),
    "lacks the features": lambda manifest, _: manifest.update(features=[]),
    "not among the images": lambda manifest, _: manifest["prepared"]["pool"].append("elm.png"),
    "does not fit it": lambda manifest, _: manifest["prepared"].update(explanations={}),
    "split of the images": lambda manifest, _: manifest["design"]["settings"].update(seed=1),
    "blank_ms": lambda manifest, _: manifest["follow_up"]["settings"].update(blank_ms=-1),
    "no setting 'owner_id'": lambda manifest, _: manifest["design"]["places"].update(owner_id=1),
    "greater than or equal to 1": lambda manifest, _: manifest["design"]["places"].update(
        places_per_condition=0
    ),
    "no paradigm": lambda manifest, _: manifest.update(paradigm="os:system"),
    "images.0.sha256": lambda manifest, _: manifest["images"][0].update(sha256="../secret-key"),
}


def test_a_damaged_file_is_refused_whole_with_its_fault(taught, settings, tmp_path):
    content, settings.MEDIA_ROOT = packed(taught), tmp_path / "files"
    damaged = {message: repacked(content, change) for message, change in FAULTS.items()}
    for message, each in (damaged | {"cut short": content[:-100]}).items():
        with pytest.raises(ActionRefusedError, match=f"Nothing was imported.*{message}"):
            reading.read(io.BytesIO(each))
    assert (Study.objects.count(), StimulusSet.objects.count()) == (2, 1)
    assert not settings.MEDIA_ROOT.exists()
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_study", tmp_path / "absent.zip")


def test_a_flipped_byte_is_refused_or_changes_nothing(taught):
    content, rng, refused = packed(taught), random.Random(0), 0
    # Most of the zip's own records are at its end.
    for place in [*rng.sample(range(len(content)), 15), *rng.sample(range(-9000, 0), 15)]:
        (flipped := bytearray(content))[place] ^= 1 << rng.randrange(8)
        try:
            assert protocol.fingerprint(reading.read(io.BytesIO(flipped))) == protocol.fingerprint(
                taught
            )
        except ActionRefusedError:
            refused += 1
    assert refused >= 15


def test_a_copy_has_the_design_and_refuses_the_originals_participants(taught, admin_client):
    visitor = Visitor(taught).enrol()
    Study.objects.update(base_pay_cents=100)
    form = {"title": "Again", "slug": "again", "refuses_earlier": "on"}
    admin_client.post(f"{STUDIES}/{taught.pk}/copy/", form)
    new = Study.objects.get(slug="again")
    assert (new.state, new.base_pay_cents, new.participations.count()) == ("draft", 0, 0)
    assert protocol.fingerprint(new) == protocol.fingerprint(taught)
    Study.objects.update(state="open")
    assert Visitor(new, **visitor.link).arrive().json()["code"] == "took_related_study"


def test_the_protocol_is_dated_hashed_and_says_who_had_begun(taught, admin_client):
    redesign(taught, primary_outcome="<b>d′</b> by teacher", flag_away_s=None)
    Visitor(taught).enrol()
    response = admin_client.get(f"{STUDIES}/{taught.pk}/protocol/")
    content = response.getvalue()
    sha256, page = hashlib.sha256(content).hexdigest(), words(content.decode())
    assert re.search(rf"\d{{4}}-\d\d-\d\d-{sha256[:12]}\.html", response["Content-Disposition"])
    assert sha256 in taught.audit.get().detail
    for expected in (
        protocol.fingerprint(taught),
        "1 participant had already begun",
        "16 usable finishers: 4 in each of 4 conditions",
        "<b>d′</b> by teacher",
        "25% or more of test answers take under 200 ms",
        "Einverständnis",
        "Which <b>hand</b>?",
        "from 24 to 48 hours",
    ):
        assert expected in page
    first_part = page.split("The follow-up, design")[0]
    assert "Time away" not in first_part
    assert "catch" not in first_part


def test_an_adaptive_study_can_be_imported_on_a_site_without_its_features(
    trees, settings, tmp_path
):
    content = packed(teaching_study(trees, "tracking", target_class=""))
    settings.MEDIA_ROOT = tmp_path / "files"
    assert Simulator(reading.read(io.BytesIO(content)), seed=0).take_part()
