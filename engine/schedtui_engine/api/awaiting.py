"""Handing a function that may be `async` to blocking code that must know how it ended."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


def to_its_end(function: Callable[[], Any], caller: Callable[[Callable[[], Any]], Any]) -> Any:
    """`caller` gets a plain function. Inside an event loop, an `async` one makes the result awaitable."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        loop = None
    if loop and inspect.iscoroutinefunction(function):
        return asyncio.to_thread(caller, lambda: asyncio.run_coroutine_threadsafe(function(), loop).result())

    def plainly() -> Any:
        result = function()
        if not inspect.iscoroutine(result):
            return result
        if loop is None:
            return asyncio.run(result)
        result.close()
        raise TypeError("give once_per_period the async function itself, or a functools.partial of it, and await it")

    return caller(plainly)
