"""More work than fits, and parts of the runner that stall."""

import os
import resource
import subprocess

import psutil
import pytest

from schedtui.cli.launcher import Launcher
from schedtui.cli.systemd_unit import text_for
from schedtui_engine.config.settings import Settings
from tests.support.cli import until
from tests.support.proxy import Proxy
from tests.support.servers import PASSWORD, freeze
from tests.support.site import Site, is_running

BLOCK = "flock -s gate true"  # Waits, at no cost, for as long as the test holds the gate.


def problems(site):
    return " ".join(site.ask("status", code=None)["problems"])


def test_crowd_of_commands_costs_no_process_or_thread_beyond_their_own(site):
    site.write(f"for n in range(150): schedule.exec({BLOCK.split()}).name(str(n)).hourly().run_in_background()")
    with site.gate():
        runner = psutil.Process(site.spawn("run").pid)
        until(lambda: sum(child.name() == "flock" for child in runner.children(recursive=True)) == 150)
        ours = [runner, *(child for child in runner.children(recursive=True) if child.name() != "flock")]
        assert len(ours) <= 3
        assert sum(process.num_threads() for process in ours) <= 10
    assert (runner.wait(), site.statuses()) == (0, ["succeeded"] * 150)


def test_crontab_needs_no_worker_once_it_is_read(site):
    (site.folder / "crontab").write_text(f"* * * * * echo $PPID >> {site.folder}/notes\n")
    runner = psutil.Process(site.work("--schedule", "crontab").pid)
    until(site.notes)
    site.advance(10)
    until(lambda: [str(child.pid) for child in runner.children(recursive=True)] == site.notes())


def test_crowd_of_short_functions_shares_a_few_workers_and_commits(tmp_path, redis_server, prefix):
    with Proxy(redis_server.url) as proxy, Site(tmp_path, (proxy.url, prefix)) as site:
        proxy.delay = 0.01
        site.write("""
            note("loaded")
            for n in range(600):
                schedule.call(int).name(str(n)).hourly().run_in_background().reuse_worker()
        """)
        site.run("run")
        assert proxy.round_trips < 600
        assert 2 <= len(site.notes()) <= Settings().max_workers
        assert site.statuses() == ["succeeded"] * 600


@pytest.mark.parametrize("limit", ["processes", "open files"])
def test_commands_past_the_machines_limit_wait_and_none_fails(site, limit):
    (site.folder / "crontab").write_text(
        "".join(f"0 * * * * cd {site.folder}; {BLOCK}; true {n}\n" for n in range(120))
    )
    command, user = site.command("work", "--schedule", "crontab"), os.getuid()
    if limit == "processes" and user == 0:  # Root has no such limit. This user keeps only its right to read and write.
        user, rights = 54321, "+dac_override"
        command = ["setpriv", f"--reuid={user}", f"--inh-caps={rights}", f"--ambient-caps={rights}", *command]
    in_use = sum(
        p.info["num_threads"] for p in psutil.process_iter(["uids", "num_threads"]) if p.info["uids"][0] == user
    )
    kind, most = (resource.RLIMIT_NPROC, in_use + 150) if limit == "processes" else (resource.RLIMIT_NOFILE, 128)
    options = {"cwd": site.folder, "env": site.env, "preexec_fn": lambda: resource.setrlimit(kind, (most, most))}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as runner:
        try:
            with site.gate():
                reasons = until(lambda: site.activity().waiting)
                assert f"the limit on {limit}" in next(iter(reasons.values())).note
            until(lambda: site.statuses() == ["succeeded"] * 120)
        finally:
            runner.terminate()
    assert runner.returncode == 0
    assert {len(row.attempts) for row in site.rows()} == {1}


def test_runs_past_max_running_wait_with_the_reason_and_a_shutdown_costs_them_no_attempt(site):
    site.write(f"for n in range(4): schedule.exec({BLOCK!r}).name(str(n)).hourly().run_in_background()")
    with site.gate():
        runner = site.configure(max_running=2).work()
        until(lambda: len(site.activity().waiting) == 2)
        assert site.latest() == {"0": "running", "1": "running", "2": "waiting", "3": "waiting"}
        assert "max_running allows 2 at once" in site.call("why", "3").out
        runner.terminate()
        until(lambda: not any(row.owner for row in site.rows() if row.status == "waiting"))
    assert runner.wait() == 0
    site.run("run")
    assert [(row.status, len(row.attempts)) for row in site.rows()] == [("succeeded", 1)] * 4


def test_one_task_gets_half_the_pool_and_a_full_pool_holds_up_no_command(site):
    site.write(f"""
        schedule.call(os.system, {BLOCK!r}).name("greedy").every_minute().run_in_background()
        for name in "ab":
            schedule.call(os.system, {BLOCK!r}).name(name).daily_at("10:01").run_in_background()
        schedule.exec("true").name("command").daily_at("10:02")
    """)
    with site.gate():
        runner = psutil.Process(site.configure(max_workers=2).work().pid)
        until(lambda: site.statuses() == ["running"])
        site.advance(60)
        until(lambda: site.statuses("a") == ["running"])
        site.advance(60)
        until(lambda: site.statuses("command") == ["succeeded"])
        assert (site.statuses("greedy"), site.statuses("b")) == (["running", "waiting", "waiting"], ["waiting"])
        assert len(runner.children()[0].children()) == 2
    until(lambda: site.statuses() == ["succeeded"] * 6)


def test_tasks_that_hang_each_minute_leave_room_for_others(site):
    site.write(f"""
        for name in "ab":
            schedule.call(os.system, {BLOCK!r}).name(name).every_minute().run_in_background()
        schedule.call(int).name("billing").daily_at("10:04")
    """)
    with site.gate():
        site.configure(max_workers=6).work()
        for minute in range(1, 5):
            until(lambda minute=minute: len(site.rows()) == 2 * minute)
            site.advance(60)
        until(lambda: site.statuses("billing") == ["succeeded"] and site.statuses().count("running") == 4)
    until(lambda: site.statuses() == ["succeeded"] * 11)


def test_workers_do_not_take_the_last_of_the_memory(site):
    (site.folder / "sitecustomize.py").write_text(
        "import psutil\nreal = psutil.virtual_memory()\n"
        "psutil.virtual_memory = lambda: real._replace(available=real.total // 10)\n"
    )
    site.write(f"for n in range(3): schedule.call(os.system, {BLOCK!r}).name(str(n)).hourly().run_in_background()")
    with site.gate():
        runner = psutil.Process(site.spawn("run", env=site.env | {"PYTHONPATH": str(site.folder)}).pid)
        until(lambda: ["no memory" in each.note for each in site.activity().waiting.values()] == [True] * 2)
        assert len(runner.children()[0].children()) == 1
    assert (runner.wait(), site.statuses()) == (0, ["succeeded"] * 3)


def test_log_that_nobody_reads_stops_no_task_and_its_dropped_lines_are_counted(site):
    site.write("""
        schedule.exec("yes 0123456789012345678901234567890123456789 | head -250000").name("loud").hourly()
        schedule.call(int).name("a").every_minute().after(lambda: print("x" * 100_000))
    """)
    runner = site.spawn("work", "--echo-output", stderr=subprocess.STDOUT)
    for count in (1, 2):
        until(lambda count=count: site.statuses("a") == ["succeeded"] * count)
        site.advance(60)
    dropped = next(line for line in runner.stdout if "were dropped" in line)
    assert int(dropped.split()[1].replace(",", "")) > 10_000
    runner.terminate()
    assert runner.wait() == 0


def test_output_of_many_tasks_shares_commits_and_delays_no_start_on_a_far_store(tmp_path, redis_server, prefix):
    with Proxy(redis_server.url) as proxy, Site(tmp_path, (proxy.url, prefix)) as site:
        site.write("""
            LOUD = "until [ -e go ]; do echo line; sleep 0.2; done"
            for n in range(30):
                schedule.exec(LOUD).name(f"loud {n}").hourly().run_in_background()
            for n in range(20):
                schedule.exec(f"echo {n} >> notes").name(f"quick {n}").daily_at("10:01")
        """).work()
        until(lambda: site.statuses() == ["running"] * 30 and site.output("loud 29"))
        proxy.delay, before = 0.03, proxy.round_trips
        site.advance(60)
        until(lambda: len(site.notes()) == 20)
        assert proxy.round_trips - before < 150  # One commit for each task's output would make over 600.
        site.touch()


def test_slot_leaves_its_line_when_it_is_due_again_and_the_run_that_held_it_is_announced(site, web):
    site.write("""
        def sync(run):
            run.scheduled_for.hour == 10 or hang()

        schedule.call(sync).hourly()
        schedule.exec("true").name("often").every_five_minutes()
        schedule.exec("true").name("seldom").daily_at("11:00")
    """).configure(alerts=[f"json://{web.address}/"], outage_after_minutes=1000).work()
    until(lambda: site.statuses() == ["succeeded"] * 2)
    site.advance(3600)
    site.pid()
    until(lambda: "behind sync" in site.call("why", "seldom").out)
    assert problems(site) == ""
    site.advance(61)
    until(lambda: "sync: overdue" in problems(site) and web.count("2 slots waiting behind it"))
    assert site.statuses("often")[-1] == "waiting"
    site.advance(239)
    until(lambda: site.statuses("often")[-2:] == ["succeeded"] * 2)
    assert site.statuses("seldom") == ["waiting"]


def test_replays_leave_a_line_that_hangs_and_keep_their_order(site):
    site.write("""
        schedule.call(hang).daily_at("10:01").replay_on_catchup()
        schedule.call(lambda run: note(run.scheduled_for.minute)).name("a").every_five_minutes().replay_on_catchup()
    """).run("run")
    runner = site.advance(19 * 60).spawn("run")
    site.pid()
    assert site.notes() == ["0"]
    site.advance(60)
    until(lambda: site.notes() == ["0", "5", "10", "15"])
    site.touch()
    assert runner.wait() == 0


@pytest.mark.parametrize(
    ("chain", "cause"),
    [("", "run_in_background()"), (".run_in_background()", "max_running allows 2")],
    ids=["line", "room"],
)
def test_falling_behind_is_a_problem_with_its_cause_until_it_is_over(site, web, chain, cause):
    site.write(f"for n in range(30): schedule.exec({BLOCK!r}).name(str(n)).daily_at('10:00'){chain}")
    with site.gate():
        site.configure(max_running=2, alerts=[f"json://{web.address}/"]).work()
        until(lambda: site.activity().waiting)
        assert problems(site) == ""
        site.advance(300)
        until(lambda: cause in problems(site) and web.count("falling behind") == 1)
    until(lambda: site.statuses() == ["succeeded"] * 30 and not problems(site))


def test_tasks_in_once_per_period_hold_no_connection_while_they_work(tmp_path, postgres_server, prefix):
    postgres_server.sql(f"CREATE ROLE {prefix} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT 2")
    postgres_server.sql(f"CREATE DATABASE {prefix} OWNER {prefix}")
    url = postgres_server.url.replace("//app:", f"//{prefix}:").removesuffix("postgres") + prefix
    with Site(tmp_path, (url, prefix)) as site:
        site.write("""
            def charge():
                note("charging")
                while (HERE / "notes").read_text().count("charging") < 4:
                    time.sleep(0.05)

            for n in range(4):
                schedule.call(lambda run: run.once_per_period("k", charge)).name(str(n)).hourly().run_in_background()
        """).configure(max_workers=4).run("run")
        assert until(lambda: site.notes()) == ["charging"] * 4


def test_supervisor_that_was_stopped_is_replaced(site):
    runner = site.write("schedule.exec('echo $PPID >> notes').name('a').every_minute()").work()
    until(lambda: site.statuses() == ["succeeded"])
    stopped = psutil.Process(int(site.notes()[0]))
    freeze(stopped.pid)
    site.advance(60)
    until(lambda: site.statuses() == ["succeeded"] * 2 and not is_running(stopped.pid))
    freeze(last := int(site.notes()[1]))
    runner.terminate()
    assert (runner.wait(), is_running(last)) == (0, False)


def test_supervisor_that_is_stopped_during_a_run_is_noticed(site):
    runner = site.write("schedule.exec(HANG).name('a').hourly()").spawn("run")
    freeze(psutil.Process(pid := site.pid()).ppid())
    assert (runner.wait(), site.statuses(), is_running(pid)) == (1, ["lost"], False)
    assert "was stopped, and is replaced" in runner.stderr.read()


def test_host_is_live_while_one_of_its_two_runners_goes_on(site):
    site.write("schedule.exec('true').yearly()")
    first, second = site.work(), site.work()
    until(lambda: site.resident_runners() == 2)
    first.terminate()
    first.wait()
    site.call("status", "--live")
    second.terminate()
    second.wait()
    site.call("status", "--live", code=1)


def test_systemd_lets_the_scheduler_outlive_a_task_that_runs_out_of_memory(site):
    site.write("")
    unit = text_for(Launcher(("schedtui",), str(site.schedule), {}, ""), Settings())
    assert "OOMPolicy=continue" in unit.partition("[Service]")[2].partition("[Install]")[0].splitlines()


@pytest.mark.parametrize("mode", ["work", "run"])
def test_servers_share_a_crowd_that_one_has_no_room_for(tmp_path, redis_server, prefix, mode):
    with Site(tmp_path, (redis_server.url, prefix)) as site:
        site.write(f"for n in range(10): schedule.exec({BLOCK!r}).name(str(n)).daily_at('10:01').run_in_background()")
        site.configure(max_running=3)
        for host in ("web-1", "web-2"):
            site.run("run", "--host", host)
        with site.gate():
            runners = [site.advance(30).spawn(mode, "--host", host) for host in ("web-1", "web-2") if mode == "work"]
            site.advance(60 * (mode == "run"))
            runners += [site.spawn(mode, "--host", host) for host in ("web-1", "web-2") if mode == "run"]
            until(lambda: site.statuses().count("running") == 6)
            assert sorted(row.last.host for row in site.rows() if row.last) == ["web-1"] * 3 + ["web-2"] * 3
            assert [row.owner for row in site.rows() if not row.last] == [""] * 4
        until(lambda: site.statuses() == ["succeeded"] * 10)
        assert mode == "work" or [runner.wait() for runner in runners] == [0, 0]
