import re
import subprocess
import sys

import pexpect
import pyte
import pytest
from rich.cells import cell_len

from schedtui_engine import VERSION

LONG = "a task with a name that goes on 日本語 " * 3


def on_terminal(app, *words, width=80, **variables):
    """The lines on the screen, and all that was sent to it."""
    program, *arguments = app.command(*words)
    unset = ("NO_COLOR", "COLUMNS")
    env = {name: value for name, value in app.env.items() if name not in unset} | {"TERM": "xterm"} | variables
    with pexpect.spawn(program, arguments, cwd=app.folder, env=env, dimensions=(50, width), encoding="utf-8") as child:
        sent = child.read()
    screen = pyte.Screen(width, 50)
    pyte.Stream(screen).feed(sent)
    return [line.rstrip() for line in screen.display if line.strip()], sent


def imported_by(app, *words):
    command = app.command(*words)
    code = "import sys; from schedtui.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([command[0], "-c", code, *words], cwd=app.folder, env=app.env, capture_output=True, text=True)
    return set(done.stderr.splitlines()[-1].split())


def test_tables_fit_a_terminal_and_are_whole_in_a_pipe(app):
    app.write(f'schedule.exec("exit 3").name({LONG.strip()!r}).every_minute()').call("run", code=1)
    (heading, row, note), sent = on_terminal(app, "ledger")
    assert heading.split() == ["SLOT", "TASK", "STATUS", "TOOK", "RUN"]
    assert row.endswith(app.ask("ledger")[0]["id"])
    assert ("…" in row, note, "\x1b[31m" in sent) == (True, "  └ exit 3", True)

    (_, row), sent = on_terminal(app, "ledger", width=200, NO_COLOR="1")
    assert row.endswith("exit 3")
    assert "\x1b" not in sent

    (_, row) = app.call("ledger").out.splitlines()
    assert re.match(f"2026-03-02T10:00:00Z  {LONG} failed ", row)


def test_run_on_a_terminal_reports_and_its_bar_leaves_no_trace(shop):
    lines, sent = on_terminal(shop.at("2026-03-02T10:25:00Z"), "run")
    assert [" ".join(line.split()) for line in lines] == [
        "No server ticked for 25m.",
        "✓ succeeded backup 2026-03-02 10:10 UTC 0ms replay",
        "✓ succeeded backup 2026-03-02 10:20 UTC 0ms replay",
        "2 succeeded.",
    ]
    assert "2/2" in sent


def test_headless_on_a_terminal_prints_status_in_place_of_the_console(shop):
    assert on_terminal(shop, "--headless")[0][0].startswith("● healthy")


def test_status_takes_the_place_of_a_console_that_would_draw_into_a_file(shop):
    shell = ["-c", '"$@" 2>errors', "sh", *map(str, shop.command())]
    with pexpect.spawn("sh", shell, cwd=shop.folder, env=shop.env, encoding="utf-8") as child:
        assert "healthy" in child.read()


def test_tick_imports_no_screen_library_and_no_other_command(app):
    modules = imported_by(app.write('schedule.exec("true").yearly()'), "--headless", "run")
    assert {name for name in modules if name.startswith("schedtui.cli.commands.")} == {"schedtui.cli.commands.run"}
    assert not modules & {"rich", "textual", "redis", "apprise", "prometheus_client", "tomllib", "difflib"}


def test_tick_starts_loading_the_schedule_before_it_imports_the_store():
    code = "import sys, schedtui.cli.root, schedtui.cli.commands.run; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = (
        "sqlalchemy",
        "croniter",
        "schedtui_engine.store",
        "schedtui_engine.planning",
        "schedtui_engine.operations",
    )
    assert [name for name in modules if name.startswith(heavy)] == []


@pytest.mark.parametrize("words", [["ledger"], ["list", "--json"], ["--help"]])
def test_piped_output_imports_no_rich(shop, words):
    modules = imported_by(shop, *words)
    assert "click" in modules
    assert not modules & {"rich", "textual"}


def test_reader_that_leaves_gets_no_complaint(shop):
    process = shop.spawn("list", "--next", "1000")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_reader_that_leaves_stops_no_run(shop):
    process = shop.at("2026-03-02T10:25:00Z").spawn("catch-up")
    process.stdout.close()
    assert process.stderr.read() == ""
    assert len(shop.ask("ledger", "--task", "backup", "--status", "succeeded")) == 3


def test_shell_completes_commands_and_task_names(shop):
    def completions(line):
        words = {"COMP_WORDS": f"schedtui {line}", "COMP_CWORD": str(len(line.split()))}
        out = shop.run(env=shop.env | words | {"_SCHEDTUI_COMPLETE": "bash_complete"}).out
        return [each.partition(",")[2] for each in out.split()]

    assert completions("ba") == ["backfill"]
    assert completions("why ba") == ["backup"]
    assert "_SCHEDTUI_COMPLETE" in shop.call("completion", "zsh").out


def test_version(app):
    assert app.call("--version").out == f"schedtui {VERSION}\n"


@pytest.mark.parametrize("width", [70, 83])
def test_table_that_fills_the_terminal_has_no_line_that_wraps(app, width):
    app.write(f'schedule.exec("true").name("[/b]" + {LONG.strip()!r}).every_minute().without_overlapping()')
    lines, sent = on_terminal(app, "list", width=width, NO_COLOR="1")
    assert lines[1].startswith("[/b]a ")
    assert [cell_len(line) for line in sent.splitlines()] == [width, width]
