"""The real command line, on a clock that the test sets and moves through a file.

    app = App(tmp_path)
    app.write('schedule.exec("true").name("a").every_minute()')
    app.at("2026-03-02T10:00:00Z").run("run")
    assert app.json("ledger")[0]["status"] == "succeeded"

`run`, `json` and `spawn` start a process. `call` and `ask` do the same in this one, which is much quicker.
"""

import io
import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from schedtui_engine.base.clock import Clock

START = "2026-03-02T10:00:00Z"  # A Monday.
HEADER = "from schedtui import Run, Schedule\n\nschedule = Schedule()\n"


def instant(when):
    return datetime.fromisoformat(when).timestamp() if isinstance(when, str) else when


class FileClock(Clock):
    """Stands still at the time in its file, which also holds how much time has passed."""

    def __init__(self, path):
        self.path = Path(path)

    def now(self):
        return self._read()[0]

    def monotonic(self):
        return self._read()[1]

    def real_wait(self, seconds):
        return min(max(seconds, 0.0), 0.01)

    def write(self, now, elapsed):
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{now} {elapsed}")
        draft.replace(self.path)

    def _read(self):
        return [float(word) for word in self.path.read_text().split()]


class Result(NamedTuple):
    code: int
    out: str
    err: str


class App:
    """A folder with a schedule. With `clock=False` it runs on real time, which a shared store insists on."""

    def __init__(self, folder, *, clock=True, **variables):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.schedule = self.folder / "schedule.py"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SCHEDTUI_")} | variables
        self.clock = FileClock(self.folder / ".clock") if clock else None
        self._spawned = []
        if self.clock:
            self.clock.write(instant(START), 0)

    def write(self, tasks, header=HEADER):
        self.schedule.write_text(header + textwrap.dedent(tasks) + "\n")
        return self

    def configure(self, **settings):
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        (self.folder / "schedtui.toml").write_text("".join(lines))
        return self

    def at(self, when):
        """Sets the wall clock, as a correction or a sleep does: no time-out notices."""
        self.clock.write(instant(when), self.clock.monotonic())
        return self

    def advance(self, seconds):
        """Lets time pass, also for time-outs."""
        self.clock.write(self.clock.now() + seconds, self.clock.monotonic() + seconds)
        return self

    def command(self, *args):
        start = [__file__, self.clock.path] if self.clock else ["-m", "schedtui"]
        return list(map(str, [sys.executable, "-P", *start, *args]))

    def spawn(self, *args, **options):
        """Leaving `with app:` kills what is still running."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(self.command(*args), **{"cwd": self.folder, "env": self.env, **streams, **options})
        self._spawned.append(process)
        return process

    def run(self, *args, code=0, **options):
        """Checks the exit code, unless `code` is None."""
        process = self.spawn(*args, **options)
        out, err = process.communicate(timeout=120)
        return _checked(Result(process.returncode, out, err), code)

    def json(self, *args, code=0, **options):
        return json.loads(self.run("--json", *args, code=code, **options).out)

    def call(self, *args, code=0):
        from unittest.mock import patch

        from schedtui.cli import main

        out, err = io.StringIO(), io.StringIO()
        with (
            chdir(self.folder),
            patch.dict(os.environ, self.env, clear=True),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            ended = main(list(map(str, args)), self.clock)
        return _checked(Result(ended, out.getvalue(), err.getvalue()), code)

    def ask(self, *args, code=0):
        return json.loads(self.call("--json", *args, code=code).out)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._spawned:
            with process:
                process.kill()


def _checked(result, code):
    assert code in (None, result.code), f"exit {result.code}, not {code}\n{result.out}{result.err}"
    return result


def until(condition, patience=60):
    """Returns the first true answer of `condition`."""
    deadline = time.monotonic() + patience
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return answer


if __name__ == "__main__":
    from schedtui.cli import main

    sys.exit(main(clock=FileClock(sys.argv.pop(1))))
