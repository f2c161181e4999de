"""How long after a server's death its replayable run starts again on another."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.chaos.fleet import LEASE, Member
from tests.support.cli import until
from tests.support.servers import Server

TICK = 60
TARGET = LEASE + TICK
# Seconds before a tick. Dying just under a lease before one is the worst case: that tick still sees a live lease.
_DEATHS = (LEASE * 0.7, LEASE + 1, 20, 40)
_SCHEDULE = """\
from schedtui import Schedule

schedule = Schedule()
work = "touch attempt-$SCHEDTUI_ATTEMPT; [ $CHAOS_HOST = survivor ] || sleep 300"
schedule.exec(work).name("bill").every_minute().without_overlapping().replay_on_catchup()
"""


def measure(server: Server, folder: Path) -> list[float]:
    """Seconds for each of several deaths, at different points in the minute."""

    def one(number: int) -> float:
        home = folder / f"takeover-{number}"
        home.mkdir()
        (home / "schedule.py").write_text(_SCHEDULE)
        with Member("victim", home, server.url, f"takeover{number}_") as victim:
            until((home / "attempt-1").exists)
            with Member("survivor", home, server.url, f"takeover{number}_"):
                time.sleep((-_DEATHS[number] - time.time()) % TICK)
                died = time.monotonic()
                victim.end(signal.SIGKILL)
                until((home / "attempt-2").exists, 3 * TARGET)
                return time.monotonic() - died

    with ThreadPoolExecutor(len(_DEATHS)) as pool:
        return list(pool.map(one, range(len(_DEATHS))))
