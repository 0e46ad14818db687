"""Gives each computation a version, which goes into the key of every result that is cached.

The version is a digest of the source code, so nobody has to remember to raise it.
"""

import ast
import functools
import hashlib
import re
import threading
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("analysis", "core", "experiments", "stimuli")
# This matches a module that is named in a string, as in the tables of learners and teachers.
DOTTED_PATH = re.compile(r"(\w+(?:\.\w+)+)(?::\w+)?")
# Python 3.11 can fail when two threads parse at once, as the parts of a resumed job would.
PARSING = threading.Lock()

# Features and renders can take hours, so they outlive an edit that is known to leave their values
# alone. Each computation here has the digest of its source, and the version that this source
# computes. After an edit, put in the new digest, and raise the version if any value could differ
# by more than rounding, which already differs between two processors.
PINNED: dict[tuple[str, ...], tuple[int, int]] = {
    ("stimuli.features",): (0x23EBD777D73E, 1),
    ("analysis.sweeps.class_features", "stimuli.features"): (0x03AD5CB6B18E, 1),
    ("stimuli.rendering",): (0x76D7D7C90841, 0x9317B62C8AD6),
}


@functools.cache
def version_of(*modules: str) -> int:
    """Return the version of what these modules compute. A process reads the source only once."""
    found = digest(*modules)
    pinned_digest, version = PINNED.get(modules, (None, found))
    return version if found == pinned_digest else found


def digest(*modules: str) -> int:
    """Hash these modules and those of ours that they use, without importing any.

    Modules that import Django only store and deliver, so they count only if they are given.
    """
    codes: dict[str, str] = {}
    waiting, seen = list(modules), {*modules, __name__}
    while waiting:
        name = waiting.pop()
        if not (path := _path(name)):
            raise ModuleNotFoundError(f"There is no source file for {name}.")
        text = path.read_text(encoding="utf-8")
        with PARSING:
            tree = ast.parse(text)
        used = set(_used_modules(tree, path))
        if name in modules or not any(each.split(".")[0] == "django" for each in used):
            codes[name] = _code(text, tree)
            waiting += [each for each in used - seen if _path(each)]
            seen |= used
    listing = "\n".join(f"{name}\n{code}" for name, code in sorted(codes.items()))
    # Twelve digits fit a database's integer.
    return int(hashlib.sha256(listing.encode()).hexdigest()[:12], 16)


def _path(module: str) -> Path | None:
    parts = module.split(".")
    if parts[0] not in PACKAGES:
        return None
    base = ROOT.joinpath(*parts)
    # `Path.exists` will not do: some file systems take the class `Ewc` for the module `ewc`.
    paths = (base / "__init__.py", base.with_suffix(".py"))
    return next((each for each in paths if each in _sources(ROOT / parts[0])), None)


@functools.cache
def _sources(package: Path) -> set[Path]:
    return set(package.rglob("*.py"))


def _used_modules(tree: ast.Module, path: Path) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (each.name for each in node.names)
            case ast.ImportFrom():
                above = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
                base = ".".join(filter(None, [*above, node.module]))
                inner = (f"{base}.{each.name}" for each in node.names)
                yield from (each if _path(each) else base for each in inner)
            case ast.Constant(value=str(text)) if named := DOTTED_PATH.fullmatch(text):
                yield named[1]


def _code(text: str, tree: ast.Module) -> str:
    """Return the source without its docstrings, blank lines and comment lines.

    Unlike a dump of the syntax tree, this is the same in every version of Python.
    """
    lines = text.split("\n")
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant(value=str()), end_lineno=int(last)):
                lines[node.lineno - 1 : last] = [""] * (last - node.lineno + 1)
    return "\n".join(line for line in lines if line.strip()[:1] not in ("", "#"))
