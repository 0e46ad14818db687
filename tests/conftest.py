import contextlib
import copy
import gc
import hashlib
import json
import shutil
import sqlite3

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission
from django.core.cache import cache
from django.db import connection, transaction
from filelock import FileLock
from hypothesis import settings as hypothesis_settings

from experiments import bundles, holders
from experiments.models import Study
from stimuli.models import StimulusSet
from tests.support.fakes.mturk import MTurk
from tests.support.fakes.prolific import Prolific
from tests.support.fakes.sona import Sona
from tests.support.material import import_folder, lab_files, write
from tests.support.paying import SITE, STORED_PAY, Office
from tests.support.processes import ROOT, manage
from tests.support.services import PostgreSQL
from tests.support.studies import TINY, create_study

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--real-time",
        action="store_true",
        help="take the 144-trial study at its real pace, which needs about ten minutes",
    )
    parser.addoption("--screenshots", action="store_true", help="renew those of the tutorial")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Or the collector would keep going over torch and the other libraries."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


def depends_on_database(item):
    has_one = {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker(
        "django_db"
    )
    return bool(has_one) and not item.get_closest_marker("sqlite_only")


def turn(item):
    """The slowest files go first, and those that never wait go last, to keep every core busy."""
    slowest = ["demo", "own_material", "workers", "screens", "killed_payments", "calibration"]
    waits = item.path.parent.name in ("browser", "deployment")
    return item.path.stem.removeprefix("test_") not in slowest, not waits, item.path.name


def pytest_collection_modifyitems(config, items):
    if connection.vendor == "postgresql":
        config.hook.pytest_deselected(
            items=[item for item in items if not depends_on_database(item)]
        )
        items[:] = filter(depends_on_database, items)
    items.sort(key=turn)


@pytest.fixture(scope="session")
def postgresql():
    """None when the tests run on SQLite."""
    with contextlib.ExitStack() as stack:
        port = connection.settings_dict["PORT"]
        yield stack.enter_context(PostgreSQL("-c", "fsync=off", port=port)) if port else None


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgresql):
    """Each of xdist's workers has its own home and server, so its database needs no suffix."""


@pytest.fixture(scope="session", autouse=True)
def _flush_by_deleting():
    """Quicker than TRUNCATE. Content types and permissions stay, since a server caches them."""

    def sql_flush(operations, style, tables, **options):
        kept = {"django_content_type", "auth_permission"}
        return [f"DELETE FROM {operations.quote_name(each)}" for each in set(tables) - kept]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(connection.ops), "sql_flush", sql_flush)
        yield


@pytest.fixture(autouse=True)
def _forget_earlier_tests():
    cache.clear()
    for function in (bundles.read_image, bundles.pack_shared, holders.of):
        function.cache_clear()


@pytest.fixture(scope="session")
def demo_home():
    """A home made by the `demo` command. It is slow to make, so is kept until the code changes."""
    patterns = ["stimuli/[bf]*/*.py", "stimuli/[fr]*.py", "*/migrations/*.py", "psychlab/demo.py"]
    patterns += ["experiments/**/texts.py", "experiments/**/teach*/*.py"]
    sources = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    home = ROOT / "build/demo-homes" / digest
    with FileLock(ROOT / "build/demo-homes.lock"):
        if not (done := home.with_suffix(".done")).exists():
            shutil.rmtree(home.parent, ignore_errors=True)
            manage("demo", "--no-serve", PSYCHLAB_HOME=home, OMP_NUM_THREADS=2)
            done.touch()
    return home


@pytest.fixture(scope="session")
def rendered_rows(demo_home):
    shutil.copytree(demo_home / "files", settings.MEDIA_ROOT, dirs_exist_ok=True)
    return rows_of(demo_home, "stimuli_stimulus")


def rows_of(home, table):
    with contextlib.closing(sqlite3.connect(home / "psychlab.sqlite3")) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


@pytest.fixture
def nod(db, rendered_rows):
    """The demo's real renders, in the test database."""
    stimulus_set = StimulusSet.objects.create(name="nod", sha256="0" * 64)
    # In one statement of plain SQL, since the ORM would take a quarter of most tests' time.
    names = [name for name in rendered_rows[0] if name not in ("id", "stimulus_set_id")]
    row = f"({stimulus_set.pk}{', %s' * len(names)})"
    connection.cursor().execute(
        f"INSERT INTO stimuli_stimulus (stimulus_set_id, {', '.join(names)}) "
        f"VALUES {', '.join([row] * len(rendered_rows))}",
        [each[name] for each in rendered_rows for name in names],
    )
    return stimulus_set


@pytest.fixture
def described_nod(nod, demo_home):
    """With the ResNet features that the demo extracted from them."""
    [row] = rows_of(demo_home, "stimuli_featureset")
    chunks = json.loads(row["chunks"])
    nod.feature_sets.create(
        name=row["name"], backbone=row["backbone"], chunks=chunks, is_ready=True
    )
    return nod


@pytest.fixture(scope="session")
def imported_rows(django_db_setup, django_db_blocker, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("lab") / "trees", lab_files(explanations=True))
    with django_db_blocker.unblock(), transaction.atomic():
        made = import_folder(folder)
        rows = [[made], list(made.stimuli.all()), list(made.feature_sets.all())]
        transaction.set_rollback(True)
    return rows


@pytest.fixture
def trees(transactional_db, imported_rows):
    """Three imported classes of 20 images, with a table of features and explanations."""
    [made], *parts = copy.deepcopy(imported_rows)
    made.pk = None
    made.save()
    for rows in parts:
        for row in rows:
            row.pk, row.stimulus_set = None, made
        type(rows[0]).objects.bulk_create(rows)
    return made


@pytest.fixture
def colleague(django_user_model, client):
    """Logged in, with every permission but a superuser's."""
    user = django_user_model.objects.create_user("colleague", is_staff=True)
    user.user_permissions.set(Permission.objects.exclude(content_type__app_label="auth"))
    client.force_login(user)
    return user


@pytest.fixture
def study(nod):
    return create_study(nod, TINY)


@pytest.fixture
def serve_fake(monkeypatch, settings):
    settings.PUBLIC_URL = SITE
    with contextlib.ExitStack() as stack:

        def start(kind):
            fake = stack.enter_context(kind())
            for name, value in fake.environment.items():
                monkeypatch.setenv(name, value)
            return fake

        yield start


@pytest.fixture
def office_for(transactional_db, admin_client, study, serve_fake):
    def open_office(kind):
        Study.objects.filter(pk=study.pk).update(**STORED_PAY)
        study.refresh_from_db()
        return Office(admin_client, study, serve_fake(kind))

    return open_office


@pytest.fixture(params=[Prolific, pytest.param(MTurk, marks=pytest.mark.sqlite_only)])
def office(request, office_for):
    """A study with pay, and the fake of each recruiter that psychlab can publish on."""
    return office_for(request.param)


@pytest.fixture
def prolific(office_for):
    return office_for(Prolific)


@pytest.fixture
def turk(office_for):
    return office_for(MTurk)


@pytest.fixture
def sona(office_for):
    return office_for(Sona)
