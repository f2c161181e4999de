"""Passes the runner's news to its observer from a thread, so that a reader who stalls holds up nothing."""

from __future__ import annotations

import codecs
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from schedtui_engine.runner.observer import Observer

if TYPE_CHECKING:
    from schedtui_engine.model.ledger import Row
    from schedtui_engine.planning.plan import Plan

_MOST_WAITING = 8 * 2**20  # Characters. Past this, the oldest news is dropped and counted.
_LEAST_WEIGHT = 200
_PAUSE = 0.02  # Between rounds, so that a crowd of runs does not wake the thread for each.


class Log(Observer):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._waiting: deque[tuple[int, Callable[..., None], tuple[Any, ...]]] = deque()
        self._weight = 0
        self._dropped = 0
        self._delivered = 0
        self._turn = threading.Lock()
        self._has_news = threading.Event()
        self._closed = threading.Event()
        self._printed, self.pipe = os.pipe()  # Workers write to it outside a run, as while they import.
        self._closing = False
        self._reader = threading.Thread(target=self._read_printed, daemon=True)
        self._writer = threading.Thread(target=self._deliver, daemon=True)
        self._reader.start()
        self._writer.start()

    def planned(self, plan: Plan) -> None:
        self._add(0, self._observer.planned, plan)

    def started(self, row: Row) -> None:
        self._add(0, self._observer.started, row)

    def output(self, row: Row, text: str) -> None:
        self._add(len(text), self._observer.output, row, text)

    def ended(self, row: Row) -> None:
        self._add(0, self._observer.ended, row)

    def notice(self, text: str) -> None:
        self._add(len(text), self._observer.notice, text)

    def problem(self, text: str) -> None:
        self._add(len(text), self._observer.problem, text)

    def printed(self, text: str) -> None:
        self._add(len(text), self._observer.printed, text)

    def close(self, patience: float | None = None) -> bool:
        """Waits until all is delivered. False if the observer has taken nothing for `patience` seconds."""
        self._closing = True
        os.write(self.pipe, b"\0")
        self._reader.join()
        os.close(self.pipe)
        os.close(self._printed)
        self._closed.set()
        self._has_news.set()
        while True:
            before = self._delivered
            self._writer.join(patience)
            if not self._writer.is_alive() or before == self._delivered:
                return not self._writer.is_alive()

    def _add(self, size: int, method: Callable[..., None], *arguments: Any) -> None:
        with self._turn:
            self._waiting.append((weight := size + _LEAST_WEIGHT, method, arguments))
            self._weight += weight
            while self._weight > _MOST_WAITING:
                weight, method, arguments = self._waiting.popleft()
                self._weight -= weight
                if method != self._observer.output or self._observer.echoes:
                    self._dropped += max(arguments[-1].count("\n"), 1) if isinstance(arguments[-1], str) else 1
        if not self._has_news.is_set():
            self._has_news.set()

    def _deliver(self) -> None:
        is_last_round = False
        while not is_last_round:
            self._has_news.wait()
            self._has_news.clear()
            is_last_round, weight = self._closed.is_set(), 0
            while self._waiting:
                with self._observer.speaking():
                    for _ in range(len(self._waiting)):
                        weight = self._deliver_one()
            self._closed.wait(_PAUSE if weight < 10 * _LEAST_WEIGHT else 0)

    def _deliver_one(self) -> int:
        with self._turn:
            if not self._waiting:  # The rest was dropped meanwhile.
                return 0
            weight, method, arguments = self._waiting.popleft()
            self._weight -= weight
            dropped, self._dropped = self._dropped, 0
        try:
            if dropped:
                self._observer.problem(f"{dropped:,} lines of this log were dropped, since nobody read them in time.")
            method(*arguments)
        except OSError:  # A reader that has left must not stop the work.
            pass
        self._delivered += 1
        return weight

    def _read_printed(self) -> None:
        decoder, poll = codecs.getincrementaldecoder("utf-8")(errors="replace"), select.poll()
        poll.register(self._printed, select.POLLIN)
        give_up = None
        while give_up is None or (poll.poll(0) and time.monotonic() < give_up):
            if text := decoder.decode(os.read(self._printed, 1 << 16).replace(b"\0", b"")):
                self.printed(text)
            if self._closing and give_up is None:
                give_up = time.monotonic() + 0.1  # A daemon may hold the pipe, and write on.
