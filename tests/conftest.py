import contextlib
import gc

import pytest
from django.contrib.auth.models import Permission
from django.core.cache import cache
from django.db import connection
from hypothesis import settings as hypothesis_settings

from experiments.participation import image_bundles, token_cache, tutoring
from tests.support.services import PostgreSQL
from tests.support.studies import TINY, create_study

pytest_plugins = ["tests.fixtures.recruiters", "tests.fixtures.stimuli"]
SLOW_FOLDERS = ("browser", "deployment")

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
    """Freezes the imported libraries, so that the garbage collector stops going over them."""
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


def running_order(item):
    """The slowest files go first, and those that never wait go last, to keep every core busy."""
    slowest = ["demo", "own_material", "workers", "screens", "killed_payments", "calibration"]
    slowest += ["saving", "tutorial", "teams"]
    is_slowest = item.path.stem.removeprefix("test_") in slowest
    return not is_slowest, item.path.parent.name not in SLOW_FOLDERS, str(item.path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")
    if connection.vendor == "postgresql":
        config.hook.pytest_deselected(
            items=[item for item in items if not depends_on_database(item)]
        )
        items[:] = filter(depends_on_database, items)
    items.sort(key=running_order)


@pytest.fixture(scope="session")
def postgresql():
    """The server is None when the tests run on SQLite."""
    with contextlib.ExitStack() as stack:
        port = connection.settings_dict["PORT"]
        yield stack.enter_context(PostgreSQL("-c", "fsync=off", port=port)) if port else None


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgresql):
    """Each of xdist's workers has its own home and server, so its database needs no suffix."""


@pytest.fixture(scope="session", autouse=True)
def _flush_by_deleting():
    """DELETE is quicker than TRUNCATE. Servers cache permissions and content types, which stay."""

    def sql_flush(operations, style, tables, **options):
        kept = {"django_content_type", "auth_permission"}
        return [f"DELETE FROM {operations.quote_name(each)}" for each in set(tables) - kept]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(connection.ops), "sql_flush", sql_flush)
        yield


@pytest.fixture(autouse=True)
def _forget_earlier_tests():
    cache.clear()
    tutoring.kept.clear()
    for function in (image_bundles.read_image, image_bundles.pack_shared, token_cache.look_up):
        function.cache_clear()


@pytest.fixture
def colleague(django_user_model, client):
    """Logs in a researcher who has every permission, but is no superuser."""
    user = django_user_model.objects.create_user("colleague", is_staff=True)
    user.user_permissions.set(Permission.objects.exclude(content_type__app_label="auth"))
    client.force_login(user)
    return user


@pytest.fixture
def study(nod):
    return create_study(nod, TINY)
