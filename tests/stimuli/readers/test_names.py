"""Tests the encodings of labels and file names, and the search for typos in labels."""

import glob
import os
import re
import subprocess
import zipfile

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from core.tables import decoding
from stimuli.readers import class_names, label_tables, sources
from tests.support.material import encoded, feature_table, import_folder, scene, write
from tests.support.processes import ROOT


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", "frêne chêne érable"),
        ("cp1252", "Föhre Lärche Weißtanne"),
        ("cp1250", "bříza jedle říční"),
        ("cp1251", "дуб ясень берёза"),
        ("cp1253", "δρυς πεύκο"),
        ("gbk", "松树 橡树 白蜡"),
    ],
)
def test_a_table_in_a_code_page_is_read_with_a_note(encoding, labels):
    rows = "".join(f"{n}.jpg,{label}\r\n" for n, label in enumerate(labels.split()))
    found = label_tables.read_labels("t", f"file,label\r\n{rows}".encode(encoding))
    assert found.labels == labels.split()
    [note] = found.notes
    assert all(part in note for part in ["was read as", ", ".join(found.labels[-1:]), "UTF-8"])


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=20),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_a_code_page(label, encoding):
    text = f"file,label\n1.jpg,{label}\n"
    assert decoding.decode_table("t", text.encode(encoding)) == (text, [])


def test_a_letter_far_down_a_long_table_counts():
    text = "file,label\n" + "1.jpg,ash\n" * 30_000 + "2.jpg,frêne\n"
    assert decoding.decode_table("t", text.encode()) == (text, [])


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [("cp866", ["берёза", "ясень"]), ("cp437", ["Föhre", "Lärche"]), ("utf-8", ["dąb", "松"])],
)
def test_a_zips_names_are_decoded_together(tmp_path, encoding, classes):
    raw = [name.encode(encoding) for name in classes]
    # zipfile would mark such names as UTF-8, so they take the place of ASCII ones afterwards.
    stand_ins = [letter * len(name) for letter, name in zip([b"X", b"Y"], raw, strict=True)]
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        for name in stand_ins:
            archive.writestr(f"{name.decode()}/1.png", b"")
    for stand_in, name in zip(stand_ins, raw, strict=True):
        path.write_bytes(path.read_bytes().replace(stand_in, name))
    with sources.open_files(path, "set.zip", notes := []) as files:
        assert [file.path.parts[0] for file in files] == classes
    assert (", ".join(classes) in "".join(notes)) == (encoding != "utf-8")


def test_an_import_mentions_a_guessed_name_and_one_that_no_curriculum_holds(tmp_path, db):
    names = ["A+", "A-", os.fsdecode("Lärche".encode("cp437"))]
    stimulus_set = import_folder(
        write(tmp_path, {f"{c}/1.png": encoded(scene(len(c))) for c in names})
    )
    assert list(stimulus_set.class_counts()) == ["A+", "A-", "Lärche"]
    assert "The class 'A+' cannot be in a curriculum" in stimulus_set.notes
    assert "which gives Lärche" in stimulus_set.notes


@pytest.mark.parametrize(
    "typo",
    ["Red oak", "red oak.", "'red oak", "red_oak", "redoak", "red oak\u200b", "red oka", "red ok"],
)
def test_a_typo_is_refused_with_both_names(typo):
    with pytest.raises(InputError) as raised:
        class_names.check(["red oak"] * 11 + [typo] + ["ash"] * 12)
    assert all(repr(each) in str(raised.value) for each in (typo, "red oak"))


@pytest.mark.parametrize(
    "pair",
    ["fa1 fa2", "1 10", "7 007", "1.5 15", "-1 1", "A+ A-", "CS+ CS", "A A'", "大型犬 大型猫"],
)
def test_similar_codes_pass_however_rare(pair):
    usual, rare = pair.split()
    assert class_names.check([usual] * 12 + [rare]) == []


def test_similar_words_pass_and_a_rare_one_is_only_mentioned():
    assert class_names.check(["cat", "bat", "car", "cart"] * 5) == []
    for rare in (["bat"], ["car"] * 2):
        [note] = class_names.check(["cat"] * 12 + rare)
        assert f"{rare[0]!r} ({len(rare)}) is one keystroke from 'cat' (12)" in note


def test_a_command_prints_the_counts_and_leaves_out_columns_of_words(tmp_path, capsys):
    clean = feature_table(5)
    noted = clean.assign(notes=["in shade", "", "3"] + ["blurred"] * 12, day="2026-03-01", spare="")
    for name, table in {"clean": clean, "noted": noted}.items():
        table.to_csv(tmp_path / name, index=False)
        options = ["--output", tmp_path / f"{name}.csv", "--size", 3]
        call_command("select_examples", "--features", tmp_path / name, "--target", "ash", *options)
    assert (tmp_path / "noted.csv").read_text() == (tmp_path / "clean.csv").read_text()
    output = capsys.readouterr().out
    assert output.count("4 features: ash (5), birch (5), cedar (5).") == 2
    assert all(f"the column {each!r} was left out" in output for each in ("notes", "day", "spare"))


@pytest.mark.parametrize(
    "cells", [["1", "oops", "2"], ["oops", "1"], ["1 mm", "(2)"], ["", "", "1"]]
)
def test_a_column_of_numbers_with_bad_cells_is_still_refused(cells):
    rows = "".join(f"{n},x,1,{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(InputError, match="the column 'g'"):
        label_tables.read_features("t", f"file,label,f,g\n{rows}".encode())


@pytest.mark.slow
def test_the_manuals_recipes_keep_na_and_007_as_text(tmp_path):
    trials = "participant,kind,flagged,true_class,response\nP1,test,0,NA,007\nP1,test,0,007,\n"
    tables = {"participants": "participant,usable\nP1,1\n", "trials": trials}
    write(tmp_path, {f"data/s_table-{k}_data.csv": text.encode() for k, text in tables.items()})

    python = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/studies/data.md").read_text(), re.DOTALL
    )[1]
    exec(python.replace("results", glob.escape(str(tmp_path))), found := {})
    answers = found["tests"][["true_class", "response"]].fillna("none")
    assert answers.to_numpy().tolist() == [["NA", "007"], ["007", "none"]]

    r = re.search(
        r"read_table <- .*?\n}\n", (ROOT / "docs/first-steps/tutorial.md").read_text(), re.DOTALL
    )[0]
    r += 't <- read_table("trials"); cat(is.na(t$true_class), t$response[1], is.na(t$response))'
    printed = subprocess.check_output(["Rscript", "-"], input=r, cwd=tmp_path, text=True)
    assert printed == "FALSE FALSE 007 FALSE TRUE"
