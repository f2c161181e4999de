import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "app", TMPDIR=str(tmp_path)) as site:
        yield site


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_packed = self.headers["Content-Encoding"] == "gzip"
        self.server.received.append(f"{self.path} {(gzip.decompress(body) if is_packed else body).decode()}")
        self.send_response(200)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    """Stands in for Sentry, an alert service or a heartbeat monitor."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Inbox) as server:
        server.received, server.address = [], f"127.0.0.1:{server.server_port}"
        server.count = lambda text: sum(text in each for each in server.received)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
