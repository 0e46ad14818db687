import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import pydantic
from django.core.management import CommandError, CommandParser

from core.options import SINGULARS, describe_errors
from experiments.teachers.parameters import Parameters
from stimuli.backbones import BackboneError

Options = TypeVar("Options", bound=pydantic.BaseModel)


def add_options(parser: CommandParser, model: type[pydantic.BaseModel]) -> None:
    for name, info in model.model_fields.items():
        flags = [f"--{each.replace('_', '-')}" for each in (SINGULARS.get(name), name) if each]
        is_list = get_origin(info.annotation) is list
        how: dict[str, Any] = {"nargs": "+", "action": "extend"} if is_list else {}
        if get_origin(info.annotation) is Literal:
            how = {"choices": get_args(info.annotation), "type": str.lower}
        usual = " ".join(info.default) if is_list else info.default
        explained = f"{info.description}{f' Default: {usual}.' if usual else ''}".replace("%", "%%")
        parser.add_argument(*flags, dest=name, default=argparse.SUPPRESS, help=explained, **how)


def read_options(model: type[Options], given: dict[str, Any]) -> Options:
    chosen = {name: value for name, value in given.items() if name in model.model_fields}
    if sizes := chosen.get("task_sizes"):
        chosen["task_sizes"] = " ".join(map(str, sizes)).replace(",", " ").split()
    return model(**chosen)


def figure_format(figure: Path | None) -> str:
    from analysis.plotting import FORMATS

    if (name := figure.suffix.lower()[1:] if figure else "svg") not in FORMATS:
        raise CommandError(f"The figure's name must end in {', '.join(FORMATS)}.")
    return name


def add_teaching_arguments(parser: CommandParser) -> None:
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
    """Refuse an unusable output path, before work that may take long."""
    if output.is_dir():
        raise CommandError(f"{output} is a folder. Give the name of a file.")
    if given and output.resolve() == given.resolve():
        raise CommandError(f"The output would overwrite the input, {given}.")
    output.parent.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def as_command_errors() -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        raise CommandError(describe_errors(error)) from error
    except (ValueError, BackboneError) as error:
        raise CommandError(error) from error
    except OSError as error:
        raise CommandError(f"Cannot write {error.filename}: {error.strerror}.") from error
