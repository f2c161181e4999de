import json
import os
import pwd
import re
import resource
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.cli import until
from tests.support.servers import PASSWORD
from tests.support.site import Site, is_running, kill


def test_command_learns_its_run_from_the_environment(site):
    site.write("""
        (schedule.exec("env | grep -E '^(SCHEDTUI_[^R]|SCHEDTUI_RUN_ID|TEAM)' | sort; pwd").name("a").hourly()
            .timezone("Europe/Berlin").env(TEAM="ops").cwd("..").with_context(region="eu").replay_on_catchup())
    """)
    site.at("2026-03-02T09:30:00Z").run("run")
    site.at("2026-03-02T10:30:00Z").run("run")
    assert site.output("a").splitlines() == [
        "SCHEDTUI_ATTEMPT=1",
        'SCHEDTUI_CONTEXT={"region":"eu"}',
        "SCHEDTUI_PREVIOUS_SLOT=2026-03-02T09:00:00Z",
        "SCHEDTUI_PREVIOUS_SLOT_LOCAL=2026-03-02T10:00:00+01:00",
        f"SCHEDTUI_RUN_ID={site.rows()[0].id}",
        "SCHEDTUI_SLOT=2026-03-02T10:00:00Z",
        "SCHEDTUI_SLOT_LOCAL=2026-03-02T11:00:00+01:00",
        "SCHEDTUI_SOURCE=catchup",
        "SCHEDTUI_TASK=a",
        "TEAM=ops",
        str(site.folder.parent),
    ]


def test_function_and_python_program_see_the_slot_and_the_outage(site):
    site.write("""
        def report(run: Run):
            outage = run.outage_during(run.scheduled_for, run.scheduled_for)
            print(run.scheduled_for.isoformat(), run.is_replay, outage.minutes, current_run().id == run.id)

        schedule.call(report).hourly().replay_on_catchup()
        program = "import schedtui; print(schedtui.current_run().scheduled_for.hour)"
        schedule.exec(["python", "-c", program]).name("program").hourly().replay_on_catchup()
    """)
    site.at("2026-03-02T09:30:00Z").run("run")
    site.at("2026-03-02T10:30:00Z").run("run")
    assert site.output("report") == "2026-03-02T10:00:00+00:00 True 60 True\n"
    assert site.output("program") == "10\n"


def test_cron_environment_and_an_awkward_path_change_nothing(tmp_path):
    with Site(tmp_path / "it's 100% mine") as site:
        site.write("""schedule.exec('pwd; command -v python; printf "%s\\\\n" é', "a 'b' $c").name("a").hourly()""")
        result = site.run("--headless", "run", "--schedule", site.schedule, cwd="/", env={"PATH": "/usr/bin:/bin"})
        assert (result.out, result.err) == ("", "")
        python = str(Path(sys.executable).parent / "python")
        assert site.output("a").splitlines() == [str(site.folder), python, "é", "a 'b' $c"]


def test_whatever_a_function_does_is_its_own_result_only(site):
    site.write("""
        import ctypes

        def messy():
            os.chdir("/")
            os.environ["LEFT"] = "behind"
            os.umask(0)
            sys.stdout = open(os.devnull, "w")

        def raises():
            raise ValueError("no such invoice")

        async def waits():
            print("awaited")

        def check():
            mask = os.umask(0o22)
            print(Path.cwd() == HERE, "LEFT" in os.environ, mask != 0)

        for name, function in dict(
            exits=lambda: sys.exit(3), exits_well=lambda: sys.exit(0), says=lambda: sys.exit("bad news"),
            dies=lambda: os._exit(4), segfaults=lambda: ctypes.string_at(0), false=lambda: False, raises=raises,
            forks=lambda: os.fork() and os.wait(), closes=lambda: sys.stdout.close(), waits=waits,
            kills_group=lambda: os.killpg(0, signal.SIGKILL), messy=messy, check=check,
        ).items():
            schedule.call(function).name(name).every_minute()
        schedule.exec(["no-such-program"]).name("absent").every_minute()
        schedule.exec("kill 0").name("kill 0").every_minute()
        schedule.exec("true").name("last").every_minute()
    """)
    site.run("run", code=1)
    rows = {row.task: row.last for row in site.rows()}
    assert {name: each.exit_code for name, each in rows.items() if each.status != "succeeded"} == {
        "exits": 3,
        "says": 1,
        "dies": 4,
        "segfaults": 139,
        "false": 1,
        "raises": 1,
        "kills_group": 137,
        "absent": 127,
        "kill 0": 143,
    }
    assert len(rows) == 16
    assert site.output("check") == "True False True\n"
    assert site.output("waits") == "awaited\n"
    assert rows["raises"].error.endswith("ValueError: no such invoice")
    assert "schedtui_engine" not in rows["raises"].error
    assert "bad news" in rows["says"].error


def test_worker_exits_in_good_order(site):
    site.write("""
        import atexit

        def leaves_things_open():
            global buffered
            buffered = open(HERE / "buffered", "w")
            buffered.write("flushed")
            atexit.register(print, "atexit")

        schedule.call(leaves_things_open).every_minute()
    """)
    site.run("run")
    assert (site.text("buffered"), site.output("leaves_things_open")) == ("flushed", "atexit\n")


def test_time_out_ends_the_whole_group_before_the_lock_is_freed(site):
    site.write("""
        script = '''sh -c 'trap "touch warned" TERM; echo $$ > pid; while :; do sleep 0.02; done' & wait'''
        schedule.exec(script).name("a").every_minute().timeout(seconds=30).without_overlapping()
    """)
    runner, stubborn = site.spawn("run"), site.pid()
    site.advance(30)
    until((site.folder / "warned").exists)
    until(lambda: not site.ask("locks"))
    assert not is_running(stubborn)
    assert runner.wait() == 1
    assert site.statuses() == ["timed_out"]


def test_function_past_its_time_out_runs_its_finally_and_the_line_goes_on(site):
    site.write("""
        def slow():
            try:
                hang()
            finally:
                note("cleaned up")

        schedule.call(slow).every_minute().timeout(seconds=5).on_failure(lambda run: note(run.status))
        schedule.call(note, "next").name("next").every_minute()
    """)
    runner = site.spawn("run")
    site.pid()
    site.advance(5)
    assert runner.wait() == 1
    assert site.notes() == ["cleaned up", "timed_out", "next"]


def test_daemon_that_inherits_the_output_outlives_a_run_that_succeeds_at_once(site):
    site.write("""
        daemon = "until [ -e go ]; do sleep 0.02; done; echo one; sleep 0.1; echo two; touch survived"
        schedule.exec(f"({daemon}) & echo $! > pid; echo started").name("a").every_minute()
    """)
    site.run("run")
    try:
        assert (site.statuses(), site.output("a")) == (["succeeded"], "started\n")
        site.touch()
        until((site.folder / "survived").exists)
    finally:
        kill(site.pid())


def test_flood_keeps_its_head_and_tail_in_flat_memory(site):
    site.write("""
        schedule.exec(HANG).name("first").every_minute()
        flood = "printf start; head -c 500000000 /dev/zero | tr '\\\\0' x; printf end; exit 7"
        schedule.exec(flood).name("flood").every_minute()
        schedule.exec("echo $$ > last; until [ -e done ]; do sleep 0.02; done").name("last").every_minute()
    """)
    runner = psutil.Process(site.spawn("run").pid)
    site.pid()
    sizes = [runner.memory_info().rss]
    site.touch()
    until(lambda: sizes.append(runner.memory_info().rss) or site.text("last"), 150)
    site.touch("done")
    output = site.output("flood")
    assert (output[:6], output[-4:], site.rows("flood")[0].last.exit_code) == ("startx", "xend", 7)
    head, dropped, tail = re.split(r"\n\[… ([\d,]+) characters not kept …]\n", output)
    assert len(head) + int(dropped.replace(",", "")) + len(tail) == 500_000_008
    assert max(sizes) - sizes[0] < 20 * 2**20


def test_bytes_that_are_not_text_and_a_read_of_stdin_do_no_harm(site):
    site.write(r"""schedule.exec(r"printf 'a\377\000b\303'; cat").name("a").every_minute()""")
    site.run("run")
    assert site.output("a") == "a\ufffd\0b\ufffd"


def test_output_is_in_the_store_while_the_task_runs(site):
    site.write("""
        schedule.call(lambda: (print("half way"), hang())).name("function").every_minute().run_in_background()
        schedule.exec("echo half way; " + HANG).name("command").every_minute()
    """)
    runner = site.spawn("run")
    until(lambda: site.statuses() == ["running"] * 2)
    until(lambda: site.output("function") == site.output("command") == "half way\n")
    site.touch()
    assert runner.wait() == 0


def test_files_get_all_output_and_the_store_may_get_none(site):
    site.write("""
        schedule.exec("seq 300000").name("sent").every_minute().send_output_to("logs/sent")
        schedule.exec("echo secret").name("kept out").every_minute().append_output_to("added").store_output(False)
        schedule.exec("echo fine").name("nowhere").every_minute().send_output_to("schedule.py/x")
    """)
    site.run("run")
    site.advance(60).run("run")
    assert site.text("logs/sent").split() == [str(number) for number in range(1, 300001)]
    assert (site.text("added"), site.output("kept out")) == ("secret\nsecret\n", "")
    assert site.rows("nowhere")[0].warning.startswith("cannot write")
    assert [(site.folder / name).stat().st_mode & 0o777 for name in ("logs/sent", "added")] == [0o600] * 2
    assert set(site.statuses()) == {"succeeded"}


def test_output_file_on_a_full_disk_sends_one_alert(site, web):
    site.write("schedule.exec('echo dump').name('a').every_minute().append_output_to('/dev/full')")
    site.configure(alerts=[f"json://{web.address}/"]).run("run")
    site.advance(60).run("run")
    assert web.count("not reaching its file") == web.count("No space left") == 1


def test_error_is_stored_without_its_secret_and_not_at_all_where_output_is_not(site):
    site.write("""
        def fail():
            raise ValueError(os.environ["API_KEY"] + " of customer 7")

        with schedule.group().hourly().env(API_KEY="hunter2-hunter2"):
            schedule.call(fail).name("stored")
            schedule.call(fail).name("unstored").store_output(False).on_failure(fail)
    """)
    assert "a hook failed: Traceback" in site.run("run", code=1).err
    stored, unstored = site.rows("stored")[0], site.rows("unstored")[0]
    assert (stored.last.summary, "hunter2" in str(stored)) == ("ValueError: *** of customer 7", False)
    assert (unstored.last.error, unstored.warning) == ("raised ValueError", "a hook failed: raised ValueError")


def test_run_with_no_time_out_holds_up_its_line_for_an_hour_at_most(site):
    site.write("""
        schedule.exec(HANG).name("slow").daily_at("10:00")
        schedule.exec("true").name("behind").daily_at("10:00")
    """)
    runner = site.spawn("run")
    site.pid()
    assert site.latest() == {"slow": "running", "behind": "waiting"}
    site.advance(3600)
    until(lambda: site.latest() == {"slow": "running", "behind": "succeeded"})
    until(lambda: "slow: overdue: running for 1h" in json.dumps(site.ask("status", code=1)["problems"]))
    site.touch()
    assert runner.wait() == 0


def test_slow_task_delays_neither_the_next_minute_nor_a_background_task(site):
    site.write("""
        schedule.exec(HANG).name("slow").daily_at("10:00").warn_after(minutes=1)
        schedule.exec("true").name("background").daily_at("10:00").run_in_background()
        schedule.exec("true").name("next minute").daily_at("10:01")
    """)
    site.work()
    site.pid()
    site.advance(60)
    until(lambda: site.latest() == {"slow": "running", "background": "succeeded", "next minute": "succeeded"})
    until(lambda: site.rows("slow")[0].overdue)


def test_task_runs_as_another_user_or_says_why_not(site):
    site.env["SCHEDTUI_HEARTBEAT_URL"] = ""
    site.write("""
        schedule.exec("id -un; env | grep -c HEARTBEAT || true").name("command").every_minute().user("nobody").cwd("/")
        schedule.call(lambda: print(os.getuid())).name("function").every_minute().user("nobody").cwd("/")
        schedule.call(lambda: print(os.getuid())).name("after").every_minute()
    """)
    site.run("run", code=None)
    if os.geteuid() == 0:
        assert (site.output("command"), site.output("function")) == (
            "nobody\n0\n",
            f"{pwd.getpwnam('nobody').pw_uid}\n",
        )
    else:
        assert all("only a runner that is root" in site.rows(name)[0].last.error for name in ("command", "function"))
    assert site.output("after") == f"{os.getuid()}\n"


def test_once_per_period_completes_once_and_an_error_records_nothing(site):
    site.write("""
        def charge():
            note("trying")
            wait_for("go")
            if not (HERE / "works").exists():
                raise RuntimeError("declined")
            note("charged")

        def bill(run: Run):
            note("called")
            run.once_per_period("2026-03", charge)

        schedule.call(bill).every_minute()
    """)
    site.touch()
    site.run("run", code=1)
    (site.folder / "go").unlink()
    site.touch("works")
    first = site.advance(60).spawn("run")
    until(lambda: site.notes().count("trying") == 2)
    second = site.advance(60).spawn("run")
    until(lambda: site.notes().count("called") == 3)
    site.touch()
    assert (first.wait(), second.wait()) == (0, 0)
    assert site.notes() == ["called", "trying", "called", "trying", "called", "charged"]


def test_reboot_line_runs_once_per_boot(site):
    (site.folder / "crontab").write_text(f"@reboot echo up >> {site.folder}/notes\n")
    for _ in range(2):
        site.advance(60).run("run", "--schedule", "crontab")
    assert site.notes() == ["up"]


def test_task_that_prints_its_environment_stores_no_secret_of_ours(tmp_path, redis_server, prefix):
    with Site(tmp_path, (redis_server.url, prefix), SCHEDTUI_MAIL="mailto://me:s3cret@127.0.0.1") as site:
        site.write("schedule.exec('env').name('a').hourly()").run("run")
        masked = {
            f"SCHEDTUI_STATE={redis_server.url.replace(PASSWORD, '***')}",
            "SCHEDTUI_MAIL=mailto://me:***@127.0.0.1",
        }
        assert masked <= set(site.output("a").splitlines())
        assert PASSWORD not in site.output("a")


def test_more_lines_than_the_usual_descriptor_limit_allows_all_start_and_see_that_limit(site):
    site.write(
        "for n in range(40): schedule.exec('ulimit -n >> notes; ' + HANG).name(str(n)).hourly().run_in_background()"
    )
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    runner = site.spawn("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, hard)))
    until(lambda: site.notes() == ["48"] * 40)
    site.touch()
    assert runner.wait() == 0


ONCE = {
    "returns False": ("def", "return False", "def", "return run.once_per_period('k', charge)"),
    "async in a plain task": ("async def", "raise OSError", "def", "run.once_per_period('k', charge)"),
    "async in an async task": ("async def", "raise OSError", "async def", "await run.once_per_period('k', charge)"),
    "interrupted": (
        "def",
        "os.system(INTERRUPT); return current_run().interrupted()",
        "def",
        "run.once_per_period('k', charge)",
    ),
}


@pytest.mark.parametrize(("inner", "failure", "outer", "call"), ONCE.values(), ids=ONCE)
def test_once_per_period_records_only_work_that_completed(site, inner, failure, outer, call):
    site.write(f"""
        INTERRUPT = {site.shell("interrupt")!r}

        {inner} charge():
            note("called")
            if current_run().scheduled_for.minute == 0:
                {failure}

        {outer} bill(run: Run):
            {call}

        schedule.call(bill).every_minute()
    """)
    site.run("run", code=1)
    site.advance(60).run("run")
    site.advance(60).run("run")
    assert site.notes() == ["called"] * 2


def test_thread_that_a_function_leaves_cannot_write_into_the_next_tasks_output(site):
    site.write("""
        import threading

        def late():
            wait_for("next")
            print("from the thread")

        def leaves():
            threading.Thread(target=late, daemon=True).start()

        def follows():
            (HERE / "next").touch()
            while threading.active_count() > 1:
                time.sleep(0.01)

        schedule.call(leaves).every_minute()
        schedule.call(follows).name("next").every_minute()
    """).run("run")
    assert site.output("next") == ""


def test_functions_own_child_dies_of_sigterm_as_usual(site):
    site.write("""
        import multiprocessing

        def stops_a_child():
            child = multiprocessing.get_context("fork").Process(target=hang)
            child.start()
            wait_for("pid")
            child.terminate()
            child.join()
            print(child.exitcode)

        schedule.call(stops_a_child).every_minute()
    """).run("run")
    assert site.output("stops_a_child") == "-15\n"


def test_todays_date_as_an_argument_does_not_make_a_new_task_at_each_tick(site):
    site.write("from datetime import datetime\nschedule.call(note, datetime.now()).hourly().replay_on_catchup()")
    site.run("run")
    site.advance(9000).run("run")
    assert (len(site.notes()), len({row.key for row in site.rows()})) == (3, 1)
