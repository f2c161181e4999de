"""Keeps SQLite from applying an old write-ahead log to a backup that was copied over the state.

SQLite does not check that a log belongs to its file, and applying a foreign one damages the file. So each commit counts
itself in the file's header. A log belongs to a file whose count is at most one behind the log's earliest.
"""

import fcntl
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

_COUNTS = 2**31
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # The page size and the salt.
_FRAME = struct.Struct(">I4x8s8x16s24xI16xI")  # The page and the salt; on page 1, the title, schema version and count.


def count_commit(cursor: sqlite3.Cursor) -> None:
    (count,) = cursor.execute("PRAGMA user_version").fetchone()
    cursor.execute(f"PRAGMA user_version = {(count + 1) % _COUNTS}")


def set_aside_if_stale(path: Path) -> None:
    """Renames a log that belongs to another file. It is kept, as it holds the last commits of the replaced state."""
    log = Path(f"{path}-wal")
    with suppress(FileNotFoundError), log.open("rb") as file:
        if not _is_stale(path, file.fileno()):
            return
        fcntl.flock(file, fcntl.LOCK_EX)  # Of several processes that start at once, only one may rename it.
        if os.path.samestat(os.fstat(file.fileno()), log.stat()) and _is_stale(path, file.fileno()):
            Path(f"{path}-shm").unlink(missing_ok=True)
            log.rename(f"{log}.stale")


def _is_stale(path: Path, log: int) -> bool:
    """A live process may move the log into the file meanwhile. The order of the reads makes that harmless."""
    if not (next(_headers(log), None) and (before := _header_of(path))):
        return False
    first = next(_headers(log), None)
    if not (first and (after := _header_of(path))):
        return False

    def is_ahead(header: tuple[int, int]) -> bool:
        return 1 < (header[1] - after[1]) % _COUNTS < _COUNTS // 2

    def is_rebuilt(header: tuple[int, int]) -> bool:
        return header[0] < before[0]  # VACUUM INTO moves every page, and gives its copy the next schema version.

    return any(rule(first) and all(map(rule, _headers(log))) for rule in (is_ahead, is_rebuilt))


def _headers(log: int) -> Iterator[tuple[int, int]]:
    """The schema version and the count in each copy of page 1 that the log holds, oldest first."""
    start = os.pread(log, _LOG_HEADER.size, 0)
    if len(start) < _LOG_HEADER.size:
        return
    page_size, salt = _LOG_HEADER.unpack(start)
    offset = _LOG_HEADER.size
    while len(frame := os.pread(log, _FRAME.size, offset)) == _FRAME.size:
        page, frame_salt, title, schema_version, count = _FRAME.unpack(frame)
        if frame_salt != salt:
            return
        if page == 1 and title == b"SQLite format 3\0":
            yield schema_version, count
        offset += 24 + page_size


def _header_of(path: Path) -> tuple[int, int] | None:
    """Read by SQLite, because closing a descriptor of our own would drop this process's locks on the file."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as file:
        return file.execute("PRAGMA schema_version").fetchone()[0], file.execute("PRAGMA user_version").fetchone()[0]
    return None
