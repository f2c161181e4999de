from tests.support.cli import until

EVERY_EVENT = "schedule.listen(Event, lambda event: note(type(event).__name__))\n"


def hooked(command, chain):
    hooks = "".join(f".{name}(lambda: note({name!r}))" for name in ("before", "after", "on_success", "on_failure"))
    return f"{EVERY_EVENT}schedule.exec({command!r}).name('a'){chain}{hooks}\n"


def test_hooks_and_events_of_a_success_come_in_order(site):
    site.write(hooked("echo work >> notes", ".every_minute()")).run("run")
    assert site.notes() == ["TaskStarting", "before", "work", "after", "on_success", "TaskFinished"]


def test_background_failure_is_told_as_in_the_foreground(site):
    site.write(hooked("false", ".every_minute().run_in_background()")).run("run", code=1)
    assert site.notes()[2:] == ["after", "on_failure", "TaskFinished", "BackgroundTaskFinished", "TaskFailed"]


def test_hook_sees_how_the_run_ended(site):
    site.write("""
        hook = lambda run: note((run.exit_code, run.output, run.attempt, run.context))
        schedule.exec("echo oops; exit 5").every_minute().with_context(a=1).on_failure(hook)
    """).run("run", code=1)
    assert site.notes() == ["(5, 'oops\\n', 1, {'a': 1})"]


def test_pass_ends_with_its_events_and_speaks_only_of_first_failures_and_giving_up(site):
    site.write(
        EVERY_EVENT
        + """
schedule.call(lambda run: run.scheduled_for.hour != 9).name("a").hourly().replay_on_catchup()
schedule.on_replay(lambda count, details: note(f"on_replay {count} {[run.status.value for run in details]}"))
schedule.on_failure(lambda new, exhausted: note(f"on_failure {len(new)} {len(exhausted)}"))
""".replace("lambda run: run.scheduled_for", "lambda: current_run().scheduled_for")
    )
    site.at("2026-03-02T08:30:00Z").run("run")
    site.at("2026-03-02T10:30:00Z").run("run", code=1)
    assert site.notes().count("OutageRecorded") == 1
    assert [each for each in site.notes() if each != "OutageRecorded"] == [
        *("TaskStarting", "TaskFinished", "TaskFailed", "OccurrenceFailed"),
        *("TaskStarting", "TaskFinished", "OccurrenceReplayed"),
        *("CatchupCompleted", "on_replay 1 ['failed', 'succeeded']", "CatchupFailed", "on_failure 1 0"),
    ]
    site.run("catch-up", "--all", code=1)
    assert [each for each in site.notes() if each.startswith("on_failure")] == ["on_failure 1 0", "on_failure 0 1"]
    assert site.notes().count("OccurrenceFailed") == 3


def test_filters_skip_defer_or_fail_the_slot(site):
    site.write("""
        def add(name):
            return schedule.call(note, name).name(name).daily_at("10:00")

        add("when").when(lambda: False)
        add("skip").skip(lambda run: run.scheduled_for.hour == 10)
        add("waits").wait_until((HERE / "go").exists)
        add("filter raises").when(lambda: 1 / 0)
        add("before raises").before(lambda: 1 / 0)
        add("passes").when(lambda: True).skip(lambda: False)
        schedule.listen(TaskSkipped, lambda event: note(f"skipped {event.task}"))
    """).run("run", code=1)
    assert site.latest() == {
        "when": "skipped",
        "skip": "skipped",
        "waits": "deferred",
        "passes": "succeeded",
        "filter raises": "failed",
        "before raises": "failed",
    }
    assert "ZeroDivisionError" in site.rows("filter raises")[0].last.error
    site.touch()
    site.advance(60).run("run")
    assert site.notes() == ["skipped when", "skipped skip", "skipped waits", "passes", "waits"]


def test_hook_or_listener_that_raises_is_recorded_and_changes_nothing(site):
    site.write("""
        schedule.exec("true").name("hook").every_minute().after(lambda: 1 / 0).on_success(lambda: note("still called"))
        schedule.exec("true").name("listener").every_minute()
        schedule.listen(TaskStarting, lambda event: event.task == "listener" and os._exit(9))
    """)
    assert "ZeroDivisionError" in site.run("run").err
    assert site.latest() == {"hook": "succeeded", "listener": "succeeded"}
    assert site.notes() == ["still called"]
    assert site.rows("hook")[0].warning.startswith("a hook failed")
    assert site.rows("listener")[0].warning == "a listener of TaskStarting failed: exit 9"


def test_filter_that_hangs_fails_after_a_minute(site):
    site.write("""
        schedule.exec("true").name("stuck").daily_at("10:00").when(hang)
        schedule.exec("true").name("behind").daily_at("10:00")
    """)
    runner = site.spawn("run")
    site.pid()
    site.advance(60)
    assert runner.wait() == 1
    assert site.latest() == {"stuck": "failed", "behind": "succeeded"}
    assert site.rows("stuck")[0].last.error == "a filter took more than 1m"


def test_slot_whose_filter_answers_during_a_shutdown_does_not_start(site):
    runner = site.write("schedule.call(note, 'ran').hourly().when(lambda: hang() or True)").work()
    site.pid()
    runner.terminate()
    until(lambda: "Stopping" in site.text("log"))
    site.touch()
    assert (runner.wait(), site.notes(), site.statuses()) == (0, [], ["waiting"])


def test_line_goes_on_without_a_hook_that_hangs(site):
    site.write("""
        schedule.exec("true").name("stuck").daily_at("10:00").after(hang)
        schedule.exec("true").name("behind").daily_at("10:00")
    """)
    runner = site.spawn("run")
    site.pid()
    site.advance(5)
    until(lambda: site.latest() == {"stuck": "succeeded", "behind": "succeeded"})
    site.advance(55)
    assert runner.wait() == 0
    assert "took more than 1m" in site.rows("stuck")[0].warning
