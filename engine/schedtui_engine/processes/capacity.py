"""How many runs and workers this machine has room for, by its descriptors, processes and memory."""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from schedtui_engine.config.settings import Settings

_MOST_DESCRIPTORS = 65_536
_OWN_DESCRIPTORS = 64  # For the store, the log, deliveries and output files.
_DESCRIPTORS_EACH = 5  # For a run, and for a worker.
_OWN_PROCESSES = 32  # The runner's threads count as processes.
_PROCESSES_EACH = 3  # A shell, its command, and one more in a pipe.
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For versions 2 and 1 of control groups: the limit, the use, and the statistics of what can be given back.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("inactive_file", "active_file", "slab_reclaimable")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file")),
)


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
    return runs, _least(workers, runs)  # There is no use in having more workers than runs.


def spare_memory() -> int:
    """The bytes that new workers may take, which leaves a tenth of the machine's or the container's memory free."""
    import psutil

    machine = psutil.virtual_memory()
    spare: int = machine.available - machine.total // 10
    return min([spare, *(limit - limit // 10 - used for limit, used in memory_limits())])


def memory_limits() -> Iterator[tuple[int, int]]:
    """Each limit on this process's memory, with how much of it is used by what the kernel cannot give back."""
    for folder, (limit_file, used_file, cache_names) in _limited_cgroups():
        with suppress(OSError, ValueError):
            limit, used = (int((folder / name).read_text()) for name in (limit_file, used_file))
            statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            yield limit, used - sum(int(statistics.get(name, 0)) for name in cache_names)


def has_swap() -> bool:
    """Whether the kernel can make room in a container that has reached its limit."""
    import psutil

    for folder, _ in _limited_cgroups():
        with suppress(OSError):
            if (folder / "memory.swap.max").read_text().strip() == "0":
                return False
    return psutil.swap_memory().total > 0


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    for folder in _own_cgroups("pids"):
        with suppress(OSError, ValueError):
            free = min(free, int((folder / "pids.max").read_text()) - int((folder / "pids.current").read_text()))
    return free


@cache
def _limited_cgroups() -> list[tuple[Path, tuple[str, str, tuple[str, ...]]]]:
    """Those that have a limit on memory. With none, version 2 says `max`, and version 1 gives a huge number."""
    found: list[tuple[Path, tuple[str, str, tuple[str, ...]]]] = []
    for folder in _own_cgroups("memory"):
        for files in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                found += [(folder, files)] if int((folder / files[0]).read_text()) < 2**60 else []
    return found


def _own_cgroups(controller: str) -> Iterator[Path]:
    """This process's control groups and those above them. Version 1 has a tree for each controller."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = _CGROUPS / controllers
                own = root / path.lstrip("/")
                yield from (folder for folder in (own, *own.parents) if folder.is_relative_to(root))
