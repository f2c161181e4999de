"""A zone database with one more zone, whose rules an update can change."""

import struct
import sys
import zoneinfo
from contextlib import contextmanager
from pathlib import Path

from tests.promises import almanac
from tests.promises.script import MOVING_ZONE

OFFSET = -8 * 3600


@contextmanager
def moving_zone(folder):
    """Yields a function that installs rules in which the zone moves by `shift` at the instant `at`."""
    path, search_path = Path(folder, MOVING_ZONE), zoneinfo.TZPATH

    def update(at, shift):
        counts = struct.pack(">6l", 0, 0, 0, 1, 2, 4)  # One transition, two offsets, and one abbreviation.
        rules = struct.pack(">lB", at, 1) + b"".join(struct.pack(">lBB", OFFSET + each, 0, 0) for each in (0, shift))
        path.write_bytes(b"TZif" + bytes(16) + counts + rules + b"MOV\0")
        _start_afresh()

    path.parent.mkdir()
    zoneinfo.reset_tzpath([folder, *search_path])
    try:
        update(0, 0)
        yield update
    finally:
        zoneinfo.reset_tzpath(search_path)


def _start_afresh():
    """Forgets what a new process would not know."""
    zoneinfo.ZoneInfo.clear_cache(only_keys=[MOVING_ZONE])
    almanac.forget_zones()
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("schedtui_engine.") else ():
            if hasattr(value, "cache_clear"):
                value.cache_clear()
