import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

from schedtui.events import CatchupCompleted, CatchupFailed
from schedtui.presentation.timings import as_cron
from schedtui_engine.definition.signatures import Binder
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.retries import Replay


def seen():
    return sys.modules["schedule"].seen


def test_arguments_reach_a_shell_command_as_they_are(project, run):
    work = project.definition(
        """s.exec("printf '%s|'", "a b; $HOME", lambda run: run.scheduled_for.hour).daily()"""
    ).work
    assert subprocess.check_output(work.argv(run)) == b"a b; $HOME|1|"


@pytest.mark.parametrize(
    ("calls", "code"), [("", 0), (".pipefail(False)", 0), (".pipefail()", 127), (".pipefail().shell('bash')", 127)]
)
def test_pipefail_fails_a_line_whose_first_command_fails(project, run, calls, code):
    work = project.definition(f"s.exec('missing-program | gzip').daily(){calls}").work
    assert subprocess.run(work.argv(run), capture_output=True).returncode == code


def test_pipefail_is_for_shell_lines_and_a_group_gives_it_to_those_alone(project, run):
    assert "pipefail() is for exec() with a string" in project.refusal("s.exec(['a']).daily().pipefail()")
    assert project.definition("with s.group().pipefail(): s.exec(['a']).daily()").work.argv(run) == ["a"]
    project.write(
        "cron", "# schedtui: format=cron pipefail\n@daily false | cat\n# schedtui: no-pipefail\n@daily false | wc"
    )
    lines = project.load_file("cron").definitions.values()
    assert [subprocess.run(each.work.argv(run), capture_output=True).returncode for each in lines] == [1, 0]


@pytest.mark.parametrize("length", ["seconds=5400", "minutes=90", "hours=1, minutes=30", "days=1/16", "seconds='90m'"])
def test_every_length_takes_any_unit_by_name(project, length):
    calls = "".join(
        f".{each}({length})" for each in ("timeout", "warn_after", "without_overlapping", "jitter", "done_by")
    )
    release = project.load(f"s.exec('x').daily(){calls}\ns.dynamic({length}, name='a')(lambda tasks: None)").release
    (task,), (source,) = release.tasks, release.dynamic
    assert {task.timeout_seconds, task.jitter_seconds, task.done_by.seconds, source.refresh_seconds} == {5400}
    assert task.warn_after_minutes == task.lock_minutes == 90


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("timeout(minute=5)", "timeout() takes the units weeks, days, hours, minutes, seconds, not minute"),
        ("timeout(5, hours=1)", "not both"),
        ("timeout(hours=-1)", "timeout's hours must be a number"),
        ("timeout(hours=0)", "above 0"),
        ("timeout()", "not None"),
        ("without_overlapping(minutes=None)", "not None"),
    ],
)
def test_a_wrong_length_is_refused(project, call, words):
    assert words in project.refusal(f"s.exec('x').daily().{call}")


@pytest.mark.parametrize(
    ("calls", "expression"),
    [
        ("hourly().weekdays()", "0 * * * 1-5"),
        ("at_boot()", "@reboot"),
        ("hourly().between('8:00', '17:00')", None),
        ("hourly().unless_between('8:00', '17:00')", None),
        ("hourly().except_on(['2030-01-01'])", None),
        ("hourly().starting('2030-01-01')", None),
        ("hourly().until('2030-01-01')", None),
        ("monthly().roll_back()", None),
        ("every(minutes=45)", None),
    ],
)
def test_a_cron_expression_is_shown_only_if_it_is_the_whole_timing(project, calls, expression):
    assert as_cron(project.task(f"s.exec('x').{calls}")) == expression


def test_command_uses_the_applications_command_line(project, run):
    assert project.definition("s.command('a', 'b c').daily()").work.argv(run) == [sys.executable, "-m", "a", "b c"]
    work = project.definition("s = Schedule(cli='python \"my app.py\"')\ns.command('a -v').daily()").work
    assert work.argv(run) == ["python", "my app.py", "a", "-v"]


@pytest.mark.parametrize(
    ("result", "status"), [(False, Status.FAILED), (None, Status.SUCCEEDED), (0, Status.SUCCEEDED)]
)
@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize("kind", ["call", "job"])
def test_only_false_is_a_failure(project, run, kind, prefix, result, status):
    assert project.definition(f"{prefix}def f(): return {result}\ns.{kind}(f).daily()").work.call(run) is status


@pytest.mark.parametrize(
    "signature",
    [
        "run: Run, team, db: Db",
        "team, db: 'Db', /, run: 'Run | None' = None",
        "team, other=0, *, db: Db | None, run: 'schedtui.Run'",
        "db: Db, team, run",
    ],
)
def test_the_run_and_provided_types_are_filled_in(project, run, signature):
    definition = project.definition(f"""
        class Db(str): pass
        seen = []
        def f({signature}): seen.append((run.id, team, db))
        s.call(f, 7).daily()
        s.provide(Db, lambda run: Db(f"db for {{run.id}}"))
    """)
    definition.work.call(run)
    assert seen() == [("r1", 7, "db for r1")]


def test_a_named_function_is_imported_by_its_first_run(project, run):
    project.write("shop.py", "from __future__ import annotations\ndef bill(this: Run): return this.id != 'r1'")
    work = project.definition("s.call('shop:bill').daily()").work
    assert "shop" not in sys.modules
    assert work.call(run) is Status.FAILED


def test_async_calls_share_one_loop(project, run):
    work = project.definition("""
        import asyncio
        seen = []
        async def f(): seen.append(asyncio.get_running_loop())
        s.call(f).daily()
    """).work
    work.call(run), work.call(run)
    assert seen()[0] is seen()[1]


def test_hooks_take_nothing_or_the_run(project, run):
    definition = project.definition("""
        async def late(r): return r.id
        s.exec('x').daily().when(lambda: 1).when(lambda r: r.id).when(late).when(lambda n=5: n)
    """)
    assert [hook(run) for hook in definition.when] == [1, "r1", "r1", 5]


def test_groups_nest_and_the_task_wins(project, run):
    loaded = project.load("""
        with s.group().daily().timeout(9).env(A=1, B=1).before(lambda: "outer").run_in_background():
            with s.group().replay_on_catchup(within=timedelta(hours=1)).env(B=2).timeout(8):
                s.exec("a").env(C=3).before(lambda: "own").run_in_background(False)
            s.exec("b")
        s.exec("c").hourly()
    """)
    a, b, c = loaded.release.tasks
    assert (a.timeout_seconds, a.background, a.replay) == (8, False, Replay(within_seconds=3600))
    assert (b.timeout_seconds, b.background, b.replay) == (9, True, None)
    assert (c.timeout_seconds, c.has_before) == (None, False)
    assert loaded.definitions[a.id].env == {"A": "1", "B": "2", "C": "3"}
    assert [hook(run) for hook in loaded.definitions[a.id].before] == ["outer", "own"]


def test_attributes_reach_the_task_and_its_definition(project):
    loaded = project.load("""
        (s.exec("x").daily().jitter(seconds=30).without_overlapping().warn_after(minutes=5).even_when_paused()
         .even_in_maintenance_mode().store_output(False).wait_until(bool).on_failure(print).cwd("data").user("app")
         .with_context(ids=(1, 2)))
    """)
    (task,), (definition,) = loaded.release.tasks, loaded.definitions.values()
    assert (task.jitter_seconds, task.lock_minutes, task.warn_after_minutes, task.stores_output) == (30, 1440, 5, False)
    assert task.even_when_paused and task.even_in_maintenance and task.conditional and task.has_after
    assert (definition.cwd, definition.user, definition.context) == ("data", "app", {"ids": [1, 2]})


@pytest.mark.parametrize("dates", ["[date(2030, 12, 25)]", "{'2030-12-25'}", "holidays.US()"])
def test_excepted_days_have_no_slot(project, dates):
    timing = project.task(f"import holidays\ns.exec('x').daily().except_on({dates})").timing
    slots = timing.upcoming(datetime(2030, 12, 23, 1, tzinfo=UTC).timestamp(), 2)
    assert [datetime.fromtimestamp(slot, UTC).day for slot in slots] == [24, 26]


def test_a_calendar_is_asked_once_for_each_day(project):
    project.load("""
        seen = []
        class Calendar:
            def __contains__(self, day): return seen.append(day)
        calendar = Calendar()
        s.exec('a').daily().except_on(calendar)
        s.exec('b').daily().except_on(calendar).except_on([])
    """)
    assert (seen()[0], seen()[-1], len(seen())) == (date(2021, 1, 1), date(2036, 12, 31), len(set(seen())))


def test_pass_hooks_follow_the_listeners(project, run):
    loaded = project.load("""
        s.exec('x').daily()
        s.on_replay(lambda count, details: ("on_replay", count))
        s.on_failure(lambda new_failures, exhausted: ("on_failure", len(exhausted)))
        @s.listen(CatchupCompleted)
        async def completed(event): return "listener"
        s.listen(TaskLost, print)
    """)

    def told(event):
        return [listener(event) for kind, listener in loaded.listeners if isinstance(event, kind)]

    assert told(CatchupCompleted(2, 0, 0, [])) == ["listener", ("on_replay", 2)]
    assert told(CatchupFailed([], [run], 3)) == [("on_failure", 1)]
    assert loaded.release.listened_events == {"CatchupCompleted", "CatchupFailed", "TaskLost"}


def test_listening_for_a_base_class_hears_its_kinds(project):
    heard = project.load("s.exec('x').daily()\ns.listen(RunEvent, print)").release.listened_events
    assert {"TaskStarting", "OccurrenceFailed"} <= heard
    assert not {"RunEvent", "OutageRecorded"} & heard


def test_untyped_run_before_the_arguments_gets_the_run_unless_they_fill_it(run):
    def step(run, name):
        return run, name

    assert Binder({}).task(step, ["extract"], {})(run) == (run, "extract")
    assert Binder({}).task(step, [1, "extract"], {})(run) == (1, "extract")
