"""Reads the JSON file in which a lab keeps what its study changes in a template."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from pydantic.fields import FieldInfo

from core.errors import InputError
from core.settings_forms import field_label, table_of
from core.tables import decoding, reading
from experiments import paradigms
from experiments.paradigms.common.texts import MARKDOWN

MAX_BYTES = 10 * 1024**2
STUDY_FIELDS = (
    *("title", "places_per_condition", "reservation_minutes", "longest_break_minutes"),
    "has_plain_link",
)
MONEY_WORDS = {"pay", "cents", "bonus", "budget", "currency", "reward"}
# A file may group its keys under these, or give them all side by side.
GROUPS = ("settings", "texts", "study")


@dataclass
class Config:
    settings: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, Any] = field(default_factory=dict)
    study_fields: dict[str, Any] = field(default_factory=dict)
    survey: Any = field(default_factory=list)
    # The notes say how the files that the config names were read.
    notes: list[str] = field(default_factory=list)


def read(path: Path, paradigm_name: str) -> Config:
    """Sorts the file's keys and reads the files that it names. The values are checked later."""
    paradigm, config = paradigms.load(paradigm_name), Config()
    settings, texts = paradigm.Settings.model_fields, paradigm.Texts.model_fields
    for name, value in _entries(path).items():
        if name in settings and table_of(settings[name]):
            config.settings[name] = _table(name, value, settings[name], path, config.notes)
        elif name in settings:
            config.settings[name] = _as_meant(name, value, settings[name])
        elif name in texts:
            text = _as_meant(name, value, texts[name])
            config.texts[name] = _text(text, texts[name], path, config.notes)
        elif name in STUDY_FIELDS:
            config.study_fields[name] = _study_field(name, value)
        elif name == "survey":
            config.survey = [] if value is None else value
        else:
            raise InputError(f"{path}: {_why_unknown(name, paradigm_name)}")
    return config


def describe_keys(paradigm_name: str) -> Iterator[str]:
    """Gives each setting's key beside its label and help in the admin, and then the other keys."""
    paradigm = paradigms.load(paradigm_name)
    for name, info in paradigm.Settings.model_fields.items():
        yield f"{name}: {field_label(name, info)}. {info.description}"
    yield f"\nThe study's own: {', '.join(STUDY_FIELDS)}, survey"
    yield f"\nTexts: {', '.join(paradigm.Texts.model_fields)}"


def _entries(path: Path) -> dict[str, Any]:
    if len(content := reading.read_file(path)) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MiB.")
    try:
        found = json.loads(content, object_pairs_hook=_without_repeats)
        # Neither a database nor a page can take a NUL or half of a surrogate pair.
        if b"\\u0000" in json.dumps(found, ensure_ascii=False).encode():
            raise InputError("it holds a NUL character.")
        if not isinstance(found, dict):
            raise InputError('it must hold an object, such as {"test_trials": 30}.')
        return _without_repeats(list(_ungrouped(found)))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path} is not valid JSON: {error.msg} at {place}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not valid JSON. Save it as UTF-8 text.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"it gives {repeated[0][:50]!r} twice.")
    return dict(pairs)


def _ungrouped(found: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in found.items():
        if key not in GROUPS:
            yield key, value
        elif isinstance(value, dict):
            yield from value.items()
        else:
            raise InputError(f"{key} must be an object.")


def _why_unknown(name: str, paradigm_name: str) -> str:
    if MONEY_WORDS & set(name.lower().split("_")):
        return (
            f"{name[:50]!r} cannot be set here. Pay and the budget are set on the study's Recruit "
            "tab, by an account that may spend."
        )
    why = f"a {paradigm_name} study has no setting {name[:50]!r}."
    if others := [each for each in paradigms.PARADIGMS if name in _keys(each)]:
        return f"{why} It belongs to a {others[0]} study."
    nearest = [key for key in _keys(paradigm_name) if name.lower() in key.split("_")]
    nearest += difflib.get_close_matches(name[:50].lower(), _keys(paradigm_name), 1)
    if nearest:
        return f"{why} Did you mean {nearest[0]!r}?"
    return (
        f"{why} Its settings are {', '.join(paradigms.load(paradigm_name).Settings.model_fields)}."
    )


def _keys(paradigm_name: str) -> list[str]:
    paradigm = paradigms.load(paradigm_name)
    return [*paradigm.Settings.model_fields, *STUDY_FIELDS, *paradigm.Texts.model_fields, "survey"]


def _as_meant(name: str, value: Any, info: FieldInfo) -> Any:
    """Takes null for an empty text or list, and a number for a class that is called 3."""
    is_list = get_origin(info.annotation) is list
    if isinstance(value, bool) and info.annotation is not bool:
        raise InputError(f"{name} cannot be true or false.")
    if value is None and (is_list or info.annotation is str):
        return [] if is_list else ""
    if is_list and isinstance(value, list):
        return [str(each) if type(each) is int else each for each in value]
    return str(value) if info.annotation is str and type(value) is int else value


def _study_field(name: str, value: Any) -> Any:
    """Django would round 2.5 places down, and take anything for a title."""
    kind, wanted = {
        "title": (str, "text"),
        "has_plain_link": (bool, "true or false"),
    }.get(name, (int, "a whole number"))
    if type(value) is not kind and (name, value) != ("has_plain_link", None):
        raise InputError(f"{name} must be {wanted}.")
    return value


def _table(name: str, value: Any, info: FieldInfo, config_path: Path, notes: list[str]) -> str:
    table = table_of(info)
    assert table
    if value in (None, ""):
        return ""
    if not isinstance(value, str):
        raise InputError(f"{name} must be the path of a CSV or Excel file.")
    if "\n" in value:
        text, file_notes = table.to_text(name, value.encode("utf-8-sig"))
    else:
        path = config_path.parent / Path(value).expanduser()
        text, file_notes = table.to_text(str(path), reading.read_file(path))
    notes += file_notes
    return text


def _text(value: Any, info: FieldInfo, config_path: Path, notes: list[str]) -> Any:
    """A long text, such as the consent form, may be given as the path of a Markdown file."""
    if not isinstance(value, str):
        return value
    if MARKDOWN in info.metadata and "\n" not in value and value.lower().endswith((".md", ".txt")):
        path = config_path.parent / Path(value).expanduser()
        value, file_notes = decoding.decode_table(str(path), reading.read_file(path))
        notes += file_notes
    # The admin's form trims a text too, and would otherwise take it for edited.
    return value.replace("\r\n", "\n").strip()
