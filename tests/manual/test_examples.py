"""Runs each page's commands and Python in order, in a folder with the files that the page names.

The R of the tutorial is run by tests/browser/test_tutorial.py.
"""

import itertools
import re
import shlex
from pathlib import Path

import pytest
import yaml
from celery.bin.celery import celery
from django.conf import settings
from django.core.management import call_command, get_commands, load_command_class

from psychlab.demo import SHORT_SETTINGS
from stimuli.fribbles.catalogue import Recipe
from tests.manual.pages import PAGES, blocks, code_spans, commands
from tests.support import material, vectors
from tests.support.processes import ROOT, manage
from tests.support.studies import create_study, teaching_study

PSYCHLAB = ".venv/bin/psychlab"
# These options are added to the manual's commands to make them quick. A later option wins.
SMALLER = {
    "plan_study": "--simulations 100",
    "render_stimuli tools": "--width 96 --height 72",
    "render_questions": "--scenes 500",
    "simulate_curricula --questions": "--sample 4 --seeds 2",
    "simulate_participants": "--count 6",
    "simulate_teaching": "--learners 2 --max-size 3",
    "simulate_curricula --stimuli": "--sample 4 --seeds 2",
    "simulate_curricula --dataset": "--sample 12 --seeds 2 --image-px 32",
    "design_curricula --dataset": "--image-px 32 --backbone-epochs 1",
}
# The commands that start with these words are only checked, for these reasons.
NOT_RUN = {
    f"{PSYCHLAB} serve": "It never ends. tests/deployment/ starts it.",
    f"{PSYCHLAB} demo": "It takes minutes. The fixture `demo_home` runs it.",
    ".venv/bin/celery": "It needs Redis and never ends. tests/deployment/test_workers.py runs it.",
    ".venv/bin/python": "A benchmark takes minutes, and needs an idle machine.",
    ".venv/bin/pip": "It would change the environment in which the tests run.",
    ".venv/bin/pytest": "It would run the tests from within a test.",
    "pip": "It would change the environment. scripts/check-install runs it.",
    "make": "It installs packages, and then serves or runs these very tests.",
    "docker": "It needs a Docker daemon. tests/deployment/test_compose.py runs the services.",
    "echo": "It only writes the settings for Docker.",
}
# Each page starts with these fixtures. The slow pages need Blender, weights or a new process.
FIXTURES = {
    "docs/analysis/continual-learners.md": ["nod_with_features", "small_fashion_mnist"],
    "docs/analysis/designers.md": ["nod_with_features", "distances"],
    "docs/analysis/notebooks.md": ["photos"],
    "docs/analysis/papers.md": ["small_fashion_mnist"],
    "docs/analysis/reports.md": ["simulated_study_and_tables"],
    "docs/analysis/teachers.md": ["photos"],
    "docs/operating/site.md": ["typed_account", "own_files"],
    "docs/studies/best-order.md": ["nod"],
    "docs/studies/data.md": ["pilot"],
    "docs/studies/designing.md": ["short_study", "admin_user", "nod_with_features", "study_config"],
    "docs/studies/images.md": ["photos"],
    "docs/studies/objects.md": ["complete_nod", "meshes"],
    "docs/studies/payments.md": ["short_study"],
    "docs/studies/planning.md": ["pilot"],
    "docs/studies/teaching-results.md": ["alta_study", "photos", "teaching_trials"],
}
SLOW_PAGES = {
    "continual-learners",
    "deploying",
    "images",
    "learning-networks",
    "notebooks",
    "objects",
    "papers",
    "questions",
    "site",
}


def reason_not_to_run(words):
    line = " ".join(words) + " "
    return next((why for start, why in NOT_RUN.items() if line.startswith(f"{start} ")), None)


def shell_commands(page):
    return [each for kind, text in blocks(page) if kind == "sh" for each in commands(text)]


def has_examples(page):
    has_python = any(kind == "python" for kind, _ in blocks(page))
    return has_python or any(not reason_not_to_run(words) for _, words in shell_commands(page))


def csv_example(page):
    [text] = [text for kind, text in blocks(page) if kind == "csv"]
    return text


@pytest.fixture
def folder(transactional_db, tmp_path, monkeypatch):
    """The commands' jobs run in threads, which see only what is committed."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def own_files(folder, settings):
    """A sweep of the shared folder would take the files of other tests' fixtures for unused."""
    settings.MEDIA_ROOT = folder / "files"


@pytest.fixture
def photos(folder):
    """The labels are those of the manual's example, continued for the remaining images."""
    table = material.feature_table(per_class=10)
    table["file"] = [f"{row.label}/{row.Index % 10 + 1:03}.jpg" for row in table.itertuples()]
    table.to_csv("features.csv", index=False)
    labels = csv_example("docs/studies/images.md")
    for row in table.itertuples():
        image = material.encoded(material.scene(row.Index), "JPEG")
        material.write(folder, {f"photos/{row.file}": image, f"explanations/{row.file}": image})
        if row.file not in labels:
            labels += f"{row.file},{row.label},other-{row.Index}\n"
    Path("labels.csv").write_text(labels)


@pytest.fixture
def meshes(folder):
    material.boxes(folder / "meshes", classes="a")


@pytest.fixture
def distances(folder):
    Path("distances.csv").write_text(csv_example("docs/analysis/designers.md"))


@pytest.fixture
def teaching_trials(folder):
    Path("trials.csv").write_text(csv_example("docs/studies/teaching-results.md"))


@pytest.fixture
def study_config(folder):
    [text] = [text for kind, text in blocks("docs/studies/designing.md") if kind == "json"]
    Path("spacing.json").write_text(text)


@pytest.fixture
def small_fashion_mnist(folder, settings):
    vectors.write_mnist(folder / "datasets/fashion-mnist", per_class=4)
    settings.DATASETS_FOLDER = str(folder / "datasets")


@pytest.fixture
def nod_with_features(nod):
    material.add_class_features(nod)


@pytest.fixture
def complete_nod(nod):
    """The set gets the recipe and the hash that a render would have given it."""
    nod.recipe = Recipe().model_dump()
    nod.save()
    nod.mark_complete()
    return nod


@pytest.fixture
def short_study(complete_nod):
    return create_study(complete_nod, SHORT_SETTINGS, slug="nod-short")


@pytest.fixture
def alta_study(trees):
    return teaching_study(trees, "random", slug="alta")


@pytest.fixture
def pilot(short_study):
    """Simulated participants stand in for real ones, so that the default export has rows."""
    call_command("simulate_participants", short_study.slug, count=6)
    short_study.participations.update(mode="live")


@pytest.fixture
def simulated_study_and_tables(folder, nod, nod_with_features):
    """They have three of the five classes, which keeps the report small."""
    create_study(nod, SHORT_SETTINGS, slug="nod-simulated")
    call_command("simulate_participants", "nod-simulated", count=6)
    choice = ["--stimuli", "nod", "--classes", *SHORT_SETTINGS["classes"], "--task-sizes", "2", "1"]
    call_command("simulate_curricula", *choice, "--seeds", "1", "--output", "nod.csv")
    call_command("design_curricula", *choice, "--output", "scores.csv")


@pytest.fixture
def typed_account(monkeypatch):
    """These are the answers to the questions that `createsuperuser` asks at a terminal."""
    answers = iter(["researcher", ""])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    monkeypatch.setattr("getpass.getpass", lambda prompt="": "long and unusual")


def run(variables, words):
    assert words[0] == PSYCHLAB, f"Run {words[0]} here, or say in NOT_RUN why it cannot be run."
    arguments = words[1:]
    for start, options in SMALLER.items():
        if " ".join(arguments).startswith(start):
            arguments += options.split()
    if variables:
        # Django reads its settings once, so other variables need another process.
        assert not manage(*arguments, **variables).stderr
    elif "--help" in arguments:
        with pytest.raises(SystemExit, match="0"):
            call_command(*arguments)
    else:
        call_command(*arguments)
    for flag, value in itertools.pairwise(arguments):
        if flag in ("--output", "--figure"):
            path = Path(value)
            assert any(path.iterdir()) if path.is_dir() else path.stat().st_size


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if Path(page).stem in SLOW_PAGES else [])
        for page in filter(has_examples, PAGES)
    ],
)
def test_the_examples_of_a_page_run(page, folder, request):
    for name in FIXTURES.get(page, []):
        request.getfixturevalue(name)
    for kind, text in blocks(page):
        if kind == "python":
            exec(compile(text, page, "exec"), {})
        elif kind == "sh":
            for variables, words in commands(text):
                if not reason_not_to_run(words):
                    run(variables, words)


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_the_tests_by_its_language(page):
    allowed = {"sh", "python", "csv", "text", *(["r"] if page.endswith("tutorial.md") else [])}
    allowed |= {"json"} if page.endswith("designing.md") else set()
    assert {kind for kind, _ in blocks(page)} <= allowed


def check_psychlab(name, *arguments):
    command = load_command_class(get_commands()[name], name)
    command.create_parser("psychlab", name).parse_args(arguments)


def check_celery(*arguments):
    flag, app, name, *options = arguments
    assert (flag, app) == ("--app", "psychlab")
    parameters = {each: param for param in celery.commands[name].params for each in param.opts}
    assert set(options[::2]) <= set(parameters)
    if "--queues" in options:
        queues = {queue for _, queue in settings.JOB_KINDS.values()}
        assert options[options.index("--queues") + 1] in queues


def check_benchmark(*arguments):
    """Some benchmarks import Avalanche or start Django, so their source is read instead."""
    is_module = arguments[0] == "-m"
    path = arguments[1].replace(".", "/") + ".py" if is_module else arguments[0]
    source = (ROOT / path).read_text()
    assert '__name__ == "__main__"' in source
    if path == "benchmarks/sites.py":
        assert all(f'"{choice}"' in source for choice in arguments[3:5])
        source += (ROOT / f"benchmarks/{arguments[4]}.py").read_text()
    assert all(f'"{flag}"' in source for flag in arguments if flag.startswith("--"))


def check_pip(*arguments):
    [extras] = re.findall(r"\[(.*)\]", arguments[-1])
    for extra in extras.split(","):
        assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()


def check_pytest(path, *flags):
    assert (ROOT / path).exists()
    conftests = "".join(each.read_text() for each in ROOT.glob("tests/**/conftest.py"))
    assert all(f'"{flag}"' in conftests for flag in flags if flag != "-s")


def check_make(*arguments):
    makefile = (ROOT / "Makefile").read_text()
    scripts = "".join(path.read_text() for path in ROOT.glob("scripts/*") if path.is_file())
    for argument in arguments:
        name, is_variable, _ = argument.partition("=")
        assert name in makefile + scripts if is_variable else f"\n{name}:" in makefile


def check_docker(*arguments):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    line = " ".join(arguments)
    for profile in re.findall(r"--profile (\S+)", line):
        assert any(profile in service.get("profiles", []) for service in services.values())
    for service in re.findall(r"(?:exec|logs|cp|run(?: --rm| --\w+ \S+)*) (\w+)", line):
        assert service in services
    for inner in re.findall(r"psychlab ([a-z][^&]*)", line):
        check_psychlab(*shlex.split(inner))


def check_echo(setting, *redirection):
    assert f'"{setting.partition("=")[0]}"' in (ROOT / "psychlab/settings.py").read_text()
    assert redirection == (">", ".env")


CHECKS = {
    "psychlab": check_psychlab,
    "celery": check_celery,
    "python": check_benchmark,
    "pip": check_pip,
    "pytest": check_pytest,
    "make": check_make,
    "docker": check_docker,
    "echo": check_echo,
}


def commands_that_are_not_run():
    """Some are named in a sentence, and not in a block."""
    fenced = [words for page in PAGES for _, words in shell_commands(page)]
    spans = [span for page in PAGES for span in code_spans(page)]
    named = [each.split() for each in spans if re.match(r"make |docker |\.venv/bin/pytest ", each)]
    return sorted({shlex.join(words) for words in fenced + named if reason_not_to_run(words)})


@pytest.mark.parametrize("line", commands_that_are_not_run())
def test_a_command_that_cannot_run_here_fits_the_program_or_file_that_it_names(line):
    program, *arguments = shlex.split(line)
    CHECKS[Path(program).name](*arguments)
