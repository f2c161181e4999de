"""`schedtui demo`: the console on a made-up shop, with a real runner ticking behind it."""

import subprocess
import sys
import threading
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock


def run_demo(clock: Clock) -> None:
    # A second process owns the folder and the runner. It removes both when this pipe closes, however this process ends.
    command = [sys.executable, "-P", "-m", "schedtui.demo.cleanup"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as cleanup:
        assert cleanup.stdin and cleanup.stdout
        from schedtui.console import open_console
        from schedtui.demo.history import make_history
        from schedtui.demo.hung_runner import stop_when_cancelled

        folder = Path(cleanup.stdout.readline().decode().removesuffix("\n"))
        settings = make_history(str(folder / "shop.db"), clock.now())
        runner = replace(settings, schedule=str(Path(__file__).with_name("schedule.py")))
        cleanup.stdin.write(json.encode(runner) + b"\n")
        cleanup.stdin.flush()
        closed = threading.Event()
        (hung := threading.Thread(target=stop_when_cancelled, args=(settings, clock, closed))).start()
        try:
            # With no schedule of its own, the console starts no runner that the cleanup would not know of.
            open_console(replace(settings, schedule=str(folder / "schedule.py")), clock, is_demo=True)
        finally:
            closed.set()
            hung.join()
