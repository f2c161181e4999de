"""Reads the terminal's input, and lets long work on other threads wait while a key is answered."""

import asyncio
import os
import select
import threading
import time
from codecs import getincrementaldecoder
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from textual._xterm_parser import XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

T = TypeVar("T")

_POLL = 0.1  # Seconds. A sequence that has begun is given this long to end.
_ANSWER = 0.04  # Seconds in which a key is answered.
_BATCH = 500
_pressed_at = 0.0


class KeyboardDriver(LinuxDriver):
    """Textual's own loop notices only at its next poll that an Esc began no sequence, whatever `ESCDELAY` says."""

    def run_input_thread(self) -> None:
        global _pressed_at
        for message in messages(self.fileno, self.exit_event):
            _pressed_at = time.monotonic()
            self.process_message(message)


def messages(terminal: int, stop: threading.Event) -> Iterator[Message]:
    parser, decode, text = XTermParser(), getincrementaldecoder("utf-8")().decode, ""
    while not stop.is_set():
        wait = ESCAPE_DELAY if text.endswith("\x1b") else _POLL
        text = decode(os.read(terminal, 4096)) if select.select([terminal], [], [], wait)[0] else ""
        yield from parser.feed(text) if text else parser.tick()


def seconds_since_input() -> float:
    return time.monotonic() - _pressed_at


async def after_the_answer(work: Callable[[], T]) -> T:
    """Does long work for a key on another thread, once the key's first effect has been painted."""
    await asyncio.sleep(_ANSWER / 2)
    return await asyncio.to_thread(work)


def between_keys(items: Iterable[T]) -> Iterator[T]:
    """The same items. A thread that goes through many of them rests after each key, since it shares the interpreter."""

    def batches(rest: Iterator[T]) -> Iterator[list[T]]:
        while batch := list(islice(rest, _BATCH)):
            yield batch
            if len(batch) == _BATCH and threading.current_thread() is not threading.main_thread():
                time.sleep(max(_ANSWER - seconds_since_input(), 0))

    return chain.from_iterable(batches(iter(items)))
