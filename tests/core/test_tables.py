import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from core.tables import reading
from stimuli.readers import label_tables

CLEAN = "file,label,f0,f1\na.png,Grün,1.5,-2\nb.png,007,1234.25,3e-05\n"


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


ROWS = [["File", "Label", "f0", "f1"], ["a.png", "Grün", 1.5, -2], ["b.png", "007", 1234.25, 3e-5]]
SAVED_FORMS = {
    "clean": CLEAN.encode(),
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "German Excel": "sep=;\nfile;label;f0;f1\na.png;Grün;1,5;-2\nb.png;007;1.234,25;3E-05".encode(
        "cp1252"
    ),
    "title and empty rows": ("Trees, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n")).encode(),
    "titles with another separator": b"Trees, Kew\nMarch, 2026\n"
    + CLEAN.replace(",", ";").encode(),
    "more titles than rows": b"Trees, leaves, bark\nKew, March, 2026\nash, oak, elm\n"
    + CLEAN.replace(",", ";").encode(),
    "other headings": CLEAN.replace("file,label", " Filename , CLASS").encode(),
    "row numbers": ",file,label,f0,f1\n0,a.png,Grün,1.5,-2\n1,b.png,007,1234.25,3e-05".encode(),
    "trailing commas": CLEAN.replace("\n", ",,\r").encode(),
    "workbook": workbook([["Notes"]], [["Trees"], [], *ROWS]),
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(content):
    found = label_tables.read_features("t", content)
    assert (found.files, found.labels) == (["a.png", "b.png"], ["Grün", "007"])
    assert found.features.tolist() == [[1.5, -2], [1234.25, 3e-5]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "needs a header row with the columns file and label"),
        (b"file,label,f\n", "a header and no rows"),
        (b"file,label\na,x", "no column of features"),
        (b"file,label,f\na,x,", "line 2: the column 'f' is empty"),
        (b"file,label,f\na,x,NaN", "line 2: the column 'f' has 'NaN'"),
        (b"file;label;f\na;x;1,234", "1,234 is ambiguous"),
        (b"file;label;f\na;x;1.5\nb;x;2,5", "line 3: the column 'f' has '2,5'"),
        (b"file,label,f\na,x,1,5", "more cells than the header's 3"),
        (b"file,label,f\na,,1", "line 2: it has no label"),
        (b"file,label,f\na,x,1\na,y,2", "a is already on line 2"),
        (b"file,label,f\na,Ash,1\nb,ash,2", "differ only in letter case"),
        (b"file,label," + b"f," * 10_000, "limit of 10,000 columns"),
        (CLEAN.encode("utf-16")[:-1], "is damaged, or is not text"),
        (bytes(range(256)), "is damaged, or is not text"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (workbook(ROWS)[:-50], "not a whole Excel workbook"),
        (workbook(ROWS, ROWS), "2 sheets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_or_ambiguous_table_is_explained(content, cause):
    with pytest.raises(InputError, match=cause):
        label_tables.read_features("t", content)


def test_too_many_rows_or_bytes_are_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        label_tables.read_labels("t", CLEAN.encode())
    monkeypatch.setattr(reading, "MAX_BYTES", len(packed := workbook(ROWS)))
    with pytest.raises(InputError, match="unpacks past the limit"):
        label_tables.read_labels("t", packed)


@given(st.lists(st.floats(-1e20, 1e20), min_size=1, max_size=5), st.sampled_from(".,"))
def test_any_numbers_survive_either_decimal_mark(values, mark):
    lines = [f"{i};x;{value!r};0.5".replace(".", mark) for i, value in enumerate(values)]
    content = "\n".join(["file;label;f;g", *lines]).encode()
    assert label_tables.read_features("t", content).features[:, 0].tolist() == values
