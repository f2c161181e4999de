"""How many runs and workers this machine has room for, by its descriptors, processes and memory."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from schedtui_engine.config.settings import Settings

_MOST_DESCRIPTORS = 65_536
_OWN_DESCRIPTORS = 64  # For the store, the log, deliveries and output files.
_DESCRIPTORS_EACH = 3  # For a run, and for a worker.
_OWN_PROCESSES = 32  # The runner's threads count as processes.
_PROCESSES_EACH = 3  # A shell, its command, and one more in a pipe.
_CGROUPS = Path("/sys/fs/cgroup")


class Limit(Struct, frozen=True):
    count: int
    name: str  # What an operator would raise.

    def __str__(self) -> str:
        return f"{self.name} allows {self.count} at once"


@cache
def usual_descriptors() -> int:
    """Raises this process's limit, and returns it as it was, which is what tasks are to see."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (_MOST_DESCRIPTORS, 10_240):  # macOS refuses more than its own ceiling.
        wanted = wanted if hard == resource.RLIM_INFINITY else min(hard, wanted)
        with suppress(ValueError, OSError):
            if 0 <= soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            break
    return soft


def capacity(settings: Settings) -> tuple[Limit, Limit]:
    """The most runs at once, and the most workers."""
    usual_descriptors()
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63 - _OWN_DESCRIPTORS
    processes = _free_processes((settings.max_running + settings.max_workers) * _PROCESSES_EACH) - _OWN_PROCESSES
    by_files, by_processes = "the limit on open files", "the limit on processes"
    workers = _least(
        Limit(settings.max_workers, "max_workers"),
        Limit(descriptors // _DESCRIPTORS_EACH // 4, by_files),
        Limit(processes // _PROCESSES_EACH // 4, by_processes),
    )
    runs = _least(
        Limit(settings.max_running, "max_running"),
        Limit(descriptors // _DESCRIPTORS_EACH - workers.count, by_files),
        Limit(processes // _PROCESSES_EACH - workers.count, by_processes),
    )
    # A worker that waits for its turn to run is of no use, but one more serves the hooks.
    return runs, _least(workers, Limit(runs.count + 1, runs.name))


def spare_memory() -> int:
    """The bytes that new workers may take, which leaves a tenth of the machine's or the container's memory free."""
    import psutil

    machine = psutil.virtual_memory()
    spare: int = machine.available - machine.total // 10
    for folder in _own_cgroups():
        with suppress(OSError, ValueError):  # With no limit, the file is missing or says `max`.
            limit, used = (int((folder / name).read_text()) for name in ("memory.max", "memory.current"))
            statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            spare = min(spare, limit - limit // 10 - used + int(statistics["inactive_file"]))
    return spare


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_idle_cores() -> bool:
    """Whether the machine has had time to spare since this was last asked."""
    import psutil

    return 0 < psutil.cpu_percent() < 75


def _least(*limits: Limit) -> Limit:
    least = min(limits, key=lambda limit: limit.count)
    return Limit(max(least.count, 1), least.name)


def _free_processes(wanted: int) -> int:
    free = 2**31
    limit = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    if os.getuid() and 0 <= limit < wanted * 4:  # Counting is slow, so a generous limit is taken on trust.
        import psutil

        processes = (each.info for each in psutil.process_iter(["uids", "num_threads"]))
        free = limit - sum(each["num_threads"] or 1 for each in processes if os.getuid() in (each["uids"] or ())[:1])
    for folder in _own_cgroups():
        with suppress(OSError, ValueError):
            free = min(free, int((folder / "pids.max").read_text()) - int((folder / "pids.current").read_text()))
    return free


def _own_cgroups() -> Iterator[Path]:
    """This process's control group and those above it."""
    with suppress(OSError):
        own = _CGROUPS / Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip().lstrip("/")
        yield from (folder for folder in (own, *own.parents) if folder.is_relative_to(_CGROUPS))
