from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from analysis.continual.options import SimulationOptions
from analysis.management import curricula
from analysis.management.arguments import as_command_errors, read_options
from analysis.sweeps import runs, simulations


class Command(BaseCommand):
    help = "Train continual learners on every curriculum, and write their accuracy after each task."

    def add_arguments(self, parser: CommandParser) -> None:
        curricula.add_arguments(parser, SimulationOptions, takes_distances=False)

    def handle(self, **given: Any) -> None:
        output: Path = given["output"]
        with as_command_errors():
            options = read_options(SimulationOptions, given)
            example_set = curricula.read_example_set(given, self.stdout.write)
            plan = simulations.plan(example_set, options, runs.has_gpu)
            self.stdout.write(plan.estimate)
            results = curricula.finish(simulation := plan.start(owner=None))
            curricula.write(output, simulations.table(simulation))
        for result in results:
            low, high = (f"{each:.3f}" for each in result["alpha_range"])
            span = f"is {low}" if low == high else f"from {low} to {high}"
            head = result["head"] and f", with the {result['head']} head"
            line = f"{result['name']}: α {span}{head}."
            if result.get("ignores_order"):
                line += " The order of tasks cannot change it."
            for best in result["best"][:1]:
                ties = f", tied with {best['ties']:,} more" if best["ties"] else ""
                line += f" The highest F is {best['f']:.3f}, for {best['curriculum']}{ties}."
            if (agreement := result["agreements"]["f"]) is not None:
                line += f" Between seeds, ρ = {agreement:.2f} for F."
            self.stdout.write(line)
            if result["chances"] and (kinds := simulations.class_accuracies(simulation, result)):
                listed = ", ".join(f"{name} {value:.3f}" for name, value in kinds)
                self.stdout.write(f"  Final accuracy by kind, over all curricula: {listed}.")
            for warning in result["warnings"]:
                self.stderr.write(warning, self.style.WARNING)
        self.stdout.write(f"Wrote {output}.")
