import signal
import statistics
from itertools import pairwise

import psutil
import pytest

from tests.support.cli import until
from tests.support.site import HEADER, Site, is_running, kill


def release(site, name, tasks):
    (site.folder / name).mkdir()
    (site.folder / name / "schedule.py").write_text(HEADER + f"HERE = Path({str(site.folder)!r})\n{tasks}\n")
    (site.folder / "next").symlink_to(name)
    (site.folder / "next").replace(site.folder / "current")


def test_run_stays_for_the_sub_minute_slots_of_its_own_minute(site):
    site.write("""schedule.exec("true").name("a").every_twenty_seconds()""")
    runner = site.spawn("run")
    for count in (1, 2, 3):
        until(lambda count=count: site.statuses() == ["succeeded"] * count)
        site.advance(20 * (count < 3))
    assert runner.wait() == 0


def test_interrupt_ends_the_sub_minute_loop_of_run(site):
    site.write("""schedule.exec("true").name("a").every_second()""")
    runner = site.spawn("run")
    until(lambda: site.statuses() == ["succeeded"])
    site.run("interrupt")
    assert runner.wait() == 0


def test_sleep_of_the_machine_is_downtime_like_any_other(site):
    site.write("""schedule.exec("true").name("a").hourly().replay_on_catchup()""")
    site.work()
    until(lambda: site.statuses() == ["succeeded"])
    site.at("2026-03-02T13:30:00Z")
    until(lambda: site.statuses() == ["succeeded"] * 4)
    assert [outage["minutes"] for outage in site.ask("outages")] == [210]


@pytest.mark.parametrize("trigger", ["interrupt", "sighup"])
def test_work_reloads_code_that_it_does_not_watch(site, trigger):
    (site.folder / "words.py").write_text("WORD = 'old'")
    site.write("import words\nschedule.call(lambda: note(words.WORD)).name('a').every_minute()")
    runner = site.work()
    until(lambda: site.statuses() == ["succeeded"])
    (site.folder / "words.py").write_text("WORD = 'newer'")
    {
        "interrupt": lambda: site.run("interrupt"),
        "sighup": lambda: runner.send_signal(signal.SIGHUP),
    }[trigger]()
    until(lambda: "Reloaded" in site.text("log"))
    site.advance(60)
    until(lambda: site.notes() == ["old", "newer"])


def test_work_outlives_its_first_worker_that_dies_before_any_run(site):
    runner = site.write("note(os.getpid())\nschedule.call(int).daily_at('10:01')").work()
    until(site.resident_runners)
    kill(pid := int(site.notes()[0]))
    until(lambda: not is_running(pid))
    site.advance(60)
    until(lambda: site.statuses() == ["succeeded"])
    assert runner.poll() is None


def test_new_workers_load_the_last_good_schedule_although_its_file_is_broken(site):
    site.write("schedule.call(lambda: (note('ran'), os._exit(0))).name('a').every_minute()").work()
    until(lambda: site.statuses() == ["succeeded"])
    site.write("oops(")
    until(lambda: "no longer loads" in site.text("log"))
    site.advance(60)
    until(lambda: site.notes() == ["ran"] * 2)


def test_deploys_disturb_no_running_task_and_a_broken_one_keeps_the_last_good_release(tmp_path):
    with Site(tmp_path, (str(tmp_path / "state.db"), "schedtui_")) as site:
        slow = "schedule.call(hang).name('slow').daily_at('10:00')\n"
        release(site, "one", slow + "schedule.call(note, 'one').name('a').every_minute().run_in_background()")
        runner = site.work("--schedule", "current/schedule.py")
        until(lambda: site.notes() == ["one"] and site.text("pid"))
        release(site, "two", slow + "schedule.call(note, 'two').name('a').every_minute()")
        until(lambda: "Reloaded" in site.text("log"))
        release(site, "three", "schedule.call(note, 'three'")
        until(lambda: "does not load" in str(site.ask("status", code=None)["problems"]))
        site.advance(60)
        until(lambda: site.notes() == ["one", "two"])
        site.touch()
        until(lambda: site.statuses("slow") == ["succeeded"])
        release(site, "four", slow)
        until(lambda: site.ask("status", code=None)["healthy"])
        until(lambda: len(psutil.Process(runner.pid).children()) == 1)


def test_under_cron_a_broken_schedule_moves_no_cursor(site):
    good = """schedule.exec("true").name("a").every_five_minutes().replay_on_catchup()"""
    site.write(good).run("run")
    failed = site.write("oops(").advance(360).run("run", code=2)
    assert "schedule.py:" in failed.err
    assert "Traceback" not in failed.err
    site.write(good).advance(360).run("run")
    assert site.statuses() == ["succeeded"] * 3


@pytest.mark.parametrize("from_inside", [False, True])
def test_first_tick_refuses_a_ledger_that_the_next_deploy_would_drop(site, from_inside):
    release(site, "one", "schedule.exec('true').hourly()")
    current = site.folder / "current"
    options = {"cwd": current, "env": site.env | {"PWD": str(current)}} if from_inside else {}
    refusal = site.run("run", *([] if from_inside else ["--schedule", "current/schedule.py"]), code=2, **options)
    assert "Set `state`" in refusal.err
    assert not (current / ".schedtui").exists()


@pytest.fixture
def site_on_redis(tmp_path, redis_server, prefix):
    with Site(tmp_path, (redis_server.url, prefix)) as site:
        yield site


def test_five_thousand_runs_leave_memory_and_descriptors_flat(site_on_redis):
    site = site_on_redis  # SQLite's cache of 8 MiB would still be filling, and would hide a leak.
    site.write("""
        for number in range(240):
            schedule.call(print, number).name(f"function {number}").every_minute().reuse_worker(number > 3)
        for number in range(10):
            schedule.exec("echo hello").name(f"command {number}").every_minute().run_in_background()
    """)
    runner = psutil.Process(site.work().pid)
    samples = []
    for minute in range(1, 21):
        until(lambda minute=minute: site.text("log").count("succeeded") == 250 * minute)
        family = [runner, *runner.children()]
        samples.append((sum(each.memory_info().rss for each in family), sum(each.num_fds() for each in family)))
        site.advance(60)
    # A leak adds to every minute. A new thread, whenever it comes, adds a megabyte or two to just one.
    assert statistics.median(after - before for (before, _), (after, _) in pairwise(samples[4:])) < 250 * 2**10
    descriptors = [count for _, count in samples]  # A sample can catch one that is about to be closed.
    assert min(descriptors[-5:]) <= max(descriptors[2:7])


def test_second_schedule_on_one_state_cannot_take_a_name(site):
    site.write("schedule.exec('echo one').name('backup').every_minute()").run("run")
    other = site.folder / "other.py"
    other.write_text(HEADER + "schedule.exec('echo two').name('backup').every_minute()")
    site.run("run", "--schedule", other)
    site.advance(60).run("run")
    assert "schedule.py has another command called backup" in site.ask("status", code=1)["problems"][0]
    assert site.output("backup") == "one\n"
    other.write_text(HEADER + "schedule.exec('echo two').name('dump').every_minute()")
    site.run("run", "--schedule", other)
    assert site.ask("status")["healthy"]
    assert site.latest() == {"backup": "succeeded", "dump": "succeeded"}
