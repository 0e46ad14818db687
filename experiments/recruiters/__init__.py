"""Where participants come from. Each recruiter is a module that follows `Recruiter`."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, cast

from pydantic import BaseModel

RECRUITERS = {"link": "experiments.recruiters.link", "mturk": "experiments.recruiters.mturk"}


class MissingIdentity(Exception):
    """The link should say who has arrived, and does not."""


class JustLooking(Exception):
    """The visitor is browsing the recruiter's list, and has not taken the study on."""


@dataclass(frozen=True)
class Identity:
    person_id: str
    # The recruiter's name for this person's attempt at this study.
    submission_id: str
    is_sandbox: bool = False


class HandBack(BaseModel):
    """A form that the participant's own browser must post to the recruiter."""

    url: str
    fields: dict[str, str]


class Recruiter(Protocol):
    def identify(self, parameters: Mapping[str, str]) -> Identity | None:
        """Read the link's query. None where people are anonymous."""

    def hand_back(self, identity: Identity, code: str) -> HandBack | None: ...


def load(name: str) -> Recruiter:
    return cast(Recruiter, importlib.import_module(RECRUITERS[name]))
