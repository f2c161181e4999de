"""Makes pings and mail on threads of their own, since they may be slow."""

import threading
from collections import deque
from collections.abc import Callable

_MOST_THREADS = 16
_MOST_WAITING = 10_000


class DeliveryQueue:
    """Deliveries on one route keep their order. A route that hangs holds up no other."""

    def __init__(self) -> None:
        self._routes: dict[str, deque[Callable[[], None]]] = {}
        self._unserved: deque[str] = deque()
        self._threads = 0
        self._changed = threading.Condition()

    def send(self, route: str, delivery: Callable[[], None]) -> None:
        with self._changed:
            if route not in self._routes:
                self._routes[route] = deque(maxlen=_MOST_WAITING)
                self._unserved.append(route)
                if self._threads < _MOST_THREADS:
                    self._threads += 1
                    threading.Thread(target=self._serve, daemon=True).start()
            self._routes[route].append(delivery)

    def finish(self, seconds: float) -> bool:
        """Whether everything was delivered in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._routes, seconds)

    def _serve(self) -> None:
        while True:
            with self._changed:
                if not self._unserved:
                    self._threads -= 1
                    return
                route = self._unserved.popleft()
                delivery = self._routes[route].popleft()
            try:
                delivery()
            finally:
                with self._changed:
                    if self._routes[route]:
                        self._unserved.append(route)
                    else:
                        del self._routes[route]
                        self._changed.notify_all()
