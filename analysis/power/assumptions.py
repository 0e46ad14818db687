"""Each number in a plan is as the researcher stated it, or else from the pilot, or else a guess."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, assert_never

from analysis.stats.formatting import count, number, span
from experiments import paradigms
from experiments.paradigms.curriculum import curricula

from .options import MAX_CURRICULA, Options, Pilot

# Neither paper published its participants' data, so these guesses are no more than plausible.
GUESSES = {
    "curriculum": {"effect": 4, "person_sd": 15},
    "teaching": {"effect": 8, "person_sd": 15, "set_sd": 3},
}
MEANINGS = {
    "curriculum": "Curricula's true final accuracies have a standard deviation of",
    "teaching": "The best condition is above the others by",
    "person_sd": "People within a condition have a standard deviation of",
    "set_sd": "One teacher's sets have a standard deviation of",
}
PAPER_PEOPLE_PER_CONDITION = {"curriculum": 4, "teaching": 30}
PAPER_TASK_SIZES, PAPER_CONDITIONS = [2, 1, 1, 1], 4


@dataclass(frozen=True)
class Assumptions:
    options: Options
    paradigm: str
    participants: list[int]
    # This is the number of curricula, or of teaching conditions.
    conditions: int
    task_sizes: list[int]
    minutes: float
    # The plan reports on each of these effects, and the main one comes first.
    effects: list[float]
    person_sd: float
    set_sd: float
    sentences: list[str]

    def cost_cents(self, participants: int) -> int:
        options = self.options
        values = options.hourly_pay, self.minutes, options.fee_percent, options.unusable_percent
        hourly, minutes, fee, unusable = (Decimal(str(each)) for each in values)
        paid = math.ceil(100 * participants / (100 - unusable))
        return math.ceil(paid * math.ceil(hourly * 100 * minutes / 60) * (100 + fee) / 100)


def resolve(options: Options, pilot: Pilot | None) -> Assumptions:
    """Fill in every assumption, or raise ValueError if the study cannot be planned."""
    paradigm = pilot.paradigm if pilot else options.paradigm

    def choose(name: str, guess: Any, how: str = "a guess") -> tuple[Any, str]:
        for values, provenance in ((options, "as stated"), (pilot, "from the pilot")):
            if (value := getattr(values, name, None)) not in (None, []):
                return value, provenance
        return guess, how

    sizes = choose("task_sizes", PAPER_TASK_SIZES)[0]
    if paradigm == "curriculum":
        conditions = curricula.count(sizes)
        if not 2 <= conditions <= MAX_CURRICULA:
            raise ValueError(
                f"Those task sizes make {count(conditions, 'curriculum', 'curricula')}, and a plan "
                f"takes 2 to {MAX_CURRICULA}."
            )
        condition = ">".join("+".join("x" * size) for size in sizes)
        fewest = min(options.few_curricula, conditions)
    elif paradigm == "teaching":
        fewest = conditions = choose("conditions", PAPER_CONDITIONS)[0]
        condition = "random"
    else:
        assert_never(paradigm)
    usual_count = PAPER_PEOPLE_PER_CONDITION[paradigm] * conditions
    participants = sorted(set(options.participants)) or [usual_count]
    if participants[0] < 2 * fewest:
        raise ValueError(
            f"{fewest} conditions need {2 * fewest} participants or more, for any test."
        )

    values, sentences = {}, []
    if pilot:
        finishers = count(pilot.participants, "usable finisher")
        sentences.append(f"The pilot is {pilot.name}, with {finishers}.")
    for name, guess in GUESSES[paradigm].items():
        values[name], provenance = choose(name, guess)
        meaning = MEANINGS[paradigm if name == "effect" else name]
        sentences.append(f"{meaning} {number(values[name], 1)} points ({provenance}).")
    effects = [values["effect"]]
    if pilot and pilot.effect_interval and options.effect is None:
        effects += pilot.effect_interval
        sentences.append(
            f"The pilot fits any effect from {span(*pilot.effect_interval, 1)} points (95% "
            "interval), so both ends are shown. Plan for the least effect that would matter."
        )
        if paradigm == "teaching":
            sentences.append("The lead of whichever condition did best in a pilot flatters it.")
    design = paradigms.load(paradigm)
    estimate = design.placeholders(design.Settings(), condition)["minutes"]
    minutes, provenance = choose("minutes", estimate, "the estimate for the paper's design")
    sentences.append(
        f"A person takes {minutes:g} minutes ({provenance}), at {number(options.hourly_pay)} "
        f"an hour and a fee of {options.fee_percent:g}%. Of those paid, "
        f"{options.unusable_percent:g}% are unusable."
    )
    return Assumptions(
        options,
        paradigm,
        participants,
        conditions,
        sizes,
        minutes,
        list(dict.fromkeys(effects)),
        values["person_sd"],
        values.get("set_sd", 0),
        sentences,
    )
