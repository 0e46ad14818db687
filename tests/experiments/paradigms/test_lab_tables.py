import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.tables import stored
from experiments.paradigms.common.material import Image
from experiments.paradigms.teaching.lab_tables import (
    DIFFICULTIES,
    LISTS,
    read_difficulties,
    read_lists,
)

NAMES = ["ash/1.png", "ash/Blüte.png", "ash/a;b.png", "birch/1.png", "birch/2.png", "fa1_az030"]
IMAGES = [Image(name, 0, "", name, "either", "") for name in NAMES]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("birch/2.png", "birch/2.png"),
        ("2", "birch/2.png"),
        ("BIRCH\\1.PNG", "birch/1.png"),
        ("C:\\lab\\ash\\1.png", "ash/1.png"),
        ("blu\u0308te", "ash/Blüte.png"),
        ("a;b.png", "ash/a;b.png"),
        ("fa1_az030.webp", "fa1_az030"),
    ],
)
def test_an_image_is_found_as_people_write_it(written, name):
    assert read_lists(f"file\n{written}", IMAGES) == [[(name, None)]]


def test_lists_and_blocks_are_taken_in_order_of_first_appearance():
    text = "List;Image;Block\nB;2;warm-up\nA;ash/1;9\nb;2;Warm-up\nA;2;3\nB;birch/1;9"
    assert read_lists(text, IMAGES) == [
        [("birch/2.png", 1), ("birch/2.png", 1), ("birch/1.png", 2)],
        [("ash/1.png", 1), ("birch/2.png", 2)],
    ]


def test_a_caller_cannot_change_what_the_next_one_reads():
    read_lists("file\n2", IMAGES)[0].clear()
    assert read_lists("file\n2", IMAGES) == [[("birch/2.png", None)]]
    with pytest.raises(ValueError, match="no image"):
        read_lists("file\n2", IMAGES[:2])


def test_difficulties_may_have_decimal_commas_and_repeat_a_row():
    text = "file\tdifficulty\n2\t0,25\nash/1\t-1\nbirch/2.png\t0,25"
    assert read_difficulties(text, IMAGES) == {"birch/2.png": 0.25, "ash/1.png": -1}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_lists, "2\n2", "needs a header row with the column file"),
        (read_lists, "file", "has a header and no rows"),
        (read_lists, "file\n2\n\nash/2.png", "line 4: the stimulus set has no image “ash/2.png”"),
        (read_lists, "file\n1.png", "line 2: “1.png” could be ash/1.png or birch/1.png"),
        (read_lists, "file,block\n2,a\n2,b\n2,a", "line 4: the block “a” comes back"),
        (read_lists, "file,block\n2,a\n2,", "line 3: it has no block"),
        (read_lists, "file,block\n2,1\n2,NA", "line 3: it has no block"),
        (read_lists, "file,block\n2,1\n2,#DIV/0!", "line 3: it has no block"),
        (read_lists, "file,list\n2,\n2,a", "line 2: it has no list"),
        (read_lists, "file,block\n,a", "line 2: it has no file"),
        (read_lists, "file,list,list\n2,a,b", "two columns named list"),
        (read_difficulties, "file,difficulty\n2,hard", "line 2: the column 'difficulty' has"),
        (read_difficulties, "file,difficulty\n2,nan", "line 2: the column 'difficulty' has"),
        (read_difficulties, "file,difficulty\n2,1\nbirch/2,3", "another difficulty on line 2"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, IMAGES)


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(stored, "MAX_ROWS", 3)
    with pytest.raises(ValueError, match="past the limit of 3 rows"):
        read_lists("file" + "\n2" * 4, IMAGES)


def test_a_workbook_is_stored_without_its_title_and_other_columns():
    workbook = openpyxl.Workbook()
    for row in [["Norms"], ["Rater", "Difficulty", "File"], ["r1", 0.5, "ash/1.png"]]:
        workbook.active.append(row)
    workbook.save(content := io.BytesIO())
    text, _ = DIFFICULTIES.to_text("norms.xlsx", content.getvalue())
    assert text == "file,difficulty\nash/1.png,0.5"


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5), min_size=1, max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_stored_lists_read_back_as_they_were_written(lists, separator, encoding):
    rows = [(f"L{number}", name) for number, names in enumerate(lists) for name in names]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("list", "file"), *rows])
    text, _ = LISTS.to_text("lists.csv", file.getvalue().encode(encoding))
    assert [[each.image_name for each in trials] for trials in read_lists(text, IMAGES)] == lists
