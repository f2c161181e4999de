"""Which process does what: one for each attempt, or one for many with `reuse_worker()`."""

import signal
import sys
import textwrap

import psutil
import pytest

from tests.support.cli import until
from tests.support.site import HEADER, is_running

REUSING = HEADER.replace("Schedule()", "Schedule(reuse_worker=True)")


def processes(site):
    """For notes of the form `name pid`: the names, grouped by their process."""
    groups = {}
    for name, pid in map(str.split, site.notes()):
        groups.setdefault(pid, []).append(name)
    return list(groups.values())


def test_attempt_has_one_process_and_later_hooks_listeners_and_sources_have_others(site):
    site.write("""
        def say(name, answer=True):
            return lambda: note(f"{name} {os.getpid()}") or answer

        for name in "ab":
            task = schedule.call(say(name)).name(name).hourly()
            task.when(say("filter")).before(say("before")).after(say("after")).on_success(say("success"))
        schedule.listen(TaskStarting, lambda event: say("starting")())
        schedule.listen(TaskFinished, lambda event: say("finished")())
        schedule.dynamic(name="source")(lambda tasks: say("source")())
    """).run("run")
    attempt, hooks = ["filter", "starting", "before"], ["after", "success"]
    assert processes(site) == [["source"], [*attempt, "a"], hooks, ["finished"] * 2, [*attempt, "b"], hooks]


def test_wait_until_answers_for_many_slots_in_one_process(site):
    site.write("""
        ready = lambda run: note(f"{run.scheduled_for.minute} {os.getpid()}") or run.scheduled_for.minute >= 4
        schedule.call(int).every_minute().replay_on_catchup().wait_until(ready)
    """).run("run")
    (site.folder / "notes").unlink()
    site.advance(300).run("run")
    assert processes(site) == [["0", "1", "2", "3", "4"], ["5"]]


def test_function_that_returns_a_generator_fails(site):
    site.write("schedule.call(lambda: (each for each in 'ab')).name('a').hourly()").run("run", code=1)
    assert "returned the generator" in site.rows()[0].last.error


def test_time_out_begins_after_the_import(site):
    site.write("""
        if (HERE / "notes").exists():
            hang()
        schedule.call(note, "first").name("first").hourly()
        schedule.call(note, "second").name("second").hourly().timeout(seconds=5)
    """)
    runner = site.spawn("run")
    site.pid()
    site.advance(30)
    until(lambda: site.activity().waiting)
    assert site.latest() == {"first": "succeeded", "second": "waiting"}
    site.touch()
    assert (runner.wait(), site.statuses()) == (0, ["succeeded"] * 2)


def test_each_run_imports_the_code_that_is_on_disk_and_no_worker_stays_between_slots(site):
    (site.folder / "words.py").write_text("WORD = 'old'")
    runner = site.write("""
        import words

        note("loaded")
        schedule.call(lambda: note(words.WORD)).name("a").every_minute()
    """).work()
    until(lambda: site.statuses() == ["succeeded"])
    until(lambda: len(psutil.Process(runner.pid).children(recursive=True)) == 1)
    (site.folder / "words.py").write_text("WORD = 'newer'")
    site.advance(58)
    until(lambda: site.notes() == ["loaded", "old", "loaded"])
    site.advance(2)
    until(lambda: site.notes() == ["loaded", "old", "loaded", "newer"])


def test_slot_waits_with_one_alert_while_the_import_fails(site, web):
    (site.folder / "shop.py").write_text("")
    site.write("""
        import shop

        schedule.call(note, "ran").name("function").every_minute()
        schedule.exec("true").name("command").every_minute()
    """).configure(heartbeat_url=f"http://{web.address}/beat", alerts=[f"json://{web.address}/"]).work()
    until(lambda: site.statuses() == ["succeeded"] * 2 and web.count("/beat") == 1)
    (site.folder / "shop.py").write_text("broken(")
    for minute in (1, 2):
        site.advance(60)
        until(lambda minute=minute: site.text("log").count("waits for the next tick") >= minute)
    until(lambda: site.statuses("command") == ["succeeded"] * 3 and "shop.py:1" in site.activity().stalled)
    assert [row.attempts for row in site.rows("function")[1:]] == [(), ()]
    assert site.call("status", "--live", code=None).code == 1
    assert "no function can start" in str(site.ask("status", code=1)["problems"])
    # The third tick sends none. Nor does the second, if a worker that was loaded ahead of its slot failed first.
    assert web.count("/beat") in (1, 2)

    (site.folder / "shop.py").write_text("")
    site.advance(60)
    until(lambda: site.statuses("function") == ["succeeded"] * 4 and site.ask("status", code=None)["healthy"])
    assert until(lambda: web.count("function cannot start")) == web.count("shop.py:1") == 1


@pytest.mark.parametrize("header", [HEADER, REUSING], ids=["own", "reused"])
def test_slot_waits_if_the_import_no_longer_makes_its_task(site, header):
    (site.folder / "names").write_text("a b")
    tasks = """
        def work(name):
            note(name)
            (HERE / "names").write_text("a c")
            os._exit(0)

        for name in (HERE / "names").read_text().split():
            schedule.call(work, name).name(name).hourly()
    """
    assert "no longer has the task b" in site.write(tasks, header).run("run", code=1).err
    assert (site.notes(), site.latest(), site.rows("b")[0].attempts) == (["a"], {"a": "succeeded", "b": "waiting"}, ())


def test_listener_that_ends_the_attempts_process_costs_the_function_nothing(site):
    site.write("schedule.call(note, 'ran').hourly()\nschedule.listen(TaskStarting, lambda _: os._exit(9))").run("run")
    assert (site.notes(), site.rows()[0].warning) == (["ran"], "a listener of TaskStarting failed: exit 9")


def test_run_that_is_killed_while_it_waits_for_its_thread_is_no_success(site):
    runner = site.write("import threading\nschedule.call(threading.Thread(target=hang).start).hourly()").spawn("run")
    psutil.Process(site.pid()).terminate()
    assert (runner.wait(), site.rows()[0].last.exit_code) == (1, 143)


def test_dynamic_command_needs_no_import(site):
    site.write("""
        note("loaded")

        @schedule.dynamic
        def commands(tasks):
            for name in "abc":
                tasks.exec("echo $WORD >> notes").name(name).env(WORD=name).hourly()
    """).run("run")
    assert site.notes() == ["loaded", "a", "b", "c"]


def test_reused_worker_ends_after_a_failure_or_a_leftover_and_is_never_shared_across_surroundings(site):
    tasks = """
        import asyncio, subprocess, threading

        async def uses_a_thread():
            await asyncio.to_thread(int)

        def add(name, then=int):
            return schedule.call(lambda: note(f"{name} {os.getpid()}") or then()).name(name).hourly()

        add("first"), add("async", uses_a_thread), add("fails", lambda: False)
        add("thread", lambda: threading.Timer(0.1, (HERE / "waited").touch).start())
        add("child", lambda: assert_waited() or subprocess.Popen(["sleep", "0.5"]))
        add("plain"), add("env").env(A="1"), add("same-env").env(A="1"), add("cwd").cwd("/")
        add("unstored").store_output(False), add("own").reuse_worker(False), add("plain-again")

        def assert_waited():
            assert (HERE / "waited").exists()
    """
    site.write(tasks, REUSING).run("run", code=1)
    assert site.statuses().count("succeeded") == 11
    assert processes(site) == [
        *(["first", "async", "fails"], ["thread"], ["child"], ["plain", "plain-again"]),
        *(["env", "same-env"], ["cwd"], ["unstored"], ["own"]),
    ]


def test_reused_worker_gives_each_run_its_own_context_and_variables_and_cancels_its_coroutines(site):
    tasks = """
        import asyncio, contextvars

        tenant = contextvars.ContextVar("tenant", default="nobody")

        async def choose():
            tenant.set("acme")

        async def charge():
            await asyncio.sleep(0.05)
            note("charged")

        async def first(day):
            note(f"{tenant.get()} {os.environ.get('SCHEDTUI_PARAM_DAY')} {os.getpid()}")
            asyncio.create_task(charge())

        async def second():
            await asyncio.sleep(0.2)
            note(f"{tenant.get()} {os.environ.get('SCHEDTUI_PARAM_DAY')} {os.getpid()}")

        schedule.call(first).hourly().params(day="monday").before(choose)
        schedule.call(second).hourly()
    """
    site.write(tasks, REUSING).run("run")
    pid = site.notes()[0].split()[-1]
    assert site.notes() == [f"acme monday {pid}", f"nobody None {pid}"]


@pytest.mark.parametrize("cause", ["a minute", "down", "interrupt", "reload"])
def test_idle_reused_worker_ends(site, cause):
    runner = site.write("schedule.call(lambda: note(os.getpid())).name('a').hourly()", REUSING).work()
    until(lambda: site.statuses() == ["succeeded"])
    pid = int(site.notes()[0])
    assert is_running(pid)
    if cause == "a minute":
        site.advance(61)
    else:
        runner.send_signal(signal.SIGHUP) if cause == "reload" else site.call(cause)
    until(lambda: not is_running(pid))


def test_reused_worker_serves_each_minute_and_is_renewed_after_an_hour(site):
    site.write("schedule.call(lambda: note(f'a {os.getpid()}')).name('a').every_minute()", REUSING).work()
    for count in range(1, 63):
        until(lambda count=count: site.text("log").count("succeeded") == count)
        site.advance(60 * (count < 62))
    assert list(map(len, processes(site))) == [61, 1]


@pytest.mark.parametrize(
    ("job", "eager", "shares"),
    [
        ("job(work, 1)", False, True),
        ("job(work, 1)", True, False),
        ("job(work, lambda run: 1)", False, False),
        ("job(work, 1).before(lambda: 1)", False, False),
        ("job('schedule:work', 1)", False, False),
        ("job(work, 1).reuse_worker(False)", False, False),
    ],
)
def test_job_that_only_queues_shares_a_worker(job, eager, shares):
    from celery import Celery

    from schedtui import Schedule
    from schedtui_engine.definition.loading import compile_schedule

    app, schedule = Celery(broker="memory://", set_as_current=False, task_always_eager=eager), Schedule()
    eval(
        f"schedule.{job}.hourly()", {"schedule": schedule, "work": app.task(name="work", shared=False)(textwrap.dedent)}
    )
    (task,) = compile_schedule(schedule, environment="production", host="h", now=0, path=sys.argv[0]).release.tasks
    assert task.reuse_worker is shares


def test_check_and_diff_advise_reuse_when_imports_would_outlast_the_interval(site):
    tasks = "time.sleep(0.2)\nfor n in range(400): schedule.call(int).name(str(n)).every_minute(){}"
    (notice,) = site.write(tasks.format("")).ask("check")["notices"]
    assert "With 400 tasks due every 1m, that falls behind. Add reuse_worker()" in notice
    assert [each["task"] for each in site.ask("diff", code=1)["changes"] if each["hazard"]] == ["0"]
    assert site.write(tasks.format(".reuse_worker()")).ask("check")["notices"] == []
