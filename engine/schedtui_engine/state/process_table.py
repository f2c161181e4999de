"""Whether a process that was on this machine still is."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from schedtui_engine.model.fleet import Lease, Process, is_alive


def this_process() -> Process:
    return Process(boot_id(), _namespace(), os.getpid(), _birth(os.getpid()) or "")


def still_runs(lease: Lease, host: str, shared: bool) -> bool | None:
    """None when this machine cannot tell."""
    process = lease.process
    if shared and lease.host != host:
        return None  # Clones of one virtual machine share a boot id.
    if process.boot and boot_id() and process.boot != boot_id():
        return None if shared else False
    if process.namespace != _namespace():
        return None
    try:
        os.kill(process.pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    birth = _birth(process.pid)
    return None if birth is None else birth == process.birth


def lease_lives(lease: Lease, host: str, store_now: float, shared: bool) -> bool:
    """As far as `host`, which is this machine, can tell."""
    return is_alive(lease, still_runs(lease, host, shared), store_now, shared)


def group_runs(group: int) -> bool:
    """Zombies do not count: in a container, nothing may ever reap them."""
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    if sys.platform != "linux":
        return True
    members = (_status(int(path.name)) for path in Path("/proc").iterdir() if path.name.isdigit())
    return any(fields and int(fields[2]) == group and fields[0] != b"Z" for fields in members)


@cache
def boot_id() -> str:
    if sys.platform == "linux":
        with suppress(OSError):
            return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return ""  # systemd's `ProcSubset=pid` hides it.
    return _output("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid")


@cache
def boot_of_this_container() -> str:
    """A container shares the machine's boot id, but its first process starts anew with it."""
    boot = boot_id() or Path("/sys").stat().st_ctime_ns  # That folder is made at boot.
    return f"{boot}/{_birth(1) or ''}"


def _namespace() -> str:
    return str(Path("/proc/self/ns/pid").readlink()) if sys.platform == "linux" else ""


def _birth(pid: int) -> str | None:
    """Its start time, which a reused pid does not share and a change of the clock does not move."""
    if sys.platform != "linux":
        state, _, started = _output("/bin/ps", "-o", "state=,lstart=", "-p", str(pid)).partition(" ")
        return "ended" if state.startswith("Z") else started.strip() or None
    if not (fields := _status(pid)):
        return None
    return "ended" if fields[0] == b"Z" else fields[19].decode()


def _status(pid: int) -> list[bytes]:
    """The fields of its `stat` from the state on."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def _output(*argv: str) -> str:
    return subprocess.run(argv, capture_output=True, text=True, env={"TZ": "UTC"}, check=False).stdout.strip()
