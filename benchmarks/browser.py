"""A simulated participant's connection. It is far cheaper than a library's client, which matters
because the participants share the server's cores.
"""

import json
import socket
import time
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import urlsplit

TIMEOUT_S, RETRY_S = 15, 0.3
# The server has to read as many headers as Chromium sends.
HEADERS = (
    "Connection: keep-alive\r\nAccept: */*\r\nAccept-Language: en-GB,en;q=0.9\r\n"
    "Accept-Encoding: identity\r\nSec-Fetch-Site: same-origin\r\n"
    "Sec-Fetch-Mode: cors\r\nSec-Fetch-Dest: empty\r\nsec-ch-ua-mobile: ?0\r\n"
    'sec-ch-ua-platform: "Linux"\r\nsec-ch-ua: "Chromium";v="140", "Not=A?Brand";v="24"\r\n'
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36\r\n"
)


class SiteBusyError(Exception):
    pass


class Browser:
    def __init__(self, *urls: str) -> None:
        """After a failure it tries the next address, as a load balancer would."""
        self.hosts, self.token = [urlsplit(url).netloc for url in urls], ""
        self.socket: socket.socket | None = None
        self.waits_s: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()

    def fetch(self, label: str, path: str, body: Any = None, method: str = "POST") -> bytes:
        """Retries until the request succeeds, as the page does. Its time includes every try."""
        kind = "x-www-form-urlencoded" if isinstance(body, bytes) else "json"
        content = b"" if body is None else body if kind != "json" else json.dumps(body).encode()
        head = f"{'GET' if body is None else method} {path} HTTP/1.1\r\n{HEADERS}"
        head += f"Content-Type: application/{kind}\r\nContent-Length: {len(content)}\r\n"
        head += f"Authorization: Bearer {self.token}\r\n" if self.token else ""
        started_s = time.perf_counter()
        while True:
            was_open = self.socket is not None
            try:
                status, reply = self._exchange(head, content)
            except OSError as error:
                # A browser opens a connection again at once if the server has closed an idle one.
                if was_open and isinstance(error, ConnectionError):
                    self.close()
                    continue
                self.errors[type(error).__name__] += 1
            else:
                if status == 200:
                    self.waits_s[label].append(time.perf_counter() - started_s)
                    return reply
                if b'"site_busy"' in reply:
                    raise SiteBusyError
                self.errors[str(status)] += 1
                if status < 500 and status != 429:
                    raise RuntimeError(f"{path} was refused: {reply[:300]!r}")
            self.close()
            self.hosts.append(self.hosts.pop(0))
            time.sleep(RETRY_S)

    def close(self) -> None:
        if self.socket:
            self.replies.close()
            self.socket.close()
        self.socket = None

    def _exchange(self, head: str, content: bytes) -> tuple[int, bytes]:
        if self.socket is None:
            port = int(self.hosts[0].rpartition(":")[2])
            self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.replies = self.socket.makefile("rb")
        self.socket.sendall(f"{head}Host: {self.hosts[0]}\r\n\r\n".encode() + content)
        status, size = self.replies.readline()[9:12], 0
        while (line := self.replies.readline()).strip():
            if line[:15].lower() == b"content-length:":
                size = int(line[15:])
        reply = self.replies.read(size)
        if not line or len(reply) < size:
            raise ConnectionResetError
        return int(status), reply
