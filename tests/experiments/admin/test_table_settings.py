import io

import openpyxl
import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile

from core.tables import stored
from experiments.models import Study
from experiments.studies import design_changes
from experiments.study_files import reading, writing
from tests.support.admin import STUDIES, finish_jobs, form_data, save
from tests.support.studies import redesign, teaching_study

LIST, UPLOAD = "setting_teaching_list", "upload_setting_teaching_list"
TABLE = "file,block\nash/1.png,1\nbirch/1.png,2"


@pytest.fixture
def study(trees):
    return teaching_study(trees, "random")


def upload(content, name="list.csv"):
    return SimpleUploadedFile(name, content)


def workbook():
    book = openpyxl.Workbook()
    for row in [["Block", "File", "Note"], [1, "ash/1.png", "x"], [2, "birch/1.png", ""]]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("content", [workbook(), TABLE.replace(",", ";").encode("utf-16")])
def test_an_upload_replaces_the_text_and_is_shown_again(admin_client, study, content):
    assert save(admin_client, study, **{LIST: "junk", UPLOAD: upload(content)}).status_code == 302
    assert study.current_design().settings["teaching_list"] == TABLE
    assert TABLE in admin_client.get(f"{STUDIES}/{study.pk}/change/").text
    save(admin_client, study)
    assert study.current_design().version == 2


def test_an_upload_survives_an_error_in_another_field(admin_client, study):
    response = save(admin_client, study, setting_seed="-1", **{UPLOAD: upload(workbook())})
    assert TABLE in response.text
    assert study.current_design().version == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"name\nash/1.png", "list.csv needs a header row"), (b"", "file is empty")],
)
def test_a_bad_upload_keeps_the_pasted_table(admin_client, study, content, message):
    response = save(admin_client, study, **{LIST: TABLE, UPLOAD: upload(content)})
    assert message in response.text
    assert TABLE in response.text


def test_a_pasted_table_keeps_its_empty_corner_and_has_a_limit(admin_client, study, monkeypatch):
    pasted = "\tfile\r\n0\tash/1.png"
    save(admin_client, study, **{LIST: pasted})
    assert study.current_design().settings["teaching_list"] == pasted.replace("\r", "")
    monkeypatch.setattr(stored, "MAX_LENGTH", 20)
    assert "past the limit of 20 characters" in save(admin_client, study, **{LIST: TABLE}).text


def test_a_table_too_long_for_a_field_is_taken_as_the_page_sends_it(admin_client, study):
    text = "file,note" + f"\nash/2,{'x' * 100_000}" * 11
    assert save(admin_client, study, **{LIST: upload(text.encode())}).status_code == 302
    assert study.current_design().settings["teaching_list"] == text


def test_the_estimate_hands_back_an_upload_and_saves_nothing(admin_client, study):
    data = form_data(admin_client, study) | {UPLOAD: upload(workbook(), "a.xlsx")}
    reply = admin_client.post(f"{STUDIES}/{study.pk}/estimate/", data).json()
    note = "These columns of a.xlsx were left out: note."
    assert reply["uploads"] == {UPLOAD: {"target": LIST, "table": TABLE, "note": note}}
    assert (reply["is_valid"], study.current_design().version) == (True, 1)


def test_a_long_table_is_summed_up_and_only_its_changed_rows_are_shown(study):
    rows = ["file", *(f"ash/{number % 20}.png" for number in range(30_000))]
    first, old = study.current_design(), redesign(study, teaching_list="\n".join(rows))
    rows[20_000] = "birch/3.png"
    [change] = design_changes.between(old, redesign(study, teaching_list="\n".join(rows)))
    assert change.pieces[1:] == [
        ("same", "From line 20,001:\n"),
        ("removed", "ash/19.png\n"),
        ("added", "birch/3.png\n"),
    ]
    [added] = design_changes.between(first, old)
    assert added.pieces[-1][1].startswith("a table of 30,001 lines")


def test_a_table_reaches_viewers_the_protocol_and_a_study_file_as_text(client, colleague, study):
    study.current_design().stimulus_set.mark_complete()
    redesign(study, teaching_list=(table := "file,block\nash/1.png,<b>"))
    finish_jobs()
    colleague.user_permissions.set(Permission.objects.filter(codename="view_study"))
    Study.objects.update(owner=colleague)
    for page in ("change", "protocol"):
        assert b"ash/1.png,&lt;b&gt;" in client.get(f"{STUDIES}/{study.pk}/{page}/").getvalue()
    writing.write(study, file := io.BytesIO(), "")
    assert reading.read(file).current_design().settings["teaching_list"] == table
