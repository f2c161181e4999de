import pytest
from msgspec import json

from schedtui_engine.model.retries import Retry
from schedtui_engine.model.task import Deadline, Resource

A = "s.exec('a').name('a').daily_at('02:30')"
B = "s.exec('b').name('b')"


def tasks(project, body, **where):
    return {task.name: task for task in project.load(body, **where).release.tasks}


def test_the_methods_reach_the_task_from_its_groups_too(project):
    loaded = project.load(f"""
        {A}
        with s.group().retry(5, wait=timedelta(minutes=1)).uses("db", 2).tag("night").alert(after=3).needs("a"):
            {B}.uses("disk").tag(["billing"]).done_by("6am").renamed_from("z", "y").alert(to="json://hunter2@host")
            s.exec("c").hourly().retry(wait=7200).done_by(timedelta(minutes=5)).alert(after=1)
    """)
    a, b, c = loaded.release.tasks
    assert [(task.order, task.named) for task in (a, b, c)] == [(0, True), (1, True), (2, False)]
    assert (a.retry, a.needs, a.uses, a.tags, a.alert_after, a.done_by) == (None, (), (), (), 1, None)
    assert (b.retry, b.needs, b.tags, b.alert_after) == (Retry(5, 60), ("a",), ("billing", "night"), 3)
    assert (b.uses, b.renamed_from) == ((Resource("db", 2), Resource("disk", 1)), ("z", "y"))
    assert (b.done_by, c.done_by) == (Deadline(6 * 3600, is_time_of_day=True), Deadline(300))
    assert (c.retry.wait_after(1), c.alert_after) == (7200, 1)
    assert loaded.release.outlets[b.id].alerts == ("json://hunter2@host",)
    assert b"hunter2" not in json.encode(b)


def test_every_length_takes_seconds_a_timedelta_or_text(project):
    call = (
        "s.exec('x').daily().timeout({0}).jitter({0}).done_by({0}).retry(2, {0}, 1, {0}).replay_on_catchup(within={0})"
    )
    minutes = ".warn_after({0}).without_overlapping({0})"
    as_numbers = project.task(call.format(120) + minutes.format(2))
    assert as_numbers == project.task((call + minutes).format("timedelta(minutes=2)"))
    assert as_numbers == project.task((call + minutes).format("'2m'"))
    assert (as_numbers.timeout_seconds, as_numbers.lock_minutes, as_numbers.replay.within_seconds) == (120, 2, 120)


def test_a_task_with_no_timing_takes_the_one_that_it_needs_in_any_order(project):
    found = tasks(
        project,
        f"""
        s.exec('c').name('c').needs('b', 'a').timezone('UTC')
        {B}.needs('a')
        {A}.timezone('Asia/Tokyo').except_on(['2030-12-25']).roll_back().jitter(60)
        """,
    )
    assert found["c"].timing == found["b"].timing == found["a"].timing
    assert (found["b"].timing.zone, found["b"].jitter_seconds) == ("Asia/Tokyo", 0)


@pytest.mark.parametrize(
    ("own", "cron"), [(".weekdays()", "30 2 * * 1-5"), (".at('05:00')", "0 5 * * *"), (".hourly()", "0 * * * *")]
)
def test_its_own_calls_narrow_that_timing_or_replace_it(project, own, cron):
    assert tasks(project, f"{A}\n{B}.needs('a'){own}")["b"].timing.cron == cron


def test_a_task_is_needed_by_its_functions_name_and_in_its_own_environment(project):
    body = f"""
        def backup(): pass
        s.call(backup).daily().environments('production')
        s.call(backup).weekly().environments('staging')
        {B}.needs('backup')
    """
    crons = [tasks(project, body, environment=each)["b"].timing.cron for each in ("production", "staging")]
    assert crons == ["0 0 * * *", "0 0 * * 0"]


def test_a_job_can_be_needed_if_it_or_its_group_waits_for_the_result(project):
    body = f"with s.group().wait_for_result(): s.job(print).name('a').daily()\n{B}.needs('a')"
    assert tasks(project, body)["b"].needs == ("a",)


def test_a_long_chain_needs_no_recursion(project):
    found = tasks(
        project, "for n in range(3000): s.exec('x').name(f'{n}').needs(f'{n + 1}')\ns.exec('x').name('3000').daily()"
    )
    assert found["0"].timing == found["3000"].timing


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (A, f"{B}.needs('aa')", "names 'aa', and there is no such task; did you mean 'a'?"),
        (f"{A}.renamed_from('old')", f"{B}.needs('old')", "it is called 'a' now"),
        (A, f"{B}.daily().needs('b')", "a cycle, so none could start: 'b' needs 'b'"),
        (A, f"{B}.needs('c'); s.exec('c').needs('d'); s.exec('d').needs('b')", "'b' needs 'c' needs 'd' needs 'b'"),
        (f"{A}.environments('staging')", f"{B}.needs('a')", "runs only in staging"),
        ("s.exec('a').by_hand()", f"{B}.daily().needs('a')", "has no slots to wait for"),
        ("s.exec('a').daily(); s.exec('a').hourly()", f"{B}.needs('a')", "are both called"),
        (f"{A}; s.exec('c').hourly()", f"{B}.needs('a', 'c')", "have different ones"),
        ("s.exec('a').monthly()", f"{B}.needs('a').mondays()", "takes the timing of 'a', and mondays() contradicts"),
        ("s.exec('a').every(days=2)", f"{B}.needs('a').starting('2030-01-01')", "an every() of its own"),
        (f"{B}.needs('a')", "s.exec('a')", "no timing"),
        ("s.job(print).name('a').daily()", f"{B}.needs('a')", "add wait_for_result() to it, at schedule.py:2"),
        (A, f"{B}.needs()", "name is missing"),
        (f"{A}.uses('db')", f"{B}.daily().uses('db', 2)", "'db' has the limit 2 here, and 1 at schedule.py:2"),
        (A, f"{B}.daily().uses('db', limit=0)", "from 1 to"),
        (A, f"{B}.daily().uses('db', 'disk')", "limit must be a whole number"),
        (A, f"{B}.daily().renamed_from('a')", "still defined at schedule.py:2"),
        (A, f"{B}.daily().renamed_from('b')", "still defined at schedule.py:3"),
        (f"{A}.renamed_from('z')", f"{B}.daily().renamed_from('z')", "only one can take over"),
        (A, f"{B}.daily().retry(0)", "attempts"),
        (A, f"{B}.daily().retry(wait=-1)", "wait"),
        (A, f"{B}.daily().retry(factor=0.5)", "factor"),
        (A, f"{B}.daily().done_by('25:00')", "not a time of day"),
        (A, f"{B}.daily().done_by('soon')", "or a length"),
        (A, f"{B}.daily().done_by(0)", "above 0"),
        (A, f"{B}.daily().alert(after=0)", "after"),
        (A, f"{B}.daily().alert(to='ops@example.com')", "Apprise URLs"),
        (A, f"{B}.daily().tag('')", "a tag is empty"),
    ],
)
def test_a_mistake_names_its_line(project, first, second, cause):
    message = project.refusal(f"{first}\n{second}")
    assert message.startswith("schedule.py:3: ")
    assert cause in message


def test_in_a_long_chain_the_line_is_that_of_the_call(project):
    assert project.refusal(f"({B}\n.daily()\n.needs('a')\n.tag('t'))").startswith("schedule.py:4: ")
