"""One chaos run: start the fleet, inflict the faults, let it settle, and judge."""

import signal
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.chaos import checker, faults, workload
from benchmarks.chaos.fleet import Member
from schedtui_engine.model.ledger import Row
from schedtui_engine.state.scans import open_rows
from schedtui_engine.store.contract import Scan
from schedtui_engine.store.opening import open_store
from tests.support.cli import until
from tests.support.servers import Server

RUNNERS = 5
_SMALL = 2  # This many have low limits.
_SETTLE_SECONDS = 120
_BROKEN_SETTLE_SECONDS = 6  # A broken engine may never settle.
_TICK_EVERY = 3


class Verdict(NamedTuple):
    slots: int
    starts: int
    attempts: dict[str, int]  # By how they ended.
    faults: dict[str, int]
    replies_dropped: int
    violations: dict[str, list[str]]


def run(
    server: Server,
    folder: Path,
    *,
    seed: int,
    seconds: float,
    count: int,
    extra: int,
    broken: bool = False,
    reuse: bool = False,
) -> Verdict:
    """`count` faults in `seconds`, with `extra` quick tasks. The journal and the runners' logs stay in `folder`."""
    (folder / "schedule.py").write_text(
        f"from benchmarks.chaos.workload import schedule_of\n\nschedule = schedule_of({extra}, {reuse})\n"
    )
    module = "benchmarks.chaos.broken_claim" if broken else "schedtui"
    journal = folder / workload.JOURNAL
    drawn = faults.draw(seed, count, seconds, RUNNERS)
    (folder / "faults").write_text("".join(f"{fault}\n" for fault in drawn))
    with ExitStack() as stack:
        members = [
            stack.enter_context(Member(f"web-{number}", folder, server.url, module=module, small=number < _SMALL))
            for number in range(RUNNERS)
        ]
        until(journal.exists)
        first, began = int(time.time()), time.monotonic()

        def torment(target: int) -> None:
            for fault in (each for each in drawn if each.target == target):
                time.sleep(max(began + fault.at - time.monotonic(), 0))
                faults.inflict(fault, members, server)

        with ThreadPoolExecutor(RUNNERS + 1) as pool:
            list(pool.map(torment, (faults.STORE, *range(RUNNERS))))
            time.sleep(max(began + seconds - time.monotonic(), 0))
            last = int(time.time())
            store = stack.enter_context(open_store(server.url, "chaos_"))
            patience = _BROKEN_SETTLE_SECONDS if broken else _SETTLE_SECONDS
            _settle(folder, patience, lambda: all(row.slot > last for row in store.find(open_rows())))
            list(pool.map(lambda member: member.end(signal.SIGTERM), members))
        rows = [row for page in store.pages(Scan(Row, "by_slot")) for row in page]

    evidence = checker.Evidence(workload.jobs(extra), first, last, checker.read_journal(journal.read_text()), rows)
    crashes = [surprise for member in members for surprise in member.surprises]
    crashes += [f"{member.log.name} has a traceback" for member in members if "Traceback" in member.log.read_text()]
    return Verdict(
        slots=sum(len(evidence.slots_of(job)) for job in evidence.jobs),
        starts=sum(note.event == "start" for note in evidence.notes),
        attempts=dict(Counter(attempt.status.value for row in rows for attempt in row.attempts)),
        faults=dict(Counter(fault.kind.value for fault in drawn)),
        replies_dropped=sum(member.proxy.dropped for member in members),
        violations=checker.violations(evidence) | ({"crashes": crashes} if crashes else {}),
    )


def _settle(folder: Path, patience: float, is_settled: Callable[[], bool]) -> None:
    """Retries wait for a tick. A changed schedule brings one on, which saves waiting for the next minute."""
    give_up = time.monotonic() + patience
    while time.monotonic() < give_up:
        (folder / "schedule.py").touch()
        time.sleep(_TICK_EVERY)
        if is_settled():
            return
