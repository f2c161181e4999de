import os
import signal
import subprocess

import psutil
import pytest
from msgspec.structs import replace

from schedtui_engine.model.fleet import Lease
from schedtui_engine.state import process_table
from tests.support.cli import until
from tests.support.site import is_running


@pytest.mark.parametrize("task", ["""exec(f"sh -c '{HANG}' & wait")""", "call(hang)"], ids=["grandchild", "function"])
def test_tasks_die_with_their_runner_and_the_next_tick_marks_them_lost(site, task):
    site.write(f"""
        schedule.{task}.name("a").daily_at("10:00").without_overlapping()
        schedule.exec("true").name("behind").daily_at("10:00")
        schedule.listen(TaskLost, lambda event: note(event.task))
    """)
    runner, pid = site.spawn("run"), site.pid()
    assert site.ask("locks")[0]["holder_alive"]
    runner.kill()
    until(lambda: not is_running(pid))
    assert not site.ask("locks")[0]["holder_alive"]
    site.advance(1).run("run", code=None)
    assert site.latest() == {"a": "lost", "behind": "succeeded"}
    assert (site.ask("locks"), site.notes()) == ([], ["a"])


def test_reused_pid_fools_nothing():
    process = process_table.this_process()
    lease = Lease(id="x", host="web-1", process=process, expires_at=0)
    assert process_table.still_runs(lease, "web-1", shared=False) is True
    earlier = replace(lease, process=replace(process, birth="an earlier process"))
    assert process_table.still_runs(earlier, "web-1", shared=False) is False
    assert process_table.still_runs(earlier, "web-2", shared=True) is None


def test_sigterm_starts_nothing_lets_short_tasks_finish_and_interrupts_long_ones(site):
    site.write("""
        schedule.exec(HANG).name("short").daily_at("10:00")
        schedule.exec("true").name("behind").daily_at("10:00")
        long = "trap 'exit 0' TERM; echo $$ > long; while :; do sleep 0.02; done"
        schedule.exec(long).name("long").daily_at("10:00").run_in_background().on_success(lambda: note("success"))
    """)
    runner, _, long = site.work(), site.pid(), site.pid("long")
    runner.terminate()
    until(lambda: "Stopping" in site.text("log"))
    site.touch()
    until(lambda: site.latest() == {"short": "succeeded", "behind": "waiting", "long": "running"})
    site.advance(5)
    assert runner.wait() == 0
    assert site.latest() == {"short": "succeeded", "behind": "waiting", "long": "interrupted"}
    assert not is_running(long)
    assert site.notes() == []
    site.advance(3600).run("run")
    assert site.statuses("behind") == ["succeeded"]


def test_as_pid_1_it_reaps_orphans_steals_no_exit_code_and_obeys_sigterm(site):
    site.write("""
        schedule.exec("(sleep 0.05 >&- 2>&- &); exit 3").name("orphans").every_minute()
        schedule.exec(HANG).name("long").every_minute()
    """)
    isolate = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", *["--map-root-user"] * (os.geteuid() != 0)]
    with subprocess.Popen([*isolate, *site.command("work")], cwd=site.folder, env=site.env) as container:
        try:
            site.pid()
            (first,) = psutil.Process(container.pid).children()
            until(lambda: len(first.children()) == 1)
            first.terminate()
            until(lambda: site.advance(1) and container.poll() is not None)
        finally:
            container.kill()
    assert container.returncode == 0
    assert (site.rows("orphans")[0].last.exit_code, site.statuses("long")[0]) == (3, "interrupted")


@pytest.mark.parametrize("trigger", ["interrupt", "sigterm"])
def test_task_that_stops_early_when_told_is_interrupted_not_a_success(site, trigger):
    site.write(f"""
        def polite(run: Run):
            note(run.interrupted())
            while not run.interrupted():
                time.sleep(0.01)

        with schedule.group().daily_at("10:00").run_in_background().on_success(lambda run: note(run.task)):
            schedule.call(polite)
            schedule.exec("until " + {site.shell("interrupted")!r} + "; do :; done").name("shell")
            schedule.exec(HANG).name("never asks")
    """)
    runner = site.spawn("run")
    until(lambda: site.notes() and site.statuses() == ["running"] * 3)
    site.run("interrupt") if trigger == "interrupt" else runner.terminate()
    until(lambda: site.statuses().count("interrupted") == 2)
    site.touch()
    assert runner.wait() == 1
    assert site.latest() == {"polite": "interrupted", "shell": "interrupted", "never asks": "succeeded"}
    assert site.notes() == ["False", "never asks"]


def test_cancel_stops_a_run_and_it_is_not_retried(site):
    site.write("""schedule.exec(HANG).name("a").daily_at("10:00").replay_on_catchup()""")
    runner, pid = site.spawn("run"), site.pid()
    site.run("cancel", site.rows()[0].id)
    runner.wait()
    assert not is_running(pid)
    assert [(row.status, row.owed) for row in site.rows()] == [("cancelled", False)]


@pytest.mark.parametrize(
    ("task", "error"),
    [
        ("exec(HANG)", "the process that supervised it died"),
        ("call(subprocess.run, HANG, shell=True)", "killed by SIGKILL"),
    ],
    ids=["supervisor", "worker"],
)
def test_parent_that_is_killed_takes_its_command_with_it(site, task, error):
    site.write(f"import subprocess\nschedule.{task}.name('a').every_minute()")
    runner, pid = site.spawn("run"), site.pid()
    psutil.Process(pid).parent().send_signal(signal.SIGKILL)
    assert runner.wait() == 1
    until(lambda: not is_running(pid))
    assert site.rows()[0].last.error == error


def test_child_that_ignores_sigterm_dies_with_a_runner_that_was_stopping_it(site):
    site.write("""
        script = '''echo $$ > parent; sh -c 'trap "" TERM; echo $$ > pid; while :; do sleep 0.02; done' & wait'''
        schedule.exec(script).name("a").every_minute().timeout(seconds=30)
    """)
    runner, parent, stubborn = site.spawn("run"), site.pid("parent"), site.pid()
    site.advance(30)
    until(lambda: not psutil.pid_exists(parent))
    runner.kill()
    until(lambda: not is_running(stubborn))
