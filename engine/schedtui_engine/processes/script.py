"""What it takes for a worker to behave as a script that was started for this one run."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path
from typing import Any

import schedtui_engine
from schedtui_engine.base.errors import JobFailed
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.protocol import Result, shortened
from schedtui_engine.text.sanitising import encodable

_LONGEST_ERROR = 100_000  # The runner cuts it further, after it has masked the secrets.
_LOG_SECONDS = 2  # How long an exit waits for log records to leave their queue.
_MANY_OBJECTS = 50_000
_BUFFERED = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})
_OURS = str(Path(schedtui_engine.__file__).parent)

_of_the_import: set[int] = set()  # Its child processes.
_preloaded: dict[str, object] = {}  # The modules that were there before it.
_finalized: list[object] = []  # They are kept, since to free one would call its finalizer again.


@contextmanager
def importing() -> Iterator[None]:
    """The threads and processes that the import starts hold up no exit, and end with the worker."""
    start, is_importing = threading.Thread.start, True

    def start_as_daemon(thread: threading.Thread) -> None:
        if is_importing and thread.ident is None:
            thread.daemon = True
        start(thread)

    _preloaded.update(sys.modules)
    atexit.register(_finish, os.getpid())  # The first to be registered runs last.
    threading.Thread.start = start_as_daemon  # type: ignore[assignment]
    try:
        yield
    finally:
        is_importing = False  # The wrapper stays, since a library such as Sentry may have wrapped it in turn.
        _of_the_import.update(_children())
        if multiprocessing := sys.modules.get("multiprocessing"):
            for child in multiprocessing.active_children():
                multiprocessing.util.Finalize(None, child.terminate, exitpriority=0)
        atexit.register(_wait_for_log_queues)
        # Moves every object to the oldest generation, so that the next collection skips them.
        if gc.get_count()[0] > _MANY_OBJECTS:
            gc.freeze()
            gc.unfreeze()


def threads_at_work() -> list[threading.Thread]:
    """Those that would hold up an exit."""
    return [each for each in threading.enumerate() if not (each.daemon or each is threading.main_thread())]


def has_leftovers() -> bool:
    """Whether a run has left a thread or a process behind."""
    return bool(threads_at_work() or _children() - _of_the_import)


def has_passed(fence: float | None) -> bool:
    return fence is not None and time.monotonic() >= fence


def follow_rotated_logs() -> None:
    if "logging" in sys.modules:
        from schedtui_engine.processes import log_files

        log_files.follow_rotated_logs()


def result_of_error(error: BaseException, captured: bool) -> Result:
    """Does what the interpreter does with an exception that ends a script, so that error trackers hear of it."""
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return Result(Status.FAILED, error.code & 255 or 1) if error.code else Result(exit_code=0)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    first_line = str(report).strip().partition("\n")[0]
    text, summary = "".join(report.format()), f"{type(error).__name__}: {first_line}"
    if isinstance(error, JobFailed):  # The exception that matters was raised in the queue's worker.
        text, summary = str(error), error.summary
    text = encodable(shortened(text.strip(), _LONGEST_ERROR))
    with suppress(Exception):
        if sys.excepthook is not sys.__excepthook__ and not isinstance(error, SystemExit):
            step = error.__traceback__
            while step and step.tb_frame.f_code.co_filename.startswith(_OURS):
                step = step.tb_next
            sys.excepthook(type(error), error.with_traceback(step), step)
        elif captured:
            print(text, file=sys.stderr)
    return Result(Status.FAILED, 1, text, encodable(summary[:_LONGEST_ERROR].removesuffix(": ")))


def _children() -> set[int]:
    """The processes that this one has started, at any depth. Listing is slow, so it first asks if there are any."""
    if hasattr(os, "waitid"):
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    import psutil

    return {child.pid for child in psutil.Process().children(recursive=True)}


def _finish(worker: int) -> None:
    """The last exit handler. It flushes files, and ends the processes that the import started."""
    if os.getpid() != worker:  # A task has forked.
        return
    gc.disable()  # This also skips the interpreter's first collection, which would find next to nothing.
    unfinished = _objects_with_finalizers()
    # A file may be closed beneath its buffer, and is not closed at all if a daemon thread can reach it.
    for file in (each for each in unfinished if type(each) in _BUFFERED):
        with suppress(OSError, ValueError):
            file.flush()
    if threading.active_count() == 1:  # Otherwise only the collector can tell which objects no thread still uses.
        _finalize(unfinished)
    for pid in _of_the_import:
        with suppress(OSError):
            if os.getpgid(pid) == worker:
                os.kill(pid, signal.SIGKILL)
    # The interpreter now takes apart each module that it lists. For our own, that would be half the cost of a run.
    for name in _preloaded.keys() - {"sys", "builtins"}:
        sys.modules.pop(name, None)


class _HasFinalizer(dict[type, bool]):
    """By class. `functools.cache` would take twice as long, and there may be millions of objects."""

    def __missing__(self, kind: type) -> bool:
        return self.setdefault(kind, any("__del__" in vars(base) for base in kind.__mro__))


def _objects_with_finalizers() -> list[Any]:
    """Oldest first, which is the order in which the collector calls them."""
    has_one, generations = _HasFinalizer().__getitem__, map(gc.get_objects, (2, 1, 0))
    return [each for objects in generations for each in compress(objects, map(has_one, map(type, objects)))]


def _finalize(objects: list[Any]) -> None:
    """Does the useful part of the interpreter's last collections, and skips the rest.

    To free a large application's objects one by one takes a third as long as its import.
    """
    _finalized.extend(objects)
    standard = [stream for stream in (sys.__stdin__, sys.__stdout__, sys.__stderr__, sys.stdout, sys.stderr) if stream]
    for stream in standard:  # They stay open, with the layers beneath them, since a finalizer may print.
        standard += [each for each in gc.get_referents(stream) if issubclass(type(each), io.IOBase)]
    for each in objects:
        try:
            if not any(each is stream for stream in standard):
                type(each).__del__(each)
        except Exception:
            traceback.print_exc()
    gc.freeze()


def _wait_for_log_queues() -> None:
    """A `QueueListener` writes from a daemon thread, so the run's last records would be lost with the process."""
    handlers, give_up = sys.modules.get("logging.handlers"), time.monotonic() + _LOG_SECONDS
    for thread in threading.enumerate() if handlers else ():
        listener = getattr(getattr(thread, "_target", None), "__self__", None)
        while handlers and isinstance(listener, handlers.QueueListener) and time.monotonic() < give_up:
            if not getattr(listener.queue, "unfinished_tasks", not listener.queue.empty()):
                break
            time.sleep(0.001)
