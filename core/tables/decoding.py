"""Turns the bytes of a table or of file names into text, and says when that was a guess."""

import re

from core.errors import InputError

MAX_SHOWN_NAMES, MAX_SHOWN_LENGTH = 12, 40
NAME = re.compile(r'[^\r\n\t,;|"/\\]+')


def decode_table(name: str, content: bytes) -> tuple[str, list[str]]:
    """Return the text, with a note for the user unless it was Unicode."""
    advice = "save it as UTF-8 (in Excel: Save As, CSV UTF-8) or as .xlsx"
    # Spreadsheets use no older encodings, and with those more Western tables are misread.
    return _decode(name, content, "MODERN_WEB", advice)


def decode_file_names(source: str, content: bytes) -> tuple[str, list[str]]:
    advice = "save the names as UTF-8 (in 7-Zip, with the parameter cu=on), or give the folder"
    # Windows still zips names in the code pages of DOS.
    return _decode(f"The list of names in {source}", content, "ALL", advice)


def _decode(subject: str, content: bytes, era: str, advice: str) -> tuple[str, list[str]]:
    # chardet is slow to import, and every command loads this module.
    from chardet import EncodingEra, detect

    found = detect(content, encoding_era=EncodingEra[era], max_bytes=len(content) + 1)
    try:
        # The encoding is None for a file that is not text.
        text = content.decode(encoding := str(found["encoding"]))
    except (LookupError, UnicodeDecodeError) as error:
        raise InputError(f"{subject} is damaged, or is not text. Please {advice}.") from error
    if encoding.lower().startswith(("ascii", "utf")):
        return text, []
    names = (each[0].strip() for each in NAME.finditer(text) if not each[0].isascii())
    shown = [name[:MAX_SHOWN_LENGTH] for name in list(dict.fromkeys(names))[:MAX_SHOWN_NAMES]]
    return text, [
        f"{subject} is not Unicode, and was read as {encoding}, which gives {', '.join(shown)}. "
        f"If these are wrong, {advice}."
    ]
