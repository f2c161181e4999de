"""A function behaves as it would in a plain script, whatever its application sets up at import."""

import os
import signal
import sys
import time

import psutil
import pytest

from tests.support.cli import until
from tests.support.servers import PostgresServer
from tests.support.site import Site, is_running

APPLICATION = """\
import logging, logging.handlers, os, queue

import sentry_sdk
from fastapi import FastAPI
from sqlalchemy import create_engine, text

RELEASE = "one"
sentry_sdk.init(os.environ["SENTRY_DSN"], auto_enabling_integrations=False)
records = queue.Queue()
logging.handlers.QueueListener(records, logging.handlers.TimedRotatingFileHandler("app.log", when="midnight")).start()
log = logging.getLogger("shop")
log.addHandler(logging.handlers.QueueHandler(records))
log.setLevel(logging.INFO)
engine = create_engine(os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg:"))
with engine.connect() as connection:
    assert connection.scalar(text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
api = FastAPI()


def report(customer, run):
    with engine.connect() as connection:
        found = connection.scalar(text("SELECT CAST(:customer AS int) FROM pg_sleep(0.04)"), {"customer": customer})
        if customer == 0:
            connection.execute(text("SELECT * FROM no_such_table"))
    log.info(f"{run.scheduled_for.minute} {RELEASE} {customer} {found}")
"""


def test_web_application_runs_in_reused_workers_through_a_reload_and_a_broken_deploy(tmp_path, web):
    tasks = """
        import shop

        with schedule.group().every_minute().reuse_worker():
            for customer in range(1, 25):
                schedule.call(shop.report, customer).name(str(customer)).run_in_background(customer < 20)
            schedule.call(shop.report, 0).name("0").hourly()
    """
    with PostgresServer(tls=True) as server, Site(tmp_path, (server.url, "app_")) as site:
        site.env |= {"DATABASE_URL": server.url, "SENTRY_DSN": f"http://key@{web.address}/1"}
        module = site.folder / "shop.py"
        module.write_text(APPLICATION)
        runner = site.write(tasks).configure(max_workers=2).work()

        def minutes_done(count):
            until(lambda: site.statuses().count("succeeded") == 24 * count and site.statuses("0") == ["failed"])

        minutes_done(1)
        module.write_text(APPLICATION.replace('"one"', '"second"'))
        runner.send_signal(signal.SIGHUP)
        until(lambda: "Reloaded" in site.text("log"))
        site.advance(60)
        minutes_done(2)
        module.write_text("import no_such_module")
        runner.send_signal(signal.SIGHUP)
        until(lambda: "no longer loads" in site.text("log"))
        site.advance(60)
        minutes_done(3)
        runner.terminate()
        assert runner.wait() == 0

        releases = enumerate(("one", "second", "second"))
        expected = {f"{minute} {release} {n} {n}" for minute, release in releases for n in range(1, 25)}
        logged = [line for file in site.folder.glob("app.log*") for line in file.read_text().splitlines()]
        assert sorted(logged) == sorted(expected)
        assert web.count("no_such_table") == 1
        failure = site.rows("0")[0].last
        assert failure.summary.startswith("ProgrammingError: (psycopg.errors.UndefinedTable) relation")
        assert "https://" in failure.error.splitlines()[-1]


def test_log_that_rotates_at_midnight_keeps_every_line_of_several_workers(site):
    midnight = (time.time() // 86400 + 1) * 86400
    site.write("""
        import logging, logging.handlers

        time.time = lambda: float((HERE / ".clock").read_text().split()[0])
        handler = logging.handlers.TimedRotatingFileHandler(HERE / "app.log", when="midnight", utc=True)
        logging.basicConfig(handlers=[handler], format="%(message)s")

        def write(name, run):
            note(run.slot)
            while (HERE / "notes").read_text().count(str(run.slot)) < 2:
                time.sleep(0.01)
            logging.warning(f"{name} {run.scheduled_for:%H:%M}")
            os.utime(HERE / "app.log", (time.time(), time.time()))

        for name in "ab":
            schedule.call(write, name).every_minute().run_in_background()
    """)
    (site.folder / "app.log").touch()
    os.utime(site.folder / "app.log", (midnight - 120, midnight - 120))
    runner = site.at(midnight - 120).work()
    for count in range(1, 5):
        until(lambda count=count: site.statuses() == ["succeeded"] * 2 * count)
        if count < 4:
            site.advance(58)
            until(lambda: len(psutil.Process(runner.pid).children(recursive=True)) == 3)
            site.advance(2)
    (rotated,) = site.folder.glob("app.log.*")
    assert sorted(rotated.read_text().splitlines()) == ["a 23:58", "a 23:59", "b 23:58", "b 23:59"]
    assert sorted(site.text("app.log").splitlines()) == ["a 00:00", "a 00:01", "b 00:00", "b 00:01"]


def test_threads_files_random_state_and_exit_handlers_of_the_import_are_each_workers_own(site):
    site.write("""
        import atexit, concurrent.futures, multiprocessing, random, tempfile

        chance, scratch = random.Random(), tempfile.NamedTemporaryFile(dir=HERE, prefix="scratch")
        executor = concurrent.futures.ThreadPoolExecutor()
        executor.submit(int).result()
        if multiprocessing.parent_process() is None:
            atexit.register(note, "exit")

        def uses_them():
            note("began")
            while (HERE / "notes").read_text().count("began") < 2:
                time.sleep(0.01)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                results = executor.submit(abs, -1).result(30), pool.apply(abs, [-2])
            print(chance.random(), os.path.exists(scratch.name), *results)

        for name in "ab":
            schedule.call(uses_them).name(name).every_minute().run_in_background()
    """).configure(max_workers=2).run("run")
    (first, *rest), (second, *others) = site.output("a").split(), site.output("b").split()
    assert first != second
    assert rest == others == ["True", "1", "2"]
    assert (site.notes().count("exit"), list(site.folder.glob("scratch*"))) == (2, [])


@pytest.mark.parametrize("start", ["threading.Thread(target=finish, name='mailer').start()", "executor.submit(finish)"])
def test_run_waits_for_its_thread_and_a_time_out_names_what_it_cut_off(site, start):
    site.write(f"""
        import concurrent.futures, threading

        executor = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="mailer")

        def finish():
            hang()
            print("sent")

        schedule.call(lambda: {start}).name("a").hourly().timeout(seconds=100)
    """)
    runner = site.spawn("run")
    site.pid()
    site.advance(75).touch()
    assert (runner.wait(), site.output("a")) == (0, "sent\n")
    for name in ("go", "pid"):
        (site.folder / name).unlink()
    runner = site.advance(3525).spawn("run")
    site.pid()
    site.advance(100)
    assert (runner.wait(), site.statuses()) == (1, ["succeeded", "timed_out"])
    assert "its thread mailer" in site.rows()[1].last.error


@pytest.mark.parametrize("timing", ["every_minute", "yearly"], ids=["busy", "idle"])
def test_thread_and_child_that_the_import_starts_end_with_the_tick(site, timing):
    site.write(f"""
        import atexit, subprocess, threading

        threading.Thread(target=time.sleep, args=(600,)).start()
        note(os.getpid())
        note(subprocess.Popen(["sleep", "600"]).pid)
        atexit.register((HERE / "exited").touch)
        schedule.call(int).{timing}()
    """).run("run")
    until(lambda: not any(is_running(int(pid)) for pid in site.notes()), patience=10)
    assert (len(site.notes()), (site.folder / "exited").exists()) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_import_that_hangs_ends_with_its_runner(site, number):
    runner, pid = site.write("hang()").spawn("run"), site.pid()
    runner.send_signal(number)
    runner.wait()
    until(lambda: not is_running(pid), patience=10)


def test_run_that_only_type_checkers_import_is_filled_in(site):
    annotation = "Run" if sys.version_info >= (3, 14) else "'Run'"
    header = (
        "from typing import TYPE_CHECKING\nfrom schedtui import Schedule\nif TYPE_CHECKING: from schedtui import Run\n"
    )
    tasks = f"def a(it: {annotation}): print(it.task)\nschedule = Schedule()\nschedule.call(a).every_minute()"
    site.write(tasks, header).run("run")
    assert site.output("a") == "a\n"


def test_name_that_is_not_ascii_runs_under_the_c_locale(site):
    site.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    site.write("""
        schedule.exec("echo $SCHEDTUI_TASK \\u00e9").name("caf\\u00e9").every_minute()
        schedule.call(int).name("th\\u00e9").every_minute()
    """).run("run")
    assert (site.output("café"), site.statuses("thé")) == ("café é\n", ["succeeded"])
