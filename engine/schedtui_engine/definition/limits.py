"""The sizes past which a schedule is refused."""

from pathlib import Path

from schedtui_engine.definition.call_site import Misuse

TASKS = 100_000
FILE_BYTES = 10_000_000
NAME_LENGTH = 1000
TEXT_LENGTH = 100_000  # Of a command, a variable or the context. Linux passes no string above 128 KiB to a program.
VALUES = 100_000  # In one list or range.
VARIABLES = 500  # In one crontab.
TIMINGS = 50  # Of one task.
EXCEPTED_DAYS = 100_000
YEAR_SECONDS = 366 * 86400


def read_source(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            source = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise Misuse(f"cannot read {Path(path).name}: {error.strerror}") from None
    if len(source) > FILE_BYTES:
        raise Misuse(f"{Path(path).name} is larger than the limit of {FILE_BYTES // 1_000_000} MB")
    return source
