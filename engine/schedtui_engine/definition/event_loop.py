"""Runs users' `async` functions. A process keeps one loop, since many clients work only on their first."""

import atexit
import inspect
import os
from collections.abc import Awaitable, Callable
from contextvars import copy_context


class _Loop:
    def __init__(self) -> None:
        import asyncio

        self.runner = asyncio.Runner()
        atexit.register(self.runner.close)
        self._renew_executor()

    def end_run(self) -> None:
        import asyncio

        async def cancel() -> None:
            pending = asyncio.all_tasks() - {asyncio.current_task()}
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

        self.runner.run(cancel())
        self._executor.shutdown()
        self._renew_executor()

    def _renew_executor(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._executor = ThreadPoolExecutor(thread_name_prefix="asyncio")
        self.runner.get_loop().set_default_executor(self._executor)


_loops: dict[int, _Loop] = {}  # By process id, since a task may fork.


def awaited(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    """Calls a function that may be `async`, and returns its result."""
    if not inspect.isawaitable(result := function(*args, **kwargs)):
        return result
    loop, context = _loops.get(os.getpid()) or _loops.setdefault(os.getpid(), _Loop()), copy_context()
    try:
        return loop.runner.run(_wait_for(result), context=context)
    finally:  # What an `async` hook sets must reach the function, as it would from a plain one.
        for variable, value in context.items():
            variable.set(value)


def has_awaited() -> bool:
    return os.getpid() in _loops


def cancel_pending_tasks() -> None:
    """Does at the end of a run what `asyncio.run` does at its own, but keeps the loop."""
    if loop := _loops.get(os.getpid()):
        loop.end_run()


async def _wait_for(result: Awaitable[object]) -> object:
    return await result
