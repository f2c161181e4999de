"""Lets a worker that was loaded before its slot find the application's log files as a new script would find them."""

import fcntl
import logging
import os
import time
from contextlib import suppress
from logging.handlers import TimedRotatingFileHandler


def follow_rotated_logs() -> None:
    """Reopens each file that another process has rotated. Otherwise this one would rotate it again, over the first."""
    for reference in list(logging._handlerList):  # type: ignore[attr-defined]
        if isinstance(handler := reference(), logging.FileHandler) and "a" in handler.mode:
            handler.acquire()
            try:
                with suppress(OSError, ValueError):
                    _follow(handler)
            finally:
                handler.release()


def _follow(handler: logging.FileHandler) -> None:
    if not (isinstance(handler, TimedRotatingFileHandler) and time.time() >= handler.rolloverAt):
        _reopen_if_moved(handler)
        return
    # Many tasks start at midnight, so their workers take turns, and only the first finds the file unrotated.
    folder = os.open(os.path.dirname(handler.baseFilename), os.O_RDONLY)  # noqa: PTH120
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if _reopen_if_moved(handler) or (handler.stream is None and _is_of_this_period(handler)):
            handler.rolloverAt = handler.computeRollover(int(time.time()))
        elif handler.shouldRollover(logging.makeLogRecord({})):
            handler.doRollover()
    finally:
        os.close(folder)


def _reopen_if_moved(handler: logging.FileHandler) -> bool:
    if stream := handler.stream:
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(stream.fileno()), os.stat(handler.baseFilename)):  # noqa: PTH116
                return False
        handler.setStream(handler._open())
        stream.close()
    return stream is not None


def _is_of_this_period(handler: TimedRotatingFileHandler) -> bool:
    """For a handler that opens its file late. A missing file has just been rotated."""
    with suppress(FileNotFoundError):
        return handler.computeRollover(int(os.stat(handler.baseFilename).st_mtime)) > time.time()  # noqa: PTH116
    return True
