"""What the commands share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pydantic
from django.core.management import CommandError, CommandParser

from experiments.teachers.parameters import Parameters
from stimuli.backbones import BackboneError
from stimuli.model_forms import describe_errors


def add_teaching(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--features", type=Path, required=True, metavar="FILE", help="file, label, group, features")
    add("--target", default="", metavar="CLASS", help="without one, all classes are taught at once")
    add("--output", type=Path, required=True, metavar="FILE")
    add("--seed", type=int, default=0)
    for name, kind in {"alpha": float, "beta": float, "gamma": float, "eta": int}.items():
        info = Parameters.model_fields[name]
        add(f"--{name}", type=kind, default=info.default, help=info.description)
    add("--no-b", dest="uses_b", action="store_false", help="leave out contrast between examples")
    add("--no-c", dest="uses_c", action="store_false", help="leave out the wearing off of looks")


def check_output(output: Path, given: Path | None) -> None:
    """Before the work, which may be long."""
    if output.is_dir():
        raise CommandError(f"{output} is a folder. Give the name of a file.")
    if given and output.resolve() == given.resolve():
        raise CommandError(f"The output would overwrite the input, {given}.")
    output.parent.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        raise CommandError(describe_errors(error)) from error
    except (ValueError, BackboneError) as error:
        raise CommandError(error) from error
    except OSError as error:
        raise CommandError(f"Cannot write {error.filename}: {error.strerror}.") from error
