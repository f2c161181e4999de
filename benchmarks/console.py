"""The console's speed, through the installed command in a pseudo-terminal.

`python -m benchmarks.console` measures it on SQLite with 100,000 dynamic tasks, 100 of which are edited each minute.
With the names of stores from `benchmarks.bench`, it measures it on each of those, with 1,000 tasks and 20,000 rows.
"""

import os
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import pexpect
import psutil

from benchmarks.bench import serving
from benchmarks.history import fill
from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.runner.launch import load_release
from schedtui_engine.store.opening import open_store

TASKS, ROWS, DYNAMIC = 1000, 1_000_000, 100_000
_COMMAND = str(Path(sys.executable).with_name("schedtui"))
_IDLE_SECONDS = 20
_REFRESH_SECONDS = 60
_READING_SECONDS = 4  # For the dynamic tasks, which are read after the first paint.
_LINES = 15
_SCHEDULE = f"""
import time
from schedtui import Schedule

def talk():
    time.sleep(3)
    for _ in range({_LINES}):
        print(f"written-at-{{time.time():.4f}}-end", flush=True)
        time.sleep(0.73)

schedule = Schedule()
schedule.call(talk).name("talker").cron("0 0 30 2 *")
for number in range(TASKS - 1):
    schedule.exec("true").name(f"task-{{number:04}}").cron(f"{{number % 60}} {{number % 6}}-23/6 * * *")
"""
_SOURCE = f"""
@schedule.dynamic(refresh={_REFRESH_SECONDS})
def digests(tasks):
    minute = int(time.time() // 60)
    for number in range(DYNAMIC):
        task = tasks.exec("true").name(f"digest-{{number}}").cron(f"{{number % 60}} {{number // 60 % 24}} * * *")
        task.description(f"edited in minute {{minute}}" if number < 100 else "")
"""

# Each key, and what must reach the terminal for it to count as answered. The cursor's mark moves with every `j`.
_CURSOR, _PAGE_DOWN, _PAGE_UP = "▸", "\x1b[6~", "\x1b[5~"
_ESCAPE = "\x1b"
_OVER_THE_TASKS = {  # Pages and dialogs.
    **dict.fromkeys("0ledr:", "‹ esc"),
    **dict.fromkeys("PS", "Reason"),
    **dict(zip("wu?\x10RB", ("Why", "Rehearse", "Zoom out", "Dry-run", "same as", "Redo"), strict=True)),
}
_WALK = (
    *[("j", _CURSOR)] * 20,
    *[(_PAGE_DOWN, _CURSOR), (_PAGE_UP, _CURSOR)] * 2,
    *(("\r", "Durations"), ("j", _CURSOR)),
    *(("2", "Timeline"), ("j", _CURSOR), ("-", "3 days"), ("+", "1 day")),
    *(("3", "Ledger"), ("j", _CURSOR), (_PAGE_DOWN, _CURSOR), ("\r", "Attempts"), (_ESCAPE, "Next runs")),
    *(("4", "outage on record|LASTED"), ("5", "No lock"), ("6", "LAST TICK"), ("7", "Nothing runs|DETAIL")),
    *(("8", "WHO|has changed"), ("1", "attention")),
    *[step for key, pattern in _OVER_THE_TASKS.items() for step in ((key, pattern), (_ESCAPE, _CURSOR))],
    *(("t", "Times are in"), ("\x14", "attention"), ("\x14", "attention"), ("c", "Copied")),
    *(("m", "1 marked"), (_ESCAPE, "Tasks"), ("o", "STATE↓"), ("i", "STATE↑"), (">", "WHEN↓"), ("<", "STATE↓")),
    *(("o", "STATE"), ("#", "opens a tag"), ("#", "are folded"), ("h", "are shown"), ("h", "are hidden")),
    *(("!", "problems only"), (_ESCAPE, "Tasks"), ("G", _CURSOR), ("g", _CURSOR)),
)
_WALK_AMONG_MANY = (
    *(("G", _CURSOR), ("\r", "digest-0"), (_PAGE_DOWN, _CURSOR), ("G", _CURSOR), ("a", "marked")),
    *(("X", "Looking through"), (_ESCAPE, "Tasks"), ("o", "STATE↓"), ("o", "STATE")),
    ("/", "keeps it"),
    *[(letter, letter) for letter in "digest-777"],
    *(("\r", "esc clears it"), (_ESCAPE, "task-"), ("g", _CURSOR)),
)


class Terminal:
    def __init__(self, environment: dict[str, str], folder: Path) -> None:
        self.began = time.perf_counter()
        self.child = pexpect.spawn(_COMMAND, env=environment, cwd=folder, dimensions=(40, 140))
        self.process = psutil.Process(self.child.pid)

    def read(self, seconds: float) -> bytes:
        ready = select.select([self.child.child_fd], [], [], seconds)[0]
        return os.read(self.child.child_fd, 1 << 20) if ready else b""

    def until(self, pattern: str) -> re.Match[bytes]:
        seen, deadline = b"", time.monotonic() + 60
        while not (found := re.search(pattern.encode(), seen)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the console never showed {pattern!r}")
            seen += self.read(1)
        return found

    def rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def answer(self, key: str, pattern: str) -> float:
        """The pause before it lets the last key's work end, as it would for a person who reads the answer."""
        self.rest(0.15)
        while self.read(0.03):
            pass
        began = time.perf_counter()
        os.write(self.child.child_fd, key.encode())
        self.until(pattern)
        return time.perf_counter() - began

    def first_paint(self) -> float:
        """Until the tasks are on screen with their recent results."""
        self.until("▪▪▪")
        return time.perf_counter() - self.began

    def close(self) -> None:
        self.child.close(force=True)


def measure(
    state: str, prefix: str, folder: Path, tasks: int = TASKS, rows: int = ROWS, dynamic: int = 0
) -> dict[str, float]:
    """Fills an empty state, starts `schedtui work` on it, and uses the console at 140 by 40."""
    schedule = folder / "schedule.py"
    schedule.write_text(f"TASKS = {tasks}{_SCHEDULE}")
    with open_store(state, prefix) as store:
        fill(store, load_release(Settings(schedule=str(schedule)), Clock()), rows, time.time())
    if dynamic:
        schedule.write_text(f"TASKS, DYNAMIC = {tasks}, {dynamic}{_SCHEDULE}{_SOURCE}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SCHEDTUI_", "NO_COLOR"))}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "SCHEDTUI_STATE": state}
    environment["XDG_STATE_HOME"] = str(folder)  # The console would otherwise remember this visit.
    # The history is older than the default, and pruning it would take the rows away.
    environment |= {"SCHEDTUI_PREFIX": prefix, "SCHEDTUI_PRUNE_AFTER_DAYS": "0"}
    subprocess.run([_COMMAND, "--headless", "run"], env=environment, cwd=folder, check=True)
    with subprocess.Popen([_COMMAND, "work"], env=environment, cwd=folder, stdout=subprocess.DEVNULL) as runner:
        try:
            return use(environment, folder, many=bool(dynamic))
        finally:
            runner.terminate()


def use(environment: dict[str, str], folder: Path, *, many: bool = False) -> dict[str, float]:
    paints = []
    for _ in range(5):
        terminal = Terminal(environment, folder)
        paints.append(terminal.first_paint())
        terminal.close()
    terminal = Terminal(environment, folder)
    try:
        terminal.first_paint()
        keys = [seconds for _, seconds in walk(terminal, many=many)]
        terminal.rest(2)
        seconds = _REFRESH_SECONDS if many else _IDLE_SECONDS
        before = sum(terminal.process.cpu_times()[:2])
        terminal.rest(seconds)
        idle = (sum(terminal.process.cpu_times()[:2]) - before) / seconds
        terminal.answer("R", "same as")
        terminal.answer("y", "Asked for a run")
        delays = _line_delays(terminal)
        memory = terminal.process.memory_info().rss
    finally:
        terminal.close()
    return {
        "first paint (s)": median(paints),
        "a key, median (ms)": median(keys) * 1000,
        "a key, 95th percentile (ms)": quantiles(keys, n=20)[-1] * 1000,
        "slowest key (ms)": max(keys) * 1000,
        "a task's new line, worst of 15 (s)": max(delays),
        "idle (% of a core)": idle * 100,
        "memory (MB)": memory / 1e6,
    }


def walk(terminal: Terminal, *, many: bool) -> list[tuple[str, float]]:
    """Presses each key in a console that has just opened, so the first press of each is among them."""
    terminal.rest(_READING_SECONDS if many else 0.5)
    steps = (*_WALK, *(_WALK_AMONG_MANY if many else ()))
    return [(f"{key!r} until {pattern!r}", terminal.answer(key, pattern)) for key, pattern in steps]


def _line_delays(terminal: Terminal) -> list[float]:
    """Each line says when it was written."""
    delays: dict[bytes, float] = {}
    seen, deadline = b"", time.monotonic() + 90
    while len(delays) < _LINES:
        if time.monotonic() > deadline:
            raise TimeoutError(f"only {len(delays)} of {_LINES} lines reached the screen")
        seen = seen[-40:] + terminal.read(1)
        for written in re.findall(rb"written-at-([\d.]+)-end", seen):
            delays.setdefault(written, time.time() - float(written))
    return list(delays.values())


if __name__ == "__main__":
    for name in sys.argv[1:] or ["sqlite"]:
        with tempfile.TemporaryDirectory() as scratch, serving(name) as url:
            size = (TASKS, 20_000) if sys.argv[1:] else (100, 20_000, DYNAMIC)
            figures = measure(url or f"{scratch}/state.db", "schedtui_", Path(scratch), *size)
        for what, figure in figures.items():
            print(f"{name}, {what}: {figure:.2f}", flush=True)
