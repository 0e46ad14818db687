import csv
from pathlib import Path
from typing import Any

import numpy as np
from django.core.management import BaseCommand, CommandError, CommandParser

from analysis.management import arguments
from analysis.teaching import feature_files
from analysis.teaching.options import YOKED
from core.tables.cells import escape_formula
from experiments.teachers import (
    ADAPTIVE_TEACHERS,
    TEACHERS,
    hypotheses,
    pools,
    schedules,
    selection,
)
from experiments.teachers.parameters import Parameters
from experiments.teachers.splitting import TEST_SHARE

DEFAULT_SIZE = 10
HEADER = ("file", "label")


class Command(BaseCommand):
    help = "Choose a teaching set from a table of features, and write its rows in teaching order."

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_teaching_arguments(parser)
        add = parser.add_argument
        add("--teacher", type=str.lower, default="alta", help=", ".join(TEACHERS))
        add("--size", type=int, help=f"{DEFAULT_SIZE}, or with --error as many as it takes")
        add("--error", type=float, help="stop once the expected error on the pool is this low")
        add("--hypothesis-space", choices=["random", "cluster-random"], default="random")
        add(
            "--test-share", type=float, default=TEST_SHARE, help="held out; 0 chooses from all rows"
        )

    def handle(
        self,
        *,
        features: Path,
        output: Path,
        teacher: str,
        size: int | None,
        error: float | None,
        **options: Any,
    ) -> None:
        if teacher not in TEACHERS:
            raise CommandError(f"{_why_not(teacher)} Use {', '.join(TEACHERS)}.")
        if size is None:
            size = DEFAULT_SIZE if error is None else selection.load(teacher).max_size
        if size < 1 or options["seed"] < 0:
            raise CommandError("--size must be at least 1, and --seed at least 0.")
        if not (0 <= options["test_share"] < 1 and 0 <= (error or 0) < 1):
            raise CommandError("--error and --test-share must be at least 0, and less than 1.")
        with arguments.as_command_errors():
            parameters = Parameters(**{name: options[name] for name in Parameters.model_fields})
            files, examples = feature_files.read(features, self.stdout.write)
            arguments.check_output(output, features)
            target = feature_files.class_named(options["target"], examples) or None
            rng = np.random.default_rng(options["seed"])
            problem = pools.build_problem(examples, target, rng, options["test_share"])
            drawn = hypotheses.draw(problem, options["hypothesis_space"], rng)
            lesson = selection.Lesson(drawn, parameters)
            chosen, reached = selection.select(teacher, lesson, size, rng, error)
            rows = [(files[row], examples.classes[row]) for row in problem.pool.rows[chosen]]
            with output.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(map(escape_formula, r) for r in [HEADER, *rows])
        self.stdout.write(
            f"Wrote {len(rows)} examples to {output}, from a pool of {len(problem.pool)} "
            f"({len(problem.test)} held out, {problem.dropped_count} dropped as misclassified). "
            f"The model learner's expected error on the pool is {reached:.3f}."
        )
        if error is not None and reached > error:
            self.stderr.write(f"That is above {error:g}, which {len(rows)} examples did not reach.")


def _why_not(teacher: str) -> str:
    elsewhere = "Try it in a study, or with simulate_teaching."
    if teacher.removesuffix(YOKED) in ADAPTIVE_TEACHERS:
        return (
            f"{teacher} has no set to write, because an adaptive teacher chooses for each person "
            f"while they learn. {elsewhere}"
        )
    if schedules.is_schedule(teacher):
        return f"{teacher} is a schedule, which orders examples but does not choose. {elsewhere}"
    return f"There is no teacher {teacher!r}."
