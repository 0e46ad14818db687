"""A fake recruiter serves on the loopback address, and can be made to misbehave."""

import json
import re
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    name: str
    path: str
    query: dict
    body: dict
    headers: object


class Site:
    """A subclass defines `answer(request)` and `FAULTS`, and may override `name_of(request)`."""

    def __init__(self):
        self.requests, self.faults, self.lock = [], [], threading.RLock()
        # This is called with each request, and may return a fault.
        self.on_request = lambda request: None
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url, raw = (
                    urlsplit(self.path),
                    self.rfile.read(int(self.headers["Content-Length"] or 0)),
                )
                body = json.loads(raw or "{}")
                request = Request(
                    self.command, url.path, dict(parse_qsl(url.query)), body, self.headers
                )
                with site.lock:
                    reply = site.serve(request)
                if reply:
                    status, content = reply
                    content = (
                        content if isinstance(content, str) else json.dumps(content)
                    ).encode()
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(content)))
                    self.end_headers()
                    self.wfile.write(content)

            do_POST = do_PATCH = do_GET

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: self.errors.append(sys.exception())
        self.errors = []
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()
        assert [each for each in self.errors if not isinstance(each, ConnectionError)] == []

    def fail(self, pattern, fault, times=1):
        """Plan a `busy`, `refuse`, `error` or `drop`. With the prefix `done-`, it takes effect."""
        self.faults += [(pattern, fault)] * times

    def count(self, pattern):
        return sum(bool(re.search(pattern, each.name)) for each in self.requests)

    def serve(self, request):
        request.name = self.name_of(request)
        self.requests.append(request)
        fault = self.on_request(request)
        if planned := next((f for f in self.faults if re.search(f[0], request.name)), None):
            self.faults.remove(planned)
            fault = planned[1]
        if not fault:
            return self.answer(request)
        if fault.startswith("done-"):
            self.answer(request)
        return {"drop": None, **self.FAULTS}[fault.removeprefix("done-")]

    def name_of(self, request):
        return f"{request.name} {request.path}"
