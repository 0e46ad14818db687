from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import InputError
from core.options import from_keywords
from jobs import foreground
from stimuli import question_sets
from stimuli.blender import program
from stimuli.models import QuestionSet
from stimuli.questions.scenes import Recipe


class Command(BaseCommand):
    help = "Render scenes of solids with Blender, and write five kinds of question about them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        for name, info in Recipe.model_fields.items():
            text = f"{info.description} The default is {info.default}."
            parser.add_argument(f"--{name}", type=int, metavar="N", help=text)
        parser.add_argument(
            "--output", type=Path, metavar="FILE", help="a zip of the scenes and the questions"
        )

    def handle(self, *, name: str, output: Path | None, **options: Any) -> None:
        given = {key: options[key] for key in Recipe.model_fields if options[key] is not None}
        question_set = QuestionSet.objects.filter(name=name).first()
        if question_set and not given.items() <= question_set.recipe.items():
            existing = Recipe(**question_set.recipe)
            raise CommandError(f"The set {name!r} exists with other options: {existing}.")
        if not (question_set and question_set.is_ready):
            question_set = self._render(name, given, question_set)
        for kind, each in question_sets.kinds(question_set).items():
            self.stdout.write(
                f"{kind}: {each['train']:,} training and {each['test']:,} test questions. Without "
                f"the scene, {each['chance']:.0%} can be answered rightly."
            )
        if output:
            try:
                with output.open("wb") as file:
                    question_sets.write_zip(question_set, file)
            except OSError as error:
                raise CommandError(f"Cannot write {output}: {error.strerror}.") from error
            self.stdout.write(f"Wrote {output}.")

    def _render(self, name: str, given: dict[str, int], begun: QuestionSet | None) -> QuestionSet:
        try:
            recipe = from_keywords(Recipe, begun.recipe if begun else given)
            program.find()
            question_set = begun or question_sets.create_set(name, recipe, None)
        except ValidationError as error:
            raise CommandError(f"{name!r} cannot be a name: {error.messages[0]}") from error
        except (program.BlenderError, InputError) as error:
            raise CommandError(error) from error
        self.stdout.write(question_sets.describe_work(recipe))
        foreground.run_with_progress_bar(question_sets.start(question_set), workers=1)
        question_set.refresh_from_db()
        return question_set
