"""Keeps the demo's folder and runner for as long as its standard input is open, and then leaves no trace of either."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

_PATIENCE = 8  # Seconds.


def _keep_runner(settings: bytes, folder: str) -> None:
    runner = subprocess.Popen(
        [sys.executable, "-P", "-m", "schedtui_engine.runner.detached"],
        env=os.environ | {"TMPDIR": folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        assert runner.stdin
        with runner.stdin:
            runner.stdin.write(settings)
        sys.stdin.buffer.read()
    finally:
        runner.terminate()
        with suppress(subprocess.TimeoutExpired):
            runner.wait(_PATIENCE)
        runner.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="schedtui-demo-") as folder:
        print(folder, flush=True)
        if settings := sys.stdin.buffer.readline():
            _keep_runner(settings, folder)
