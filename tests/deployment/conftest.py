import contextlib

import boto3
import httpx
import pytest

from psychlab.celery import app
from tests.support.processes import POLLER, Process, free_port, wait_until
from tests.support.services import Redis, program

# Celery keeps to the address that it first used.
REDIS_PORT = free_port()
KEYS = {"PSYCHLAB_S3_ACCESS_KEY_ID": "lab", "PSYCHLAB_S3_SECRET_ACCESS_KEY": "made-up"}


@pytest.fixture
def redis(tmp_path, settings):
    with Redis(tmp_path, REDIS_PORT) as server:
        settings.REDIS_URL = app.conf.broker_url = server.url
        yield server


@pytest.fixture
def bucket(tmp_path):
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    command = [program("weed"), "server", f"-dir={tmp_path}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-s3", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.raftHashicorp"]
    for name, port in ports.items():
        command += [f"-{name}.port={port}", f"-{name}.port.grpc={free_port()}"]
    url, (key, secret) = f"http://127.0.0.1:{ports['s3']}", KEYS.values()
    client = boto3.client("s3", "us-east-1", None, False, None, url, key, secret)

    def is_made():
        with contextlib.suppress(httpx.TransportError):
            return POLLER.get(url) and client.create_bucket(Bucket="lab")

    with Process(command, AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret):
        wait_until(is_made, 60)
        yield {"PSYCHLAB_S3_URL": url, "PSYCHLAB_S3_BUCKET": "lab", **KEYS}
