"""Dynamic sources, which run in workers."""

import signal

from tests.support.cli import until

SOURCE = """
    def digest(customer):
        note(f"{customer} {current_run().scheduled_for.minute}")

    @schedule.dynamic(refresh=30)
    def digests(tasks):
        customers = (HERE / "customers").read_text().split()
        with open(HERE / "calls", "a") as calls:
            calls.write("x")
        if "hang" in customers:
            hang()
        for customer in customers:
            tasks.call(lambda customer=customer: digest(int(customer))).name(f"digest-{int(customer)}").every_minute()
        tasks.exec("true").name("command").every_minute()

    schedule.exec("true").name("static").every_minute()
"""


def customers(site, text):
    (site.folder / "customers").write_text(text)
    return site


def test_work_follows_a_source_and_keeps_its_last_tasks_in_new_workers_while_it_fails(site, web):
    runner = customers(site, "1").write(SOURCE).configure(alerts=[f"json://{web.address}/"]).work()
    until(lambda: site.statuses() == ["succeeded"] * 3)
    customers(site, "1 2").advance(30)
    until(lambda: "digest-2" in site.call("list").out)
    customers(site, "oops").advance(30)
    until(lambda: {"1 1", "2 1"} <= set(site.notes()) and web.count("digests fails") == 1)
    assert "schedule.py:" in str(site.ask("status", code=1)["problems"])

    runner.send_signal(signal.SIGHUP)
    until(lambda: "Reloaded" in site.text("log"))
    site.advance(60)
    until(lambda: {"1 2", "2 2"} <= set(site.notes()))
    customers(site, "2").advance(30)
    until(lambda: web.count("works again") and "digest-1" not in site.call("list").out)
    site.advance(30)
    until(lambda: "2 3" in site.notes())
    assert ("1 3" in site.notes(), web.count("digests fails"), site.ask("status")["healthy"]) == (False, 1, True)


def test_under_cron_a_source_is_called_once_a_tick_and_none_of_its_tasks_run_without_an_answer(site, web):
    customers(site, "1 2").write(SOURCE).configure(alerts=[f"json://{web.address}/"]).run("run")
    assert (sorted(site.notes()), site.text("calls")) == (["1 0", "2 0"], "x")
    assert "digests failed, so this runner has none of its tasks" in customers(site, "oops").advance(60).run("run").err
    runner = customers(site, "hang").advance(60).spawn("run")
    site.pid()
    until(lambda: site.statuses("static") == ["succeeded"] * 3)
    site.advance(60)
    assert runner.wait() == 0
    assert "took more than 1m" in str(site.ask("status", code=1)["problems"])
    customers(site, "oops")  # `list` calls the source too.
    assert (len(site.notes()), web.count("digests fails"), "digest-1" in site.call("list").out) == (2, 1, True)


def test_new_runner_runs_no_task_of_a_slow_source_and_is_not_live_until_that_has_answered(site):
    source = SOURCE.replace("hang()", "(hang(), customers.remove('hang'))")
    customers(site, "1 2").write(source).run("run")
    customers(site, "2 hang").advance(60).work()
    site.pid()
    until(lambda: site.statuses("static") == ["succeeded"] * 2)
    site.call("status", "--live", code=1)
    site.touch()
    until(lambda: "2 1" in site.notes() and site.call("status", "--live", code=None).code == 0)
    assert sorted(site.notes()) == ["1 0", "2 0", "2 1"]


def test_second_source_with_the_same_task_fails_alone(site):
    site.write("""
        @schedule.dynamic()
        def first(tasks):
            tasks.call(note, "first").name("a").every_minute()

        @schedule.dynamic()
        def second(tasks):
            tasks.call(note, "second").name("a").every_minute()
    """).configure(max_workers=1)
    assert "both make a task with the key 'a'" in site.run("run").err
    assert site.notes() == ["first"]
