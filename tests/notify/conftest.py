import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from aiosmtpd.controller import Controller

from tests.support.servers import free_port
from tests.support.site import Site


class Request(NamedTuple):
    method: str
    path: str
    body: str
    authorization: str | None


class Handler(BaseHTTPRequestHandler):
    """`/hang` answers only when the server is released, and `/broken`, or any path while it is down, with 500."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.server.down:
            self.server.refused += 1
            self.send_error(500)
            return
        self.server.requests.append(Request(self.command, self.path, body, self.headers["Authorization"]))
        if self.path.startswith("/hang"):
            self.server.released.wait()
        self.send_response(500 if self.path.startswith("/broken") else 200)
        self.end_headers()
        self.wfile.write(b"OK (not found)" if self.path.startswith("/unknown") else b"OK")

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.released = [], threading.Event()
        server.down, server.refused = False, 0
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


class Mailbox(list):
    async def handle_DATA(self, _server, _session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def smtp():
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    yield server
    server.stop()


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "app", TMPDIR=str(tmp_path)) as site:
        yield site
