"""Tests what `make demo` does before it downloads anything, in a copy of the files it needs."""

import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from psychlab import computer
from tests.support.processes import ROOT, environment

FILES = ["Makefile", "psychlab/__init__.py", "psychlab/computer.py", "stimuli/__init__.py"]
FILES += ["stimuli/blender/__init__.py", "stimuli/blender/program.py"]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def run(checkout, *command, **env):
    env = environment(**{"PYTHON": sys.executable} | env)
    return subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)


def finished_venv(checkout, source):
    """Make a .venv that borrows this environment's packages, and has psychlab from `source`."""
    venv.create(checkout / ".venv", symlinks=True)
    [packages] = checkout.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")
    (checkout / ".venv/installed").touch()


@pytest.mark.parametrize("version", ["3.9.6", "3.14.0"])
def test_another_python_is_refused_before_anything_is_made(checkout, version):
    python = checkout / "python"
    python.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo Python {version}')
    python.chmod(0o755)
    done = run(checkout, "make", "demo", PYTHON=python)
    assert done.returncode
    assert f"3.11, 3.12 or 3.13, and {python} is Python {version}. Install" in done.stderr
    assert not (checkout / ".venv").exists()


def test_windows_is_sent_to_wsl_by_make(checkout):
    done = run(checkout, "make", "demo", OS="Windows_NT")
    assert done.returncode
    assert "Run it in WSL" in done.stderr


@pytest.mark.parametrize(
    ("answers", "advice"),
    [
        ({"system": "Windows"}, "WSL"),
        ({"system": "Darwin", "mac_ver": ("12.7.6",)}, "Update macOS"),
        ({"system": "Linux", "libc_ver": ("glibc", "2.17")}, "Docker"),
        ({"system": "Linux", "libc_ver": ("", "")}, "Docker"),
        ({"system": "Linux", "machine": "armv7l"}, "64-bit"),
    ],
)
def test_a_computer_that_cannot_run_it_is_told_what_to_do(monkeypatch, answers, advice):
    for name, answer in answers.items():
        monkeypatch.setattr(platform, name, lambda answer=answer: answer)
    with pytest.raises(SystemExit, match=advice):
        computer.require_installable()


def test_a_working_venv_is_kept_and_a_missing_blender_stops_the_download(checkout):
    finished_venv(checkout, checkout)
    done = run(checkout, "make", "demo", PSYCHLAB_BLENDER=checkout / "nothing")
    assert done.returncode
    assert "is not a program. Install Blender" in done.stderr
    assert (checkout / ".venv/installed").exists()


@pytest.mark.parametrize("problem", ["Python is missing", "never finished", "another folder"])
def test_a_broken_venv_is_made_again(checkout, problem):
    finished_venv(checkout, ROOT if problem == "another folder" else checkout)
    if lost := {"Python is missing": "bin/python", "never finished": "installed"}.get(problem):
        (checkout / ".venv" / lost).unlink()
    done = run(checkout, "scripts/create-venv")
    assert problem in done.stdout
    assert not list(checkout.glob(".venv/**/borrowed.pth"))
    assert run(checkout, ".venv/bin/pip", "--version").returncode == 0


def test_git_on_windows_checks_scripts_out_with_unix_line_ends(checkout):
    shutil.copy(ROOT / ".gitattributes", checkout)
    git = ["git", "-c", "core.autocrlf=true"]
    for arguments in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=out/"]):
        run(checkout, *git, *arguments).check_returncode()
    assert b"\r" not in Path(checkout, "out/scripts/create-venv").read_bytes()
