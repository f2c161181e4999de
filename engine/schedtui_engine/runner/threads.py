"""Takes what may block on a disk or a store off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Calls = SimpleQueue[tuple[Callable[[], Any], "asyncio.Future[Any]"]]

_MOST_IDLE = 2
_idle: list[_Calls] = []


def in_thread(call: Callable[[], T]) -> "asyncio.Future[T]":
    """Unlike an executor's, these threads neither make calls wait for each other nor hold up the process's exit."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    try:
        calls = _idle.pop()
    except IndexError:
        calls = SimpleQueue()
        try:
            threading.Thread(target=_serve, args=(calls,), daemon=True).start()
        except RuntimeError:  # The machine is out of processes.
            future.set_result(call())
            return future
    calls.put((call, future))
    return future


def _serve(calls: _Calls) -> None:
    stays = True
    while stays:
        call, future = calls.get()
        try:
            settle, value = future.set_result, call()
        except Exception as error:
            settle, value = future.set_exception, error
        if stays := len(_idle) < _MOST_IDLE:
            _idle.append(calls)
        with suppress(RuntimeError):  # The loop has closed.
            future.get_loop().call_soon_threadsafe(_settle, future, settle, value)
        del call, future, settle, value  # A plan can be large, and this thread may now sleep for long.


def _settle(future: "asyncio.Future[Any]", settle: Callable[[Any], None], value: object) -> None:
    if not future.done():
        settle(value)
