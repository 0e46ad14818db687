import shutil
import socket
import stat
import subprocess
import sys
import zipfile

import pytest
from django.core.management import execute_from_command_line

from tests.support.processes import ROOT, environment, free_port, manage
from tests.support.studies import create_study


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("export_results none --output out", "no study 'none'"),
        ("export_results nod --output /dev/null/out", "Cannot write"),
        ("simulate_participants nod --count 0", "--count"),
        (
            f"simulate_participants nod --count 1 --url http://127.0.0.1:{free_port()}",
            "Cannot reach",
        ),
        ("import_stimuli own nowhere", "Cannot read nowhere"),
        ("extract_features none", "The sets are: nod"),
        ("select_examples --features README.md --output out", "needs a header row"),
        ("simulate_curricula --features nowhere --output out", "Cannot read nowhere"),
        ("simulate_curricula --dataset imagenet --output out", "no data set 'imagenet'"),
        ("design_curricula --stimuli nod --classes fa1 fz9 --output out", "no class 'fz9'"),
        ("render_stimuli nod --seed 1", "exists with other options"),
        ("render_stimuli ../up", "cannot be a name"),
        ("render_stimuli new --seed -1", "seed"),
        ("render_stimuli new --width 100", "cropped"),
    ],
    ids=lambda value: value.split(" http")[0],
)
def test_bad_input_gets_one_line_that_names_the_cause(
    transactional_db, nod, capfd, arguments, cause
):
    create_study(nod, slug="nod")
    with pytest.raises(SystemExit, match="1"):
        execute_from_command_line(["psychlab", *arguments.split(), "--skip-checks"])
    [line] = capfd.readouterr().err.splitlines()
    assert cause in line


def test_a_busy_port_is_named(demo_home):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = manage(
            "serve", "--port", busy.getsockname()[1], check=False, PSYCHLAB_HOME=demo_home
        )
    assert "Try --port" in done.stderr


def test_any_command_sets_up_a_new_private_home(tmp_path):
    done = manage(
        "export_results", "nod", "--output", tmp_path, check=False, PSYCHLAB_HOME=tmp_path / "new"
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, "none yet" in line) == (1, True)
    assert stat.S_IMODE((tmp_path / "new/secret-key").stat().st_mode) == 0o600


def test_a_second_demo_reuses_everything(demo_home):
    first, second = (manage("demo", "--no-serve", PSYCHLAB_HOME=demo_home).stdout for _ in range(2))
    assert first == second
    assert "Render" not in second


def test_the_web_process_loads_neither_blender_nor_torch(demo_home):
    script = "import sys, psychlab.wsgi, psychlab.asgi, psychlab.urls; "
    script += "print({'bpy', 'torch'} & {*sys.modules})"
    env = environment(PSYCHLAB_HOME=demo_home)
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"set()\n"


def test_a_wheel_has_every_file_of_the_packages(tmp_path):
    packages = ["analysis", "core", "experiments", "jobs", "psychlab", "stimuli"]
    for name in packages:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = {str(each.relative_to(tmp_path)) for each in tmp_path.rglob("*") if each.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    command = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        ".",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert files - set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()) == set()
