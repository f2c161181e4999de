"""Tasks with equal calls share the work of checking and compiling them, and nothing else."""

import cProfile
import pstats

import pytest

from schedtui_engine.definition.loading import load
from tests.definition.conftest import NOW

CROWD = """
for n in range({}):
    s.call(print).name(f"t{{n}}").weekly_on(1, "02:00").timezone(("UTC", "Asia/Tokyo")[n % 2]).retry(3).tag("all")
"""


def calls_for_each_task(project, only):
    def calls(count):
        loaded = project.load(CROWD.format(count))
        with cProfile.Profile() as profile:
            load(str(project.folder / "schedule.py"), environment="production", host="web1", now=NOW, only=only(loaded))
        return sum(counts[0] for (file, *_), counts in pstats.Stats(profile).stats.items() if file != "~")

    calls(2)
    return (calls(300) - calls(100)) / 200


def test_a_task_like_an_earlier_one_costs_few_calls(project):
    assert calls_for_each_task(project, lambda loaded: loaded.release.tasks[0]) <= 13
    assert calls_for_each_task(project, lambda loaded: None) <= 40


def test_equal_calls_leave_each_task_its_own_traits(project):
    one, two, three = project.load("""
        s.call(print).name("a").daily().tag("x").timeout(5).description("first")
        s.call(print, 1).name("b").daily().tag("x").timeout(5).timezone("Asia/Tokyo").tag("y").on_every_server()
        s.exec("true").daily().tag("x").timeout(5)
    """).release.tasks
    assert [(t.tags, t.timing.zone, t.description, t.own_host, t.named, t.summary) for t in (one, two, three)] == [
        (("x",), "UTC", "first", "", True, "builtins.print"),
        (("x", "y"), "Asia/Tokyo", "", "web1", True, "builtins.print(1)"),
        (("x",), "UTC", "", "", False, "true"),
    ]


def test_a_start_is_read_in_each_task_s_zone(project):
    body = "for zone in 'UTC', 'Asia/Tokyo': s.exec('true').daily().starting('2030-01-01').timezone(zone)"
    utc, tokyo = project.load(body).release.tasks
    assert utc.timing.starts - tokyo.timing.starts == 9 * 3600


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("retry(1)", "retry(True)", "must be a whole number"),
        ("days((1,))", "days((1.0,))", "not a valid day"),
        ("timeout(6)", "timeout(5).timeout(6)", "contradicts an earlier timeout()"),
        ("at('3:00')", "at('2:00').at('3:00')", "at() contradicts at()"),
    ],
)
def test_a_call_that_passed_before_is_still_refused_where_it_is_wrong(project, good, bad, cause):
    refusal = project.refusal(f"s.exec('a').daily().{good}\ns.exec('b').daily().{bad}")
    assert refusal.startswith("schedule.py:3: ")
    assert cause in refusal


def test_alike_tasks_keep_their_own_secrets_params_and_hooks(project, run):
    loaded = project.load("""
        for n in 1, 2:
            task = s.exec("true").name(f"t{n}").daily().env(API_TOKEN=f"hunter{n}hunter").params(size=n)
            task.before(lambda n=n: n)
    """)
    tasks = loaded.release.tasks
    assert [task.params[0].default for task in tasks] == [1, 2]
    assert [loaded.release.outlets[task.id].secrets.values for task in tasks] == [{"hunter1hunter"}, {"hunter2hunter"}]
    assert [loaded.definitions[task.id].before[0](run) for task in tasks] == [1, 2]


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [("daily", "hourly", True), ("'ab'", "'ba'", False), ("'web1'", "'web2'", False), ("for", "pass\nfor", False)],
)
def test_a_reused_worker_compiles_every_task_only_if_one_has_moved(project, old, new, fits):
    body = "for name in 'ab':\n with s.group().on_host('web1'): s.call(print).name(name).daily().reuse_worker()"
    outline = project.load(body).outline
    project.load(body.replace(old, new))
    loaded = load(str(project.folder / "schedule.py"), environment="production", host="web1", now=NOW, only=outline)
    assert (not loaded.release.tasks) == fits
