from collections import Counter
from pathlib import Path
from typing import Any, get_args

import pydantic
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import InputError
from core.options import describe_errors
from jobs import foreground
from stimuli import giveaways, rendering
from stimuli.blender import program
from stimuli.fribbles import descriptions
from stimuli.fribbles.catalogue import Recipe
from stimuli.fribbles.categories import Likeness, Structure
from stimuli.models import StimulusSet
from stimuli.readers import class_names


class Command(BaseCommand):
    help = "Render Fribbles or your own meshes with Blender. Run it again to resume a render."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--structure", choices=get_args(Structure), help="nod by default")
        parser.add_argument("--families", type=int, metavar="N", help="the number of classes")
        parser.add_argument("--instances", type=int, metavar="N", help="the number in each family")
        parser.add_argument("--likeness", choices=get_args(Likeness), help="least alike first")
        parser.add_argument("--preset", choices=["nod", "nod-full"], default="nod")
        parser.add_argument("--meshes", type=Path, metavar="DIR", help="OBJ, glTF, PLY or STL")
        parser.add_argument("--up", choices=["y", "z"], default="y", help="ignored for glTF files")
        parser.add_argument("--skip-unusable", action="store_true", help="go on without bad meshes")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--recolour", action="store_true", help="new colours per test view")
        parser.add_argument("--width", type=int, default=640, dest="width_px", metavar="PIXELS")
        parser.add_argument("--height", type=int, default=480, dest="height_px", metavar="PIXELS")

    def handle(self, *, name: str, meshes: Path | None, **options: Any) -> None:
        notes: list[str] = []
        reading = {"up": options["up"], "skips_unusable": options["skip_unusable"]}
        try:
            recipe = Recipe(**{field: options[field] for field in Recipe.model_fields})
            if meshes and recipe.is_to_order:
                raise CommandError(
                    "--structure, --families, --instances and --likeness are for Fribbles. The "
                    "classes and instances of --meshes come from its folder."
                )
            program.find()
            stored = rendering.store_meshes(meshes, notes, **reading) if meshes else []
            stimulus_set = StimulusSet.objects.filter(name=name).first()
            stimulus_set = stimulus_set or rendering.create_set(name, recipe, None, stored, notes)
        except pydantic.ValidationError as error:
            raise CommandError(describe_errors(error)) from error
        except ValidationError as error:
            raise CommandError(f"{name!r} cannot be a name: {error.messages[0]}") from error
        except (program.BlenderError, InputError) as error:
            raise CommandError(error) from error
        rendering.replace_outdated_meshes(stimulus_set, stored, notes)
        if stimulus_set.source == StimulusSet.Source.IMPORTED or stimulus_set.meshes != stored:
            raise CommandError(
                f"The set {name!r} already exists, with other objects or with these as another "
                "version read them. Choose another name."
            )
        if (existing := Recipe(**stimulus_set.recipe)) != recipe:
            raise CommandError(f"The set {name!r} exists with other options: {existing}.")
        for note in notes:
            self.stdout.write(note)
        if stored:
            classes = class_names.format_counts(Counter(mesh["class_name"] for mesh in stored))
            self.stdout.write(f"There are {len(stored)} meshes: {classes}.")
        if recipe.is_to_order:
            self.stdout.write(descriptions.describe(recipe).summary)
        if not (stored or stimulus_set.is_ready):
            self.stdout.write(rendering.describe_work(recipe))
        foreground.run_with_progress_bar(rendering.start(stimulus_set))
        self.stdout.write(str(giveaways.check(stimulus_set)))
        self.stdout.write(f"The set {name!r} has {stimulus_set.stimuli.count()} images.")
