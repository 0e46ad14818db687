"""A paradigm that the core has never heard of: do blocked or interleaved classes teach better?

It has no test. Every trial gives feedback, and those of the second half are scored.
"""

from pydantic import Field

from experiments.paradigms.common.events import EventKind
from experiments.paradigms.common.material import shuffled
from experiments.paradigms.common.plans import Plan, PlannedTrial, TrialKind
from experiments.paradigms.common.quality_rules import COMMON_RULES, Rule
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.texts import CommonTexts
from experiments.paradigms.interface import Paradigm, StartingDesign


class Settings(CommonSettings):
    trials_per_class: int = Field(default=2, ge=1, description="This many are in each half.")


def check_hint(plan, record):
    if plan.trial_at(record.trial_index).kind != "early":
        raise ValueError("Hints end half-way.")


class SlowAnswer(Rule[Settings]):
    name, title = "slow", "A very slow answer"

    def describe(self, settings):
        return "An answer takes over a minute."

    def check(self, settings, run):
        return "One took over a minute." if any(r.rt_ms > 60_000 for r in run.responses) else None


class Interleaving(Paradigm[Settings, CommonTexts]):
    title = "Blocked or interleaved?"
    Settings = Settings
    Texts = CommonTexts
    trial_kinds = {"early": TrialKind("First half"), "late": TrialKind("Second half", True)}
    event_kinds = {"hint": EventKind(check_hint, "Hint taken")}
    quality_rules = (*COMMON_RULES, SlowAnswer())
    factors = {"is_blocked": "1 if each class's trials came together."}
    measures = {"hints": "How many hints they took."}

    def start(self, material):
        return StartingDesign(Settings(), CommonTexts())

    def conditions(self, settings, material):
        if 2 * settings.trials_per_class * len(material.classes()) > len(material.examples):
            raise ValueError("There are too few images.")
        return ["blocked", "interleaved"]

    def placeholders(self, settings, condition):
        return {"minutes": settings.trials_per_class}

    def draw_plan(self, settings, texts, condition, turn, material, rng):
        plan = Plan(factors={"is_blocked": condition == "blocked"})
        choices, count = {name: name for name in material.classes()}, settings.trials_per_class
        images = shuffled(material.examples, rng)
        by_class = [[image for image in images if image.class_name == name] for name in choices]
        for half, kind in enumerate(self.trial_kinds):
            shown = [image for own in by_class for image in own[half * count :][:count]]
            shown = shown if condition == "blocked" else shuffled(shown, rng)
            plan.page[kind] = plan.add_bundle(shown)
            common = {"task": 1, "kind": kind, "choices": choices, "gives_feedback": True}
            plan.trials += [
                PlannedTrial(image_id=each.id, true_class=each.class_name, **common)
                for each in shown
            ]
        return plan

    def simulate(self, settings, material, store):
        def take_part(plan, rng):
            yield {"kind": "hint", "trial_index": 0}
            for index, trial in enumerate(plan.trials):
                wrong = next(label for label in trial.choices if label != trial.true_label)
                answer = trial.true_label if trial.kind == "late" else wrong
                rt_ms = rng.lognormal(7, 0.3)
                yield {"kind": "trial", "trial_index": index, "response": answer, "rt_ms": rt_ms}

        return take_part

    def measure(self, plan, answers, events):
        return {"hints": sum(event.kind == "hint" for event in events)}
