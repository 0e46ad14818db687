"""The compose file's own commands, as local processes, with S3 for files and Caddy in front."""

import contextlib
import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.support.processes import ROOT, Process, environment, free_port, wait_until
from tests.support.services import PATH, PostgreSQL, program
from tests.support.studies import read_dataset


@pytest.fixture(scope="module")
def services():
    compose = [program("docker-compose"), "--env-file", os.devnull, "--profile", "*"]
    printed = subprocess.check_output(
        [*compose, "config", "--format=json", "--no-env-resolution"], cwd=ROOT
    )
    return json.loads(printed)["services"]


def test_every_lasting_service_restarts_and_is_checked_and_only_the_web_is_published(services):
    lasting = {k: v for k, v in services.items() if k not in ("secrets", "migrate", "address")}
    assert all(s["restart"] == "unless-stopped" and s["healthcheck"] for s in lasting.values())
    assert {name for name, s in services.items() if "ports" in s} == {"web", "caddy"}
    assert services["web"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert (services["gpu"]["profiles"], services["caddy"]["profiles"]) == (["gpu"], ["https"])
    assert services["gpu"]["command"] == services["simulator"]["command"]
    targets = {s["build"]["target"] for s in services.values() if "build" in s}
    assert targets <= set(re.findall(r"FROM .* AS (\w+)", (ROOT / "Dockerfile").read_text()))


def test_every_package_goes_into_the_image():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    packages = {name.rstrip("*") for name in tools["setuptools"]["packages"]["find"]["include"]}
    assert packages <= set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))


@pytest.mark.parametrize(
    ("url", "is_accepted"),
    [
        ("HTTPS://Lab.example.org/", True),
        ("https://lab.example.org:443", True),
        ("https://lab.example.org:8443", False),
        ("https://example.org/lab", False),
    ],
)
def test_caddy_waits_for_a_check_that_its_port_is_published(services, url, is_accepted):
    assert "address" in services["caddy"]["depends_on"]
    command = [each.replace("$$", "$") for each in services["address"]["command"]]
    done = subprocess.run(command, env=environment(PSYCHLAB_URL=url), capture_output=True)
    assert (done.returncode == 0, b"no port or path" not in done.stderr) == (is_accepted,) * 2


def test_its_commands_serve_a_study_over_https_from_s3(services, bucket, tmp_path):
    with contextlib.ExitStack() as stack:
        secrets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        secrets.chmod(0o755)
        ports = {port: str(free_port()) for port in ("5432", "6379", "8000", "2020")}
        public_url = f"https://localhost:{free_port()}"
        own = {"PSYCHLAB_URL": f"{public_url.upper()}/", "HTTP_PORT": free_port()}
        own |= {"HEALTH_PORT": ports["2020"]}
        own |= {"PATH": f"{Path(sys.executable).parent}:{PATH}", "XDG_CONFIG_HOME": tmp_path}
        own |= bucket

        def here(text):
            """Maps a container's volumes and network addresses to this machine's."""
            text = re.sub(r"\b(postgres|redis|web)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
            text = re.sub("|".join(ports), lambda match: ports[match[0]], text).replace("$$", "$")
            text = text.replace("/secrets", str(secrets)).replace("/etc/caddy", str(ROOT))
            return re.sub("^/(data|certificates)", rf"{tmp_path}/\1", text)

        def env_of(name):
            return {k: here(v) for k, v in services[name].get("environment", {}).items()} | own

        def run(name, *command):
            command = list(map(str, command)) or list(map(here, services[name]["command"]))
            env = environment(**env_of(name))
            return subprocess.run(command, env=env, capture_output=True, text=True)

        def is_healthy(name):
            check = here(services[name]["healthcheck"]["test"][1])
            return run(name, "sh", "-c", check).returncode == 0

        def start(name):
            stack.enter_context(Process(map(here, services[name]["command"]), **env_of(name)))

        def psychlab(*arguments):
            done = run("web", "psychlab", *arguments)
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("secrets").check_returncode()
        password = (secrets / "postgres").read_text()
        run("secrets").check_returncode()
        assert (secrets / "postgres").read_text() == password != (secrets / "redis").read_text()
        assert len(password) == 48
        # As the image's entry point does, this runs initdb first.
        given, (_, *options) = env_of("postgres"), services["postgres"]["command"]
        login = {"role": given["POSTGRES_USER"], "password_file": given["POSTGRES_PASSWORD_FILE"]}
        stack.enter_context(PostgreSQL(*options, port=ports["5432"], **login))
        assert not is_healthy("redis")
        start("redis")
        assert "Run the `migrate` command" in run("web").stderr
        run("migrate").check_returncode()
        for name in ("web", "beat", "payer", "caddy"):
            start(name)
        for name in ("postgres", "redis", "web", "payer", "caddy", "beat"):
            wait_until(lambda name=name: is_healthy(name), 90)
        assert "no issues" in psychlab("check", "--deploy", "--fail-level=WARNING")

        # Its worker has a home of its own, as on another machine.
        own["PSYCHLAB_HOME"] = tmp_path / "elsewhere"
        for name in ("renderer", "simulator"):
            start(name)
        del own["PSYCHLAB_HOME"]
        psychlab("import_study", ROOT / "tests/stored/study-1.zip", "--name", "trees")
        psychlab("shell", "--command", USE_THE_WORKERS)
        psychlab("export_results", "trees", "--output", tmp_path / "out", "--include", "simulated")
        assert list(read_dataset(tmp_path / "out")["participants"].status) == ["finished"] * 2
        assert not list(tmp_path.glob("*/files"))

        authority = tmp_path / "certificates/caddy/pki/authorities/local/root.crt"
        with httpx.Client(verify=ssl.create_default_context(cafile=authority)) as client:
            page = client.get(f"{public_url}/admin/login/")
            assert "max-age" in page.headers["Strict-Transport-Security"]
            assert "Secure" in page.headers["Set-Cookie"]
            assert (
                client.get(f"http://localhost:{own['HTTP_PORT']}/").next_request.url.scheme
                == "https"
            )


USE_THE_WORKERS = """
import time
from experiments.studies import designs
from jobs import lifecycle

def wait_for(job):
    deadline = time.monotonic() + 90
    while Job.objects.get(pk=job.pk).state != "done":
        assert time.monotonic() < deadline, Job.objects.values("state", "traceback")
        time.sleep(0.2)

study = Study.objects.get(slug="trees")
design = study.current_design()
settings = design.typed_settings().model_copy(update={"teaching_trials": 3})
wait_for(designs.save(study, design.stimulus_set, settings, design.typed_texts()).unfinished_job)
arguments = {"study_id": study.pk, "count": 2, "earlier_count": 0}
wait_for(lifecycle.enqueue("simulate_participants", arguments, key="a", title="Two"))
"""
