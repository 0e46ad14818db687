"""An erasure leaves nothing of the person in the home, an export or a report."""

import io
import random
import re
import zipfile

import pandas as pd
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from analysis.models import Report
from analysis.reports import stored
from experiments.models import Event, Participation
from experiments.privacy import erasure
from tests.support.admin import finish_jobs, submit
from tests.support.api import Visitor, stamp
from tests.support.paying import run_jobs, visitor_at, words
from tests.support.reports import as_file, made_up
from tests.support.studies import (
    SURVEY,
    THREE_CONDITIONS,
    add_follow_up,
    create_study,
    everything_stored,
    export,
    redesign,
)

MARK = "Quillhaven"
REPORTS = "/admin/analysis/report"


def marks_in(content):
    return {each.decode() for each in re.findall(MARK.encode() + rb"([\w ]*)", content)}


def mark(name):
    return f"{MARK}{name}!"


@pytest.mark.parametrize("by", ["owner", "participant"])
def test_every_text_about_a_person_goes(prolific, by, tmp_path):
    study, client = prolific.study, prolific.client
    redesign(study, survey=SURVEY)
    prolific.publish()
    submission, url = prolific.fake.accept("Quillhavenid")
    visitor = visitor_at(study, url)
    visitor.try_to_enrol(device={"os": mark("device")})
    records = visitor.script()
    next(each for each in records if each.get("response") == "simulated")["response"] = mark(
        "survey"
    )
    records += [stamp({"kind": kind, "response": mark(kind)}) for kind in ("comment", "error")]
    visitor.send_all(records)
    prolific.fake.hand_in(submission, visitor.finish()["code"])
    run_jobs()
    person = visitor.participation
    for name in ("first reason", "second reason"):
        page = f"/admin/experiments/participation/{person.pk}/change/"
        client.post(page, {"exclusion_reason": mark(name)})
    account = f"payments/{person.claim.pk}"
    prolific.post(account, action="extra", **{"extra-cents": "1", "extra-reason": mark("extra")})
    prolific.post(account, action="return", **{"return-message": mark("return")})
    run_jobs()
    rejection = {"rejection-message": mark("rejection") * 6, "rejection-category": "OTHER"}
    prolific.post(account, action="rejection", **rejection)
    run_jobs()
    prolific.pay()
    run_jobs()
    planted = {"device", "survey", "comment", "error", "extra", "return", "rejection"}
    assert marks_in(everything_stored()) >= planted | {"first reason", "second reason"}

    if by == "owner":
        prolific.post(f"participants/{person.pk}/erase", name=str(person))
    else:
        visitor.withdraw(erase=True)
    run_jobs()
    [row] = export(study, tmp_path)["participants"].itertuples()
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*"))
    shown = "".join(prolific.get(page).text for page in ("audit", "payments/ledger")).encode()
    assert marks_in(written + shown) == set()
    # Someone who deletes their own answers may still claim pay, so their id waits for an owner.
    left = everything_stored().replace(
        b"Quillhavenid", b"" if by == "participant" else b"Quillhavenid"
    )
    assert marks_in(left) == set()
    assert (row.excluded, row.exclusion_reason, prolific.spent()) == (1, "(erased)", "1.33")


@pytest.mark.sqlite_only
def test_no_copy_stays_in_the_pages_that_sqlite_has_moved_a_row_from(transactional_db, study):
    study.places_per_condition, rng = 40, random.Random(0)
    study.save()
    people = [Visitor(study).enrol().participation for _ in range(40)]
    times = dict.fromkeys(["occurred_at", "received_at"], people[0].started_at)
    Event.objects.bulk_create(
        Event(
            participation=person,
            record_id=number,
            response=mark(person) + "x" * rng.randrange(600),
            **times,
        )
        for number, person in enumerate(rng.choices(people, k=3000))
    )
    with transaction.atomic():
        for person in people[:30]:
            erasure.erase(person, "admin")
    finish_jobs()
    assert marks_in(everything_stored()) == set(map(str, people[30:]))


def test_a_report_is_built_again_from_its_own_people_less_one(transactional_db, nod, admin_client):
    study = create_study(nod, THREE_CONDITIONS)
    for _ in range(5):
        Visitor(study).enrol().complete()
    slow = Visitor(study).enrol()
    submit(admin_client, f"{REPORTS}/add/", studies=study.pk)
    finish_jobs()
    before = Report.objects.get()

    slow.complete()
    study.live.filter(number=2).update(exclusion_reason="Decided later")
    newcomer = Visitor(study).enrol()
    newcomer.complete()
    newcomer.withdraw(erase=True)
    Visitor(study).enrol().complete()
    finish_jobs()
    assert Report.objects.get().renewed_at is None

    erasure.erase(study.live.get(number=1), "admin")
    finish_jobs()
    assert list(stored.archives.hashes()) == [Report.objects.get().archive_sha256]
    assert before.archive_sha256 not in stored.archives.hashes()
    archive = admin_client.get(f"{REPORTS}/{before.pk}/report.zip").content
    counts = pd.read_csv(
        io.BytesIO(zipfile.Path(io.BytesIO(archive), "attrition.csv").read_bytes())
    ).sum()
    assert [counts[name] for name in ("began", "usable", "under_way", "excluded")] == [6, 4, 1, 0]
    assert "deleted and built again" in words(admin_client.get(f"{REPORTS}/{before.pk}/change/"))


@pytest.mark.sqlite_only
def test_a_deleted_report_leaves_no_file(transactional_db, study, admin_client):
    table = SimpleUploadedFile("people.csv", as_file(made_up(people=12)[0]))
    submit(admin_client, f"{REPORTS}/add/", tables=table)
    finish_jobs()
    report = Report.objects.get()
    assert stored.uploads.read(report.inputs["tables"][0][1])
    admin_client.post(f"{REPORTS}/{report.pk}/delete/", {"post": "yes"})
    assert [*stored.archives.hashes(), *stored.uploads.hashes()] == []

    # A worker may have stored this for a report that was deleted meanwhile.
    stored.archives.store(MARK.encode())
    Visitor(study).enrol().withdraw(erase=True)
    finish_jobs()
    assert list((settings.HOME / "files/reports").rglob("*.zip")) == []


def test_erasing_from_a_follow_up_says_first_that_part_one_goes_too(study, admin_client):
    later, first = add_follow_up(study, min_delay_hours=0), Visitor(study).enrol()
    first.complete()
    person = Visitor(later, **first.link).enrol().participation
    page = words(admin_client.get(later.admin_url("erase", person.pk)))
    assert "Their answers in the first part, shapes, are deleted too." in page
    assert not Participation.objects.filter(erased_at__isnull=False).exists()
