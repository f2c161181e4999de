"""The CPU time and memory that a worker's run has used."""

import re
import resource
import sys
from contextlib import suppress
from pathlib import Path

_FEW_FAULTS = 64  # With fewer new pages than this, the last measurement still holds.


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class UsageMeter:
    def __init__(self) -> None:
        self.resident = 0  # Bytes, when the latest run ended.
        self._faults = -_FEW_FAULTS
        self._own, self._children = _usage()
        self.stop()

    def start(self) -> None:
        self._own, self._children = _usage()

    def stop(self) -> tuple[float, int]:
        """The CPU seconds since `start`, with those of the children that have ended, and the peak memory in bytes."""
        own, children = _usage()
        seconds = _seconds(own) + _seconds(children) - _seconds(self._own) - _seconds(self._children)
        peak = self.resident
        if own.ru_minflt - self._faults >= _FEW_FAULTS:
            self._faults = own.ru_minflt
            peak, self.resident = _take_peak(own)
        if children.ru_maxrss > self._children.ru_maxrss:
            peak = max(peak, peak_bytes(children))
        return seconds, peak


def _usage() -> tuple[resource.struct_rusage, resource.struct_rusage]:
    return resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)


def _seconds(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


def _take_peak(own: resource.struct_rusage) -> tuple[int, int]:
    """The peak and the present size. Only Linux can begin a new peak; elsewhere both are the process's highest."""
    if sys.platform != "linux":
        return peak_bytes(own), peak_bytes(own)
    folder = Path("/proc/self")
    peak, resident = map(int, re.findall(rb"Vm(?:HWM|RSS):\s*(\d+)", (folder / "status").read_bytes()))
    with suppress(OSError):
        (folder / "clear_refs").write_bytes(b"5")
    return peak * 1024, resident * 1024
