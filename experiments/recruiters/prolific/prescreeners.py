"""Parses and combines Prolific's filters, which decide who is offered a study."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from experiments.recruiters.services import RecruiterRefusedError

Filter = dict[str, Any]
FORMAT = (
    "Write one to a line, with Prolific's ids: “age = 18 to 40” for a range, and "
    "“handedness = 1, 2” for choices. A list of filters in Prolific's JSON works too."
)
BLOCKLIST, ALLOWLIST = "previous_studies_blocklist", "custom_allowlist"
LINE = re.compile(r"([\w-]+)\s*[=:]\s*(\S.*)")
RANGE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:to|-|–|\.\.)\s*(\d+(?:\.\d+)?)", re.IGNORECASE)
CHOICES = re.compile(r"\w+(\s*[,;]\s*\w+)*")


def parse(lines: Sequence[str]) -> list[Filter]:
    """Read typed lines or JSON, and raise ValueError with a message for the researcher."""
    if lines and lines[0].startswith("["):
        return _from_json("\n".join(lines))
    return list(map(_from_line, lines))


def combine(filters: Iterable[Filter]) -> list[Filter]:
    """Merge the blocklists, and the allowlists, that the researcher and psychlab each give."""
    combined: list[Filter] = []
    for each in filters:
        name = each["filter_id"]
        earlier = next((other for other in combined if other["filter_id"] == name), None)
        if earlier is None or name not in (BLOCKLIST, ALLOWLIST):
            combined.append(dict(each))
            continue
        join = set.union if name == BLOCKLIST else set.intersection
        values = join({*earlier.get("selected_values", ())}, each.get("selected_values", ()))
        # Prolific would take an empty list for no filter at all.
        if not values:
            raise RecruiterRefusedError(
                "None of the invited people is on the prescreeners' allowlist."
            )
        earlier["selected_values"] = sorted(values)
    return combined


def _from_line(line: str) -> Filter:
    name, value = match.groups() if (match := LINE.fullmatch(line)) else ("", "")
    if ends := RANGE.fullmatch(value):
        lower, upper = (float(end) if "." in end else int(end) for end in ends.groups())
        if lower > upper:
            raise ValueError(f"In “{line[:80]}”, the lower end must come first.")
        return {"filter_id": name.lower(), "selected_range": {"lower": lower, "upper": upper}}
    if not CHOICES.fullmatch(value):
        raise ValueError(f"“{line[:80]}” is not a prescreener. {FORMAT}")
    return {"filter_id": name.lower(), "selected_values": re.findall(r"\w+", value)}


def _from_json(text: str) -> list[Filter]:
    try:
        filters: list[Filter] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The prescreeners are not valid JSON: {error}.") from None
    if not all(isinstance(each, dict) and "filter_id" in each for each in filters):
        raise ValueError("Each filter in the JSON needs its filter_id.")
    return filters
