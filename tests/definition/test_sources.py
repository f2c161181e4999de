import subprocess
import sys
from contextlib import suppress
from datetime import date

import pytest
from msgspec import json

from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition import limits
from schedtui_engine.definition.compile_task import TaskCompiler
from schedtui_engine.definition.sources import with_sources
from schedtui_engine.processes.dynamic import DynamicTasks
from schedtui_engine.processes.protocol import Result
from tests.definition.conftest import NOW

DIGESTS = """
    customers = {1: "Europe/London", 2: "Asia/Tokyo", 3: "UTC"}
    closed = []
    def send(customer): print("digest for", customer)
    @s.dynamic(refresh=timedelta(minutes=5))
    def digests(tasks):
        for id, zone in customers.items():
            tasks.call(send, id).name(f"digest-{id}").daily_at("08:00").timezone(zone).tag("mail").except_on(closed)
"""


def source_of(project, body):
    (source,) = project.load(body).sources.values()
    return source


def names(reading):
    return [each.task.name for each in reading.new.values()]


def test_a_schedule_may_hold_only_a_source_and_loading_does_not_call_it(project):
    release = project.load(DIGESTS.replace("customers.items()", "1 / 0")).release
    assert (release.tasks, [(each.name, each.refresh_seconds) for each in release.dynamic]) == ((), [("digests", 300)])


def test_its_tasks_are_full_tasks(project, run, capsys):
    loaded = with_sources(project.load(f"    s.exec('x').daily()\n{DIGESTS}"), NOW)
    static, *made = loaded.release.tasks
    assert {(task.dynamic_source, task.tags, task.order > static.order) for task in made} == {
        ("digests", ("digests", "mail"), True)
    }
    assert [task.timing.zone for task in made] == ["Europe/London", "Asia/Tokyo", "UTC"]
    loaded.definitions[made[1].id].work.call(run)
    assert capsys.readouterr().out == "digest for 2\n"


def test_a_refresh_compiles_only_what_changed(project, monkeypatch):
    source, module = source_of(project, DIGESTS), sys.modules["schedule"]
    first = source.read(NOW)
    compiled, task = [], TaskCompiler.task
    monkeypatch.setattr(TaskCompiler, "task", lambda *args: compiled.append(args[1].name) or task(*args))
    assert (source.read(NOW, first.new).digests, compiled) == (first.digests, [])

    module.customers = {0: "UTC", 2: "Asia/Seoul", 3: "UTC"}
    second = source.read(NOW, first.new)
    assert (names(second), compiled, second.digests[2]) == (["digest-0", "digest-2"], names(second), first.digests[2])
    assert source.read(NOW).new[first.digests[2]] == first.new[first.digests[2]]

    module.closed.append(date(2030, 12, 25))
    assert len(source.read(NOW, second.digests).new) == 3


def test_a_changed_object_is_noticed_though_the_task_looks_the_same(project, run, capsys):
    source = source_of(
        project,
        """
        from types import SimpleNamespace
        ada = SimpleNamespace(mail="old")
        s.dynamic(name="mails")(lambda tasks: tasks.call(print, ada).name("ada").daily())
        """,
    )
    first = source.read(NOW)
    sys.modules["schedule"].ada.mail = "new"
    (changed,) = source.read(NOW, first.new).new.values()
    source.definition(changed.recipe).work.call(run)
    assert capsys.readouterr().out == "namespace(mail='new')\n"


def test_another_process_runs_a_task_without_calling_the_source(project):
    source = source_of(
        project,
        """
        import os, threading
        pool, loaded_by = threading.Lock(), os.getpid()
        def use(lock, id): print(lock is pool, id)
        @s.dynamic
        async def made(tasks):
            print("the source was called")
            id = 7
            def inner(run: Run, word="inner"): print(word, id, run.id, loaded_by == os.getpid(), pool.locked())
            with tasks.group().daily().before(lambda: print("before", id)):
                tasks.call(inner).name("a")
                tasks.call(use, pool, id).name("b")
                tasks.exec("echo", lambda run: f"{run.id}-{id}").name("c")
        """,
    )
    reading = source.read(NOW)
    assert source.read(NOW, reading.new).new == {}
    project.write("reading.json", json.encode(reading))
    script = """
from msgspec import json
from schedtui import Run
from schedtui_engine.definition.loading import load
from schedtui_engine.model.release import SourceReading
source = load("schedule.py", environment="production", host="h", now=0).sources["made"]
run = Run(id="r1", task="t", slot=0, timezone="UTC")
a, b, c = (source.definition(each.recipe) for each in json.decode(open("reading.json").read(), type=SourceReading).new.values())
a.before[0](run), a.work.call(run), b.work.call(run), print(c.work.argv(run)[-1])
"""  # noqa: E501
    output = subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, text=True)
    assert output.splitlines() == ["before 7", "inner 7 r1 True False", "True 7", "echo r1-7"]


@pytest.mark.parametrize("target", ["shop.wrapped", "shop.mailer.send", "shop.mailer", "logged(shop.mailer.send)"])
def test_what_a_module_made_as_it_loaded_is_found_there_again(project, run, target):
    project.write(
        "shop.py",
        """
        import threading
        class Mailer:
            def __init__(self): self.lock, self.sent = threading.Lock(), []
            def send(self, id): self.sent.append(id)
            __call__ = send
        mailer = Mailer()
        def logged(function): return lambda *args: function(*args)
        @logged
        def wrapped(id): mailer.send(id)
        """,
    )
    body = f"import shop; from shop import logged\n@s.dynamic\ndef f(tasks): tasks.call({target}, 7).name('n').daily()"
    source = source_of(project, body)
    (made,) = source.read(NOW).new.values()
    source.definition(made.recipe).work.call(run)
    assert sys.modules["shop"].mailer.sent == [7]


def test_its_tasks_follow_the_groups_around_it_and_may_need_the_schedules_own(project):
    source = source_of(
        project,
        """
        s.exec("etl").daily_at("01:00")
        with s.group().replay_on_catchup():
            @s.dynamic()
            def reports(tasks):
                tasks.exec("report").needs("etl").env(API_KEY="hunter2hunter2")
        """,
    )
    (made,) = source.read(NOW).new.values()
    assert (made.task.timing.cron, made.task.needs, made.task.replay is not None) == ("0 1 * * *", ("etl",), True)
    assert "hunter2hunter2" in made.outlets.secrets.values


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit(1)", "SystemExit"),
        ("tasks.cal(print)", "did you mean call()?"),
        ("tasks.group().daily()", "holds no task"),
        ("s.exec('x').daily()", "to its argument, not to the schedule"),
        ("[tasks.exec('x') for _ in iter(int, 1)]", "a source has at most 50 tasks"),
    ],
)
def test_a_source_that_goes_wrong_names_its_line_each_time(project, monkeypatch, line, cause):
    monkeypatch.setattr(limits, "TASKS", 50)
    source = source_of(
        project, f"s.exec('static').name('static').daily().uses('db')\n@s.dynamic()\ndef f(tasks): {line}"
    )
    for _ in range(2):
        with pytest.raises(LoadError) as caught:
            source.read(NOW)
        message = str(caught.value).replace(f"{project.folder}/", "")
        assert message.startswith("schedule.py:4: ")
        assert cause in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tasks.exec('x')", "no timing"),
        ("tasks.exec(7).name('n').daily()", "exec()"),
        ("tasks.exec('x').daily_at('25:00').name('n')", "25:00"),
        ("tasks.exec('x').daily().timezone('Mars/Base')", "not a time zone"),
        ("tasks.call(lambda: 1, 2).name('n').daily()", "does not fit"),
        ("tasks.exec('x').name('static').daily()", "the one at schedule.py:2 have the same key"),
        ("[tasks.exec('x').name('n').daily() for _ in 'ab']", "the same key"),
        ("tasks.exec('x').daily().uses('db', 2)", "1 at schedule.py:2"),
        ("tasks.exec('x').needs('absent')", "no such task"),
        ("tasks.call(print, (n for n in 'ab')).daily()", "pass an id"),
    ],
)
def test_bad_value_makes_only_its_own_task_invalid_and_names_its_line(project, line, cause):
    source = source_of(
        project,
        "s.exec('static').name('static').daily().uses('db')\n@s.dynamic()\n"
        f"def f(tasks): {line}; tasks.exec('y').name('good').daily()",
    )
    invalid, good = (each.task for each in source.read(NOW).new.values())
    message = invalid.error.replace(f"{project.folder}/", "")
    assert (message.startswith("schedule.py:4: "), cause in message) == (True, True)
    assert (good.name, good.error) == ("good", "")


def test_two_sources_cannot_make_one_task(project):
    loaded = project.load("for name in 'ab': s.dynamic(name=name)(lambda tasks: tasks.exec('x').daily())")
    with pytest.raises(LoadError, match="b and a both make a task"):
        with_sources(loaded, NOW)


def test_two_sources_give_a_resource_one_limit_and_can_change_it_together(project):
    loaded = project.load("""
        limits = {"a": 1, "b": 2}
        for name in "ab":
            s.dynamic(name=name)(lambda tasks, name=name: tasks.exec(name).daily().uses("db", limits[name]))
    """)
    with pytest.raises(LoadError, match=r"schedule.py:\d: 'db' has the limit 2 in b, and 1 in a"):
        with_sources(loaded, NOW)
    held = DynamicTasks()

    def refresh(**limits):
        """The limits that a runner holds afterwards."""
        sys.modules["schedule"].limits |= limits
        for spec in loaded.release.dynamic:
            with suppress(LoadError):
                reading = loaded.sources[spec.name].read(NOW, held.by_source.get(spec.name, ()))
                held.take(spec, Result(reading=reading), NOW)
        return {task.dynamic_source: task.uses[0].limit for task in held.added_to(loaded.release).tasks}

    assert refresh() == {"a": 1}
    assert refresh(b=1) == refresh(a=5) == refresh() == {"a": 1, "b": 1}
    refresh(a=3, b=3)
    assert refresh() == {"a": 3, "b": 3}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("s.dynamic(refresh=0)", "above 0"),
        ("s.dynamic(refresh=0.1)", "at least a second"),
        ("s.dynamic(name='n')(lambda: 1)", "must take (tasks)"),
        ("s.dynamic(name='n')(lambda tasks: (yield))", "generator"),
        ("s.dynamic(lambda tasks: 1)", "has no name"),
        ("s.dynamic(len); s.dynamic(len)", "called 'len' too"),
    ],
)
def test_a_wrong_declaration_names_its_line(project, line, cause):
    message = project.refusal(line)
    assert message.startswith("schedule.py:2: ")
    assert cause in message


def test_a_celery_task_is_never_sent_through_another_app(project, monkeypatch):
    monkeypatch.setattr("celery._state._tls.current_app", None)  # So that it is put back.
    project.write("apps.py", """
        from celery import Celery, shared_task
        first, current = Celery(broker="memory://first"), Celery(broker="memory://second")

        @first.task(name="bill")
        def bill(): ...

        @shared_task(name="mail")
        def mail(): ...
    """)  # fmt: skip
    loaded = project.load("""
        from apps import bill, current, first, mail

        @s.dynamic
        def jobs(tasks):
            targets = dict(task=bill, signature=first.signature("x"), text="apps:bill", own=current.signature("x"))
            for name, target in (targets | dict(shared=mail, chain=mail.s() | mail.s())).items():
                tasks.job(target).name(name).daily()
    """)
    errors = {task.name: "current app" in task.error for task in with_sources(loaded, 0).release.tasks if task.error}
    assert errors == {"task": True, "signature": True}
