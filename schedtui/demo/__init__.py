"""`schedtui demo`: the console on a made-up shop, with a real runner ticking behind it."""

import subprocess
import sys
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from schedtui_engine.base.clock import Clock


def run_demo(clock: Clock) -> None:
    # The caretaker owns the folder and the runner. It clears up when this pipe closes, however this process ends.
    command = [sys.executable, "-P", "-m", "schedtui.demo.caretaker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as caretaker:
        assert caretaker.stdin and caretaker.stdout
        from schedtui.console import open_console
        from schedtui.demo.history import make_history

        folder = Path(caretaker.stdout.readline().decode().removesuffix("\n"))
        settings = make_history(str(folder / "shop.db"), clock.now())
        runner = replace(settings, schedule=str(Path(__file__).with_name("schedule.py")))
        caretaker.stdin.write(json.encode(runner) + b"\n")
        caretaker.stdin.flush()
        # With no schedule of its own, the console starts no runner that the caretaker would not know of.
        open_console(replace(settings, schedule=str(folder / "schedule.py")), clock)
