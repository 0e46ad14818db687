"""Runs a benchmark on a throwaway site, which has the demo's study `nod` and nothing else.

.venv/bin/python -m benchmarks.sites DEMO_HOME {sqlite,postgresql} BENCHMARK [its options]
"""

import argparse
import contextlib
import os
import tempfile
from importlib import import_module
from pathlib import Path

import django
from django.core.management import call_command

from tests.support.processes import manage
from tests.support.services import PostgreSQL

BENCHMARKS = ["load", "load_comparison", "scale", "teaching_page", "tutoring"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo_home", type=Path)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(DATABASE_URL="", REDIS_URL="", PSYCHLAB_URL="", PSYCHLAB_S3_BUCKET="")
        manage("export_study", "nod", "--output", home / "nod.zip", PSYCHLAB_HOME=given.demo_home)
        if given.database == "postgresql":
            os.environ["DATABASE_URL"] = stack.enter_context(PostgreSQL()).url
        os.environ.update(PSYCHLAB_HOME=str(home), DJANGO_SETTINGS_MODULE="psychlab.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        call_command("import_study", home / "nod.zip")
        import_module(f"benchmarks.{given.benchmark}").main(given.options)
