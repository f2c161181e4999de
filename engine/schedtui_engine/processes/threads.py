"""The threads in a worker, treated as a plain script would treat them."""

import atexit
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from threading import Thread

_LOG_SECONDS = 2  # How long a run waits for its log records to leave their queue.
_EXIT_SECONDS = 1
_MOST_NEW_THREADS = 128


def busy_threads() -> set[Thread]:
    """The threads that would hold up a script's exit. The idle threads of an executor would not."""
    if threading.active_count() == 1:
        return set()
    frames, busy = sys._current_frames(), set()
    for thread in threading.enumerate():
        if thread.daemon or thread is threading.main_thread() or not (frame := frames.get(thread.ident or 0)):
            continue
        waits_for_work = frame.f_globals.get("__name__") == "concurrent.futures.thread"
        if not waits_for_work and type(thread).__module__ != "concurrent.futures.process":
            busy.add(thread)
    return busy


def wait_for_threads(earlier: Collection[Thread]) -> None:
    """Returns when the threads that a run set to work have finished, and its log records are written."""
    if threading.active_count() == 1:
        return
    time.sleep(1e-6)  # An executor's thread may not have picked up its work yet.
    pause = 0.001
    while busy_threads().difference(earlier):
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    if "logging.handlers" in sys.modules:
        _wait_for_log_queues()


def has_stray_threads(at_load: Collection[Thread]) -> bool:
    """Whether a run has left a thread that would have ended with a script, and could write into the next run's output.

    Libraries start threads on first use and keep them, so only a thread that runs the application's own code counts.
    """
    if threading.active_count() == 1:
        return False
    new = [thread for thread in threading.enumerate() if thread not in at_load]
    return len(new) > _MOST_NEW_THREADS or not all(map(_runs_a_library, new))


def exit_despite_threads(ran_jobs: bool) -> None:
    """Ends the process if a thread would keep it alive for ever, after its exit handlers. Otherwise it returns."""
    if not busy_threads():
        return
    atexit._run_exitfuncs()
    give_up = time.monotonic() + _EXIT_SECONDS * ran_jobs
    while busy_threads() and time.monotonic() < give_up:
        time.sleep(0.01)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(0)


def _runs_a_library(thread: Thread) -> bool:
    function = getattr(thread, "_target", None) or getattr(thread, "function", None) or type(thread).run
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    return "-packages/" in file or file.startswith(sysconfig.get_path("stdlib"))


def _wait_for_log_queues() -> None:
    from logging.handlers import QueueListener

    give_up = time.monotonic() + _LOG_SECONDS
    for thread in threading.enumerate():
        listener = getattr(getattr(thread, "_target", None), "__self__", None)
        while isinstance(listener, QueueListener) and _is_unfinished(listener.queue) and time.monotonic() < give_up:
            time.sleep(0.001)


def _is_unfinished(queue: object) -> bool:
    if hasattr(queue, "unfinished_tasks"):
        return bool(queue.unfinished_tasks)
    return hasattr(queue, "empty") and not queue.empty()
