import pytest

from psychlab.celery import app
from tests.support.processes import free_port
from tests.support.services import Redis

# Celery keeps to the address that it first used.
REDIS_PORT = free_port()


@pytest.fixture
def redis(tmp_path, settings):
    with Redis(tmp_path, REDIS_PORT) as server:
        settings.REDIS_URL = app.conf.broker_url = server.url
        yield server
