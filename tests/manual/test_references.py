"""Whatever the manual links to or names must exist."""

import functools
import os
import re
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import get_commands, load_command_class
from django.urls import resolve
from django.utils.text import capfirst

from tests.manual.pages import PAGES, anchors, code_spans, inline_tokens, link_targets
from tests.support.processes import ROOT

APPS = ["psychlab", "analysis", "experiments", "stimuli", "jobs", "core"]
SOURCE_FOLDERS = [*APPS, "frontend/src", "scripts"]
FOLDERS = [*APPS, "frontend", "scripts", "benchmarks", "tests", "docs"]
# These are flags of Celery, Docker Compose and WSL.
FOREIGN_FLAGS = {"--pool", "--profile", "--scale", "--install"}


def read_text_files(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    kept = [path for path in paths if path.suffix in ("", ".py", ".ts", ".html") and path.is_file()]
    return "\n".join(path.read_text() for path in kept if "migrations" not in path.parts)


@functools.cache
def source():
    return read_text_files(*SOURCE_FOLDERS)


@functools.cache
def development_source():
    tests = [path for path in (ROOT / "tests").rglob("*.py") if path.parent.name != "manual"]
    files = [*tests, ROOT / "Makefile", ROOT / "docker-compose.yml", ROOT / "pyproject.toml"]
    return read_text_files("benchmarks") + "\n".join(path.read_text() for path in files)


@functools.cache
def own_commands():
    own = {name: app for name, app in get_commands().items() if app in APPS}
    return {name: load_command_class(app, name) for name, app in own.items()}


def linked_file(page, target):
    path = target.partition("#")[0]
    return os.path.normpath(Path(page).parent / path) if path else page


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for target in link_targets(page):
        file, anchor = linked_file(page, target), target.partition("#")[2]
        assert (ROOT / file).is_file(), target
        assert not anchor or anchor in anchors(file), target


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    listed = {linked_file("README.md", target) for target in link_targets("README.md")}
    index = "docs/benchmarks.md"
    listed |= {linked_file(index, each) for each in link_targets(index) if "benchmarks/" in each}
    assert set(PAGES) - listed == {"README.md"}
    shown = {linked_file(page, target) for page in PAGES for target in link_targets(page)}
    assert {f"docs/images/{path.name}" for path in (ROOT / "docs/images").iterdir()} <= shown


def test_the_code_points_to_pages_that_exist():
    named = set(re.findall(r"docs/[\w/-]+\.md", source() + development_source()))
    assert named
    assert named <= set(PAGES)


@pytest.mark.parametrize("page", PAGES)
def test_paths_in_the_repository_exist(page):
    paths = [span for span in code_spans(page) if re.match(rf"({'|'.join(FOLDERS)})/", span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_flags_exist(page):
    parsers = [command.create_parser("psychlab", name) for name, command in own_commands().items()]
    known = {
        flag for parser in parsers for action in parser._actions for flag in action.option_strings
    }
    flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(code_spans(page))))
    unknown = flags - known - FOREIGN_FLAGS
    assert [flag for flag in unknown if f'"{flag}"' not in development_source()] == []


@pytest.mark.parametrize("page", PAGES)
def test_columns_variables_and_other_names_are_in_the_code(page):
    # These names are made up for an example, or are put together when the program runs.
    composed = {"survey_age", "test_set", "red_oak", "fb1_2313", "_FILE", "DATABASE_PASSWORD_FILE"}
    composed |= {"SONA_CREDIT_TOKEN_123", "DEMO_HOME"}
    is_name = re.compile(r"\w*_\w+|[A-Z]{4,}|(?:[A-Z][a-z]+){2,}").fullmatch
    names = set(filter(is_name, code_spans(page))) - composed - set(get_commands())
    assert names - words_in_the_code() == set()


@functools.cache
def words_in_the_code():
    return set(re.findall(r"\w+", source() + development_source()))


@pytest.mark.parametrize("page", PAGES)
def test_words_in_bold_are_on_some_screen(page):
    # Django makes labels from the names of models and fields.
    models = [model._meta for model in apps.get_models()]
    names = [name for meta in models for name in (meta.verbose_name, meta.verbose_name_plural)]
    names += [field.verbose_name for meta in models for field in meta.many_to_many + meta.fields]
    labels = source() + " ".join(capfirst(str(name)) for name in names)
    tokens = inline_tokens(page)
    bold = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "strong_open"]
    assert [text for text in bold if text not in labels] == []


def test_every_command_and_variable_is_listed():
    listed = set(code_spans("docs/operating/site.md"))
    assert set(own_commands()) <= listed
    assert (
        set(re.findall(r'"(PSYCHLAB_\w+)"', (ROOT / "psychlab/settings.py").read_text())) <= listed
    )


def test_the_routes_of_the_api_exist():
    spans = code_spans("docs/operating/architecture.md")
    routes = [span.split() for span in spans if span.startswith(("GET /", "POST /"))]
    assert routes
    for method, path in routes:
        assert hasattr(resolve(path.lower()).func.view_class, method.lower()), path
