import os
import subprocess
import sys

import pytest

from schedtui import Schedule
from schedtui_engine.base.errors import LoadError
from schedtui_engine.definition import limits
from schedtui_engine.definition.loading import check, compile_schedule
from tests.support.site import Site

X = "s.exec('x').daily()"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("s.exec('x')", "no timing"),
        ("s.exec('')", "the command is empty"),
        ("s.exec([])", "the command is empty"),
        ("s.exec(print)", "call() takes a function"),
        ("s.exec(['a', None])", "must be a string"),
        ("s.exec('x').cron('61 * * * *')", "'61' is not a valid minute"),
        ("s.exec('x').cron('* * * * * *')", "five fields"),
        ("s.exec('x').daily_at('25:00')", "not a time of day"),
        ("s.exec('x').daily_at('13pm')", "not a time of day"),
        ("s.exec('x').days()", "not a valid day of the week"),
        ("s.exec('x').daily_at()", "missing 1 required"),
        ("s.exec('x').dailyAt('1:00')", "did you mean daily_at()?"),
        ("s.exec('x').every_two_weeks()", "write every(weeks=2)"),
        ("s.exec('x').everyFortyFiveMinutes()", "write every(minutes=45)"),
        ("s.exec('x').every_90_seconds()", "write every(seconds=90)"),
        ("s.exec('x').everyTwoMinutes()", "did you mean every_two_minutes()?"),
        ("s.exce('x')", "did you mean exec()?"),
        ("s.exec('x').daily.at('1:00')", "write daily()"),
        (f"{X}.without_overlapping  # oops", "write without_overlapping()"),
        (f"{X}.timezone('Mars/Base')", "not a time zone"),
        (f"{X}.timezone('Europe')", "not a time zone"),
        (f"{X}.timeout(-1)", "above 0"),
        (f"{X}.timeout(float('nan'))", "above 0"),
        (f"{X}.timeout('10')", "above 0"),
        (f"{X}.timeout(1).timeout(2)", "contradicts"),
        (f"{X}.on_one_server().on_every_server()", "contradicts"),
        (f"{X}.between('9:00', '17:00')", "shuts out every time"),
        (f"{X}.name('n' * 1001)", "limit of 1,000"),
        (f"{X}.replay_on_catchup(within='soon')", "timedelta"),
        (f"{X}.replay_on_catchup(max_attempts=0)", "max_attempts"),
        (f"{X}.with_context(day=date.today())", "must be JSON"),
        (f"{X}.with_context(n=float('inf'))", "must be JSON"),
        (f"{X}.env(SCHEDTUI_SLOT='1')", "set by the scheduler"),
        (f"{X}.env(A=None)", "must be a string"),
        (f"{X}.when(True)", "without calling it"),
        (f"{X}.after(lambda a, b: 1)", "no arguments, or the Run"),
        (f"{X}.except_on(date.today())", "container of dates"),
        (f"{X}.except_on(['christmas'])", "takes dates"),
        (f"{X}.then_ping('hc.example/secret')", "must start with http"),
        (f"{X}.email_output_to('a@b\\nBcc: c@d')", "not a mail address"),
        (f"{X}.wait_for_result()", "for job()"),
        ("s.call(lambda: 1).daily()", "add .name("),
        ("s.call(None).daily()", "without calling it"),
        ("s.call('no_colon').daily()", "'module:function'"),
        ("s.call(lambda a: 1, 1, 2).name('n').daily()", "does not fit"),
        ("s.call(lambda: 1, b=2).name('n').daily()", "does not fit"),
        ("s.call(lambda: (yield)).name('n').daily()", "generator"),
        (f"s.group().daily(); {X}", "with schedule.group()"),
        ("s.listen(str, print)", "schedtui.events"),
        ("s.listen(TaskFailed, lambda: 1)", "must take (event)"),
        ("s.on_replay(lambda count: 1)", "must take (count, details)"),
        ("other = Schedule()", "another at schedule.py:1"),
        (f"{X}; s = Schedule(); s.exec('y').daily()", "another at schedule.py:1"),
        ("s.crontab('absent')", "cannot read absent"),
        ("import shops_orm", f"'shops_orm'. schedtui imports your code with its own Python, in {sys.prefix}. If"),
        ("def broken(:", "SyntaxError"),
        ("sys.exit(0)", "SystemExit"),
        ("import json; json.loads('{')", "JSONDecodeError"),
        ("raise OSError('redis://u:hunter2@db')", "OSError: redis://u:***@db"),
    ],
)
def test_a_mistake_is_one_message_at_its_line(project, line, cause):
    message = project.refusal(line)
    assert message.startswith("schedule.py:2: ")
    assert cause in message


def test_a_long_chain_is_blamed_at_the_call_that_is_wrong(project):
    assert project.refusal("(s.exec('x')\n.daily()\n.timeout(0)\n.name('n'))").startswith("schedule.py:4: ")
    assert project.refusal("(s.exec('x')\n.daily()\n.after(lambda a, b: 1)\n.name('n'))").startswith("schedule.py:4: ")


def test_an_imported_file_is_blamed_for_its_own_error(project):
    project.write("shop.py", "def price():\n    return 1 / 0\n")
    assert project.refusal("import shop; shop.price()") == "shop.py:2: ZeroDivisionError: division by zero"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "defines no schedule"),
        (b"import schedtui; s = schedtui.Schedule()", "no tasks"),
        (b"\xff\x00", "Error"),
        pytest.param(b"#" * (limits.FILE_BYTES + 1), "10 MB", id="huge"),
    ],
)
def test_a_file_without_a_schedule_is_refused(project, source, cause):
    project.write("schedule.py", source)
    message = project.refusal()
    assert message.startswith("schedule.py:1: ")
    assert cause in message


def test_an_endless_loop_of_tasks_stops_at_the_limit(project):
    assert project.refusal("while True: s.exec('x')") == "schedule.py:2: a schedule has at most 100,000 tasks"


def test_an_edit_of_the_same_size_and_time_is_seen(project):
    project.load("s.exec('a').daily()")
    path = project.folder / "schedule.py"
    stamp = path.stat().st_mtime_ns
    path.write_text(path.read_text().replace("'a'", "'b'"))
    os.utime(path, ns=(stamp, stamp))
    assert project.load_file("schedule.py").release.tasks[0].name == "b"


def test_a_bom_and_crlf_change_nothing(project):
    clean = project.load(f"{X}\ns.exec('y').hourly()")
    source = (project.folder / "schedule.py").read_bytes()
    project.write("schedule.py", b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n"))
    assert project.load_file("schedule.py").release == clean.release


def test_places_are_right_in_a_long_file(project):
    tasks = project.load("\n".join(f"s.exec('x{n}').daily()" for n in range(300))).release.tasks
    assert [task.place for task in tasks] == [f"schedule.py:{n + 2}" for n in range(300)]


def test_another_module_can_add_tasks_to_the_schedule(project):
    project.write("more.py", "from schedule import s\ns.exec('y').daily()")
    assert project.task("import more").place == "more.py:2"


@pytest.mark.parametrize(
    ("target", "place", "cause"),
    [
        ("absent:f", "schedule.py:2", "No module named 'absent'"),
        ("shop:absent", "schedule.py:2", "no attribute 'absent'"),
        ("shop:LIMIT", "schedule.py:2", "not a function"),
        ("shop:needs", "schedule.py:2", "does not fit"),
        ("broken:f", "broken.py:1", "ZeroDivisionError"),
    ],
)
def test_only_check_resolves_named_functions(project, target, place, cause):
    project.write("shop.py", "LIMIT = 1\ndef needs(one): pass")
    project.write("broken.py", "1 / 0")
    loaded = project.load(f"s.call({target!r}).daily()")
    with pytest.raises(LoadError, match=f"/{place}: .*{cause}"):
        check(loaded)


def test_a_schedule_object_compiles_without_a_file():
    schedule = Schedule("Asia/Tokyo")
    schedule.exec("x").daily()
    loaded = compile_schedule(schedule, environment="production", host="h", now=0)
    assert [task.key for task in loaded.release.tasks] == ["x|0 0 * * *|Asia/Tokyo"]


def test_loading_imports_nothing_that_it_does_not_need(project):
    project.load("async def f(run: Run): pass\ns.call(f).cron('0 9 * * 1-5')\ns.exec('x').hourly()")
    script = (
        "import sys, schedtui\n"
        "assert 'schedtui_engine' not in sys.modules\n"
        "from schedtui_engine.definition.loading import load\n"
        "load('schedule.py', environment='production', host='h', now=0)\n"
        "print(sorted({'asyncio', 'croniter', 'sqlalchemy', 'tzlocal', 'difflib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, text=True) == "[]\n"


def test_a_package_under_src_can_be_imported_and_run(project):
    project.write("src/shop/__init__.py", "def bill():\n    print('billed')")
    project.write("src/shop/report.py", "print('reported')")
    project.write("src/colorsys.py", "raise SystemExit('this hides the standard library')")
    with Site(project.folder) as site:
        site.write("""
            import colorsys, shop
            schedule.call("shop:bill").name("function").every_minute()
            schedule.command("shop.report").name("command").every_minute()
        """)
        site.run("run")
        assert (site.output("function"), site.output("command")) == ("billed\n", "reported\n")
