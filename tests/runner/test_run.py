"""What a run knows and reports, and what makes the runner start one between ticks."""

import pytest

from tests.support.cli import until
from tests.support.site import Site


def test_run_knows_the_slot_before_it_and_the_last_that_succeeded(site):
    site.write("""
        def sync(run: Run):
            note(" ".join(str(slot and f"{slot:%H:%M%z}") for slot in (run.previous_slot, run.last_success_slot)))
            return run.scheduled_for.minute != 1

        schedule.call(sync).every_minute().timezone("Europe/Berlin")
    """)
    for code in (0, 1, 0):
        site.run("run", code=code)
        site.advance(60)
    assert site.notes() == ["10:59+0100 None", "11:00+0100 11:00+0100", "11:01+0100 11:00+0100"]


def test_params_reach_functions_hooks_and_programs_and_never_a_shell_line(site):
    site.write("""
        from datetime import date

        with schedule.group().by_hand().params(day=date, text="plain", full=False):
            schedule.call(lambda day, text, full: print(repr(day), text, full)).name("function")
            program = "import schedtui; print(repr(schedtui.current_run().params['day']))"
            script = 'echo "$SCHEDTUI_PARAM_TEXT" $SCHEDTUI_PARAM_FULL $SCHEDTUI_PARAM_DAY; python -c'
            schedule.exec(script, program).name("program").after(lambda run: note(run.params["day"].year))
    """)
    for task in ("function", "program"):
        site.call("run-now", task, "--set", "day=2030-01-02", "--set", "text=$(touch x)")
    assert site.output("function") == "datetime.date(2030, 1, 2) $(touch x) False\n"
    assert site.output("program") == "$(touch x) false 2030-01-02\ndatetime.date(2030, 1, 2)\n"
    assert until(site.notes) == ["2030"]


def test_progress_and_memory_are_published_while_runs_go_on_and_nothing_is_left(site, tmp_path):
    site.write(f"""
        def imports(run: Run):
            ballast = b"x" * 50_000_000
            for done in range(1, 1001):
                run.progress(done, 2000, f"key {{os.environ['API_KEY']}}")
            wait_for("go")

        with schedule.group().hourly().run_in_background():
            schedule.call(imports).env(API_KEY="hunter2-hunter2")
            schedule.exec({site.shell("progress", "3")!r} + "; " + HANG).name("script")
    """)
    runner = site.spawn("run")

    def reports():
        running = site.activity().running
        found = {row.task: running[row.id] for row in site.rows() if row.id in running}
        return (
            len(found) == 2
            and all(each.progress for each in found.values())
            and found["imports"].progress.done == 1000
            and found
        )

    found = until(reports)
    assert (found["imports"].progress.total, found["imports"].progress.note) == (2000, "key ***")
    assert (found["script"].progress.done, found["script"].progress.total) == (3, None)
    until(lambda: (found := reports()) and found["imports"].memory > 50_000_000)
    site.touch()
    assert runner.wait() == 0
    assert (site.activity().running, list(tmp_path.glob("schedtui-progress*"))) == ({}, [])


def test_progress_outside_a_run_does_nothing_and_a_bad_number_is_refused(site):
    assert site.call("progress", "1", "2").out == ""
    assert "done must be a finite number" in site.call("progress", "nan", code=2).err


def test_each_attempt_keeps_its_own_cpu_time_and_peak_memory(site):
    site.write("""
        HEAVY = '''
        import time
        began = time.process_time()
        len(b"x" * 60_000_000)
        while time.process_time() < began + 0.1: pass
        '''
        schedule.call(exec, HEAVY).name("function").hourly()
        schedule.call(int).name("light").hourly()
        schedule.exec(["python", "-c", HEAVY]).name("command").hourly()
    """).run("run")
    attempts = {row.task: row.last for row in site.rows()}
    for name in ("function", "command"):
        assert attempts[name].cpu_seconds >= 0.09
        assert attempts[name].peak_memory > 60_000_000
    assert attempts["light"].cpu_seconds < 0.09
    assert attempts["light"].peak_memory < attempts["function"].peak_memory - 50_000_000


@pytest.mark.parametrize("mode", ["work", "run"])
def test_retry_starts_on_its_second(site, mode):
    site.write("schedule.call(lambda run: run.attempt == 3).name('a').hourly().retry(attempts=3, wait=5)").spawn(mode)
    for count, wait in ((1, 5), (2, 10)):
        until(lambda count=count: [(row.status, len(row.attempts)) for row in site.rows()] == [("failed", count)])
        site.advance(wait)
    until(lambda: site.statuses() == ["succeeded"])
    assert [attempt.started_at - site.rows()[0].slot for attempt in site.rows()[0].attempts] == [0, 5, 15]


def test_one_tick_sees_a_chain_and_a_shared_resource_through(site):
    site.write("""
        with schedule.group().hourly().run_in_background():
            schedule.exec("echo upload >> notes").name("upload").needs("backup")
            schedule.call(note, "backup").name("backup")
            for name in "abc":
                schedule.exec("mkdir busy && sleep 0.05 && rmdir busy").name(name).uses("warehouse")
    """).run("run")
    assert (site.notes(), site.statuses()) == (["backup", "upload"], ["succeeded"] * 5)


def test_run_by_hand_waits_for_its_resource_which_another_runner_holds(site):
    site.write("""
        schedule.exec(HANG).name("long").hourly().uses("warehouse")
        schedule.exec("true").name("asked").by_hand().uses("warehouse")
    """).spawn("run")
    site.pid()
    asking = site.spawn("run-now", "asked")
    until(lambda: [row.cause for row in site.rows("asked")] == ["resource"])
    site.touch()
    assert (asking.wait(), site.statuses("asked")) == (0, ["succeeded"])


def test_slot_starts_when_what_it_needs_succeeds_on_another_server(tmp_path, redis_server, prefix):
    with Site(tmp_path, (redis_server.url, prefix)) as site:
        site.write("""
            schedule.exec(HANG).name("backup").hourly().on_host("db-1")
            schedule.exec("true").name("upload").hourly().on_host("web-1").needs("backup")
        """)
        site.spawn("run", "--host", "db-1")
        site.pid()
        site.work("--host", "web-1")
        until(lambda: site.latest() == {"backup": "running", "upload": "deferred"})
        site.touch()
        until(lambda: site.statuses() == ["succeeded"] * 2)


def test_work_makes_a_deleted_state_anew_and_once_per_period_waits_for_an_operator(site):
    site.write(
        """
        schedule.call(lambda run: run.once_per_period("k", lambda: note("charged"))).name("bill").every_minute()
        schedule.exec(f"{ONCE}; true").name("script").every_minute()
    """.replace('f"{ONCE}; true"', repr(site.shell("once", "k", "--", "mkdir", "done") + "; true"))
    )
    runner = site.work()
    until(lambda: site.statuses() == ["succeeded"] * 2)
    for file in (site.folder / ".schedtui").glob("production.db*"):
        if file.suffix != ".witnesses":
            file.unlink()
    until(lambda: "restore" in site.call("status", code=None).out.lower())
    site.advance(60)
    until(
        lambda: (
            [(row.status, row.cause, len(row.attempts)) for row in site.rows()[-2:]] == [("deferred", "restore", 1)] * 2
        )
    )
    assert (site.notes(), runner.poll()) == (["charged"], None)


@pytest.mark.parametrize("kind", ["call", "exec"])
def test_each_run_finds_its_own_variables_and_none_of_the_run_before(site, kind):
    site.env |= {"INHERITED": "site", "KEPT": "site"}
    site.write(f"""
        SHOW = 'echo "$SCHEDTUI_TASK $INHERITED $KEPT ${{OWN-unset}} ${{STRAY-unset}}"'

        def show_and_spoil():
            os.system(SHOW)
            assert os.popen("echo $OWN").read().strip() == os.environ.get("OWN", "")
            os.environ.update(KEPT="spoilt", STRAY="spoilt", OWN="spoilt")
            del os.environ["INHERITED"]

        work = {{"call": show_and_spoil, "exec": SHOW}}[{kind!r}]
        for name, variables in dict(a={{"OWN": "1"}}, b={{"OWN": "1", "INHERITED": "b"}}, c={{}}).items():
            schedule.{kind}(work).name(name).env(**variables).every_minute()
    """).run("run")
    assert site.statuses() == ["succeeded"] * 3
    assert list(map(site.output, "abc")) == ["a site site 1 unset\n", "b b site 1 unset\n", "c site site unset unset\n"]
