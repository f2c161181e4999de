"""A TCP proxy on loopback that counts round trips and fails on request."""

import re
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy:
    """Stands in front of the server at `url`. Clients use `self.url`."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._upstream = (parts.hostname, parts.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{parts.port}", f":{self._listener.getsockname()[1]}", 1)
        self.round_trips = 0  # Times that a client spoke first, or after the server had.
        self.bytes_sent = 0  # By clients.
        self.accepted = 0  # Connections, open or not.
        self.dropped = 0
        self.delay = 0.0  # Seconds that each request takes to arrive, as at a far server.
        self._drop_after = None
        self._flowing = threading.Event()
        self._flowing.set()
        self._closed = False
        self._sockets = set()
        self._lock = threading.Lock()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    @property
    def connections(self):
        return len(self._sockets) // 2

    def drop_next_reply(self, to=b""):
        """Forwards the next request that has the pattern `to`, then cuts its connection in place of the reply."""
        self._drop_after = to

    def hang(self):
        """Requests still arrive, but no reply does until `resume`."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def cut(self):
        """Ends every open connection. New ones are accepted."""
        with self._lock:
            sockets = list(self._sockets)
        _shut(*sockets)

    def close(self):
        self._closed = True
        socket.create_connection(self._listener.getsockname()).close()  # Wakes `accept` on every system.
        self._acceptor.join()
        self._listener.close()
        self.cut()
        self.resume()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            if self._closed:
                client.close()
                return
            self.accepted += 1
            threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(self._upstream) as server:
            link = _Link(client, server)
            with self._lock:
                self._sockets |= {client, server}
            replies = threading.Thread(target=self._pass_replies, args=(link,), daemon=True)
            replies.start()
            self._pass_requests(link)
            replies.join()
            with self._lock:
                self._sockets -= {client, server}

    def _pass_requests(self, link):
        with suppress(OSError):
            while data := link.client.recv(65536):
                with self._lock:
                    is_new = link.answered
                    self.round_trips += is_new
                    self.bytes_sent += len(data)
                    link.answered = False
                    if self._drop_after is not None and re.search(self._drop_after, data):
                        self._drop_after, link.doomed = None, True
                time.sleep(self.delay if is_new else 0)
                link.server.sendall(data)
        _shut(link.client, link.server)

    def _pass_replies(self, link):
        with suppress(OSError):
            while data := link.server.recv(65536):
                if link.doomed:
                    self.dropped += 1
                    break
                self._flowing.wait()
                link.answered = True
                link.client.sendall(data)
        self._flowing.wait()
        _shut(link.client, link.server)


class _Link:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.answered = True
        self.doomed = False
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _shut(*sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
