"""The application that `serve` runs. An event loop moves the bytes, and threads run Django.

A request reaches a thread only once all of it has arrived, and its reply leaves the thread before
it is sent. A connection that stalls therefore holds up nobody else.
"""

import asyncio
import copy
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_started
from django.db import close_old_connections, connections
from django.http import HttpRequest, HttpResponse

from .lanes import Lanes
from .middleware import limit_size

# A longer body waits on disk, so that stalled requests take little memory.
MAX_BODY_BYTES_IN_MEMORY = 2**17


class Application(ASGIHandler):
    """Django's own handler starts a thread, and so a database connection, for every request."""

    chunk_size = 2**18

    def __init__(self) -> None:
        self.load_middleware()
        self.lanes = Lanes()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return
        body = SpooledTemporaryFile(MAX_BODY_BYTES_IN_MEMORY)  # noqa: SIM115
        request, response = self.create_request(scope, body)
        if request is None:
            assert response
        elif await self._may_read(request) and not await _read_body(receive, body):
            body.close()
            response = HttpResponse(status=408)
        else:
            response = await self.lanes.run(self._respond, request)
        if response.streaming:
            await self._stream(response, send)
        else:
            await self.send_response(response, send)

    async def _may_read(self, request: HttpRequest) -> bool:
        """A body that is past its limit stays unread, and Django refuses it by its stated size."""
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return size > 0
        is_upload = request.content_type == "multipart/form-data"
        return is_upload and await self.lanes.others.run(_is_within_limit, request)

    def _respond(self, request: HttpRequest) -> Any:
        request_started.send(sender=type(self))
        response: Any = self.get_response(request)
        if not response.streaming:
            response.close()
            if request.method == "HEAD":
                # Gunicorn would drop the body too, but with a warning in the log each time.
                response.content = b""
        return response

    async def _stream(self, response: Any, send: Any) -> None:
        """A download has a thread to itself, since its parts may come from one database cursor."""
        thread, loop = ThreadPoolExecutor(1), asyncio.get_running_loop()

        async def read(parts: Iterator[bytes]) -> AsyncIterator[bytes]:
            while (part := await loop.run_in_executor(thread, next, parts, None)) is not None:
                yield part

        response.block_size = self.chunk_size
        response.streaming_content = read(iter(response))
        try:
            await self.send_response(response, send)
        finally:
            thread.submit(response.close)
            thread.submit(connections.close_all)
            thread.shutdown(wait=False)


async def _read_body(receive: Any, body: IO[bytes]) -> bool:
    """Returns False if the sender has gone, or has been silent for too long."""
    while (message := await receive())["type"] == "http.request":
        body.write(message["body"])
        if not message["more_body"]:
            body.seek(0)
            return True
    return False


def _is_within_limit(upload: HttpRequest) -> bool:
    close_old_connections()
    check = SessionMiddleware(AuthenticationMiddleware(limit_size(lambda _: HttpResponse())))
    # The copy takes the user that is read now, who may have lost their rights when the upload ends.
    reply: Any = check(copy.copy(upload))
    return bool(reply.status_code == 200)
