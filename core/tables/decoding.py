"""Turns the bytes of a table or of files' names into text, and says when that was a guess."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from core.errors import InputError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
EAST_ASIAN = ("cp874", "cp932", "cp949", "gb18030", "big5")
# Excel saves CSV in these. Each rarer candidate makes a short Western table likelier to be misread.
TABLE_ENCODINGS = (*UNICODE, *EAST_ASIAN, *(f"cp{number}" for number in range(1250, 1257)))
# Windows zips names in the code pages of DOS.
NAME_ENCODINGS = ("ascii", "utf-8", *EAST_ASIAN, "cp437", "cp850", "cp852", "cp866", "cp1252")
MAX_SHOWN_NAMES, MAX_SHOWN_LENGTH = 12, 40
NAME = re.compile(r'[^\r\n\t,;|"/\\]+')


class Decoded(NamedTuple):
    text: str
    # It is empty unless the encoding was a guess.
    notes: list[str]


def table(name: str, content: bytes) -> Decoded:
    advice = "save it as UTF-8 (in Excel: Save As, CSV UTF-8) or as .xlsx"
    return _decode(name, content, TABLE_ENCODINGS, advice)


def names(source: str, content: bytes) -> Decoded:
    advice = "save the names as UTF-8 (in 7-Zip, with the parameter cu=on), or give the folder"
    return _decode(f"The list of names in {source}", content, NAME_ENCODINGS, advice)


def _decode(subject: str, content: bytes, encodings: Sequence[str], advice: str) -> Decoded:
    # It is slow to import, and every command loads this module.
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=encodings)
    try:
        text = content.decode(encoding := found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{subject} is not text in any usual encoding. Please {advice}."
        ) from error
    if encoding.lower() in UNICODE or text.isascii():
        return Decoded(text, [])
    note = (
        f"{subject} is not Unicode, and was read as {encoding}, which gives {_samples(text)}. "
        f"If these are wrong, {advice}."
    )
    return Decoded(text, [note])


def _samples(text: str) -> str:
    """The first names whose spelling depends on the encoding."""
    shown: dict[str, None] = {}
    for name in itertools.filterfalse(str.isascii, (match[0] for match in NAME.finditer(text))):
        shown[name.strip()[:MAX_SHOWN_LENGTH]] = None
        if len(shown) == MAX_SHOWN_NAMES:
            break
    return ", ".join(shown)
