"""The whole product, with real runners."""

import base64
import subprocess
from contextlib import suppress

import psutil
import pytest

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.store.contract import Scan
from schedtui_engine.store.opening import open_store
from tests.console.terminal import COMMAND, Terminal, wait_for

SCHEDULE = """
from schedtui import Schedule

schedule = Schedule()
schedule.exec("echo at the gate'!'; until [ -e open ]; do sleep 0.05; done").name("gated").cron("0 0 30 2 *")
"""


def test_a_run_goes_on_and_is_recorded_after_the_terminal_goes_away(tmp_path):
    (tmp_path / "schedule.py").write_text(SCHEDULE)
    subprocess.run([COMMAND, "--headless", "run"], cwd=tmp_path, check=True)
    try:
        with Terminal(cwd=tmp_path, TERM="linux", NO_COLOR="1") as terminal:
            terminal.sees("ticking", "▸ gated")
            terminal.send("Ry")
            terminal.sees("▶ running", "at the gate!")
            terminal.send("lc")
            terminal.sees("Copied the run id")
            terminal.hang_up()
    finally:
        (tmp_path / "open").touch()
    with open_store(str(tmp_path / ".schedtui" / "production.db")) as store:
        wait_for(lambda: [row.status for row in store.find(Scan(Row, "by_slot"))] == [Status.SUCCEEDED])
        [row] = store.find(Scan(Row, "by_slot"))
    assert b"\x1b]52;c;" + base64.b64encode(row.id.encode()) + b"\x07" in terminal.received


@pytest.mark.parametrize("ending", ["quit", "hang_up"])
def test_the_demo_works_and_leaves_nothing_behind(tmp_path, ending):
    with Terminal("demo", cwd=tmp_path, TMPDIR=str(tmp_path), HOME=str(tmp_path)) as terminal:
        terminal.sees("DEMO", "JST", "Needs attention", "given up", "holds up")
        terminal.send("e")
        terminal.sees("import-catalog ", " │ ", "items,")  # The column is as wide as the longest name that runs now.
        if ending == "quit":
            terminal.send("7Xy")
            terminal.sees("– build-warehouse")
            terminal.send("1/backup\rPdisk\t2h\r")  # In one burst, as from a fast typist on a slow line.
            terminal.sees("Paused backup for 2h", "--reason disk")
            terminal.send("d/rates\r")
            terminal.sees("Would replay 1 slot")
            terminal.send("Cy")
            terminal.sees("Finished · 1 succeeded")
            terminal.send("1/\x15custom\rR42\r")
            terminal.sees("--set customer=42")
            terminal.send("l")
            terminal.sees("customer: 42")
        started = psutil.Process(terminal.child.pid).children(recursive=True)
        assert len(started) > 2
        assert list(tmp_path.iterdir())
        if ending == "quit":
            terminal.send("q")
            assert terminal.exit_code() == 0
        else:
            terminal.hang_up()
    wait_for(lambda: not any(map(lives, started)))
    assert list(tmp_path.iterdir()) == []


def lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
