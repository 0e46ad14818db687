"""The pins resolve to wheels on every computer that we support. Nothing is installed."""

import subprocess
import sys

import pytest

from psychlab import computer
from tests.support.processes import ROOT, environment

GLIBC = "_".join(map(str, computer.OLDEST_GLIBC))
PLATFORMS = {
    "Linux x86_64": f"x86_64-manylinux_{GLIBC}",
    "Linux aarch64": f"aarch64-manylinux_{GLIBC}",
    "Darwin arm64": "aarch64-apple-darwin",
    "Darwin x86_64": "x86_64-apple-darwin",
}


@pytest.mark.parametrize("python", computer.PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_demos_packages_have_wheels(platform, python):
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-annotate"]
    command += ["--extra=render", "--extra=ml", "--constraint=constraints.txt"]
    command += ["--only-binary=:all:", "--no-python-downloads", f"--python={sys.executable}"]
    command += [f"--python-platform={PLATFORMS[platform]}", f"--python-version={python}"]
    env = environment(MACOSX_DEPLOYMENT_TARGET=f"{computer.OLDEST_MACOS[0]}.0", UV_HTTP_TIMEOUT=180)
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names = {line.partition("==")[0] for line in done.stdout.splitlines()}
    assert ("bpy" in names) == (platform in computer.WHEELS_OF_BPY.get(python, []))
    assert ("torch" in names) == (platform != "Darwin x86_64")
